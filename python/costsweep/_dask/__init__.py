"""Evaluation of rows that no one process holds. `costsweep.dask` exports it."""
