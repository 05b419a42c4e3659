"""Comparisons of models: on one data set, by group, and across a suite."""
