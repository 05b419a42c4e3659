"""The toolkit: intervals, policies, comparisons, plots and adapters, built on the core."""
