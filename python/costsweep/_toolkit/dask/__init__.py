"""Rows that no one process holds. `costsweep.dask` exports what can be done with them."""
