"""The parts of `costsweep.sklearn`."""
