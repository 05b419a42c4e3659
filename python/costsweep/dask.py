"""Exact results for Dask arrays and series. Needs Dask, which the ``dask`` extra installs."""

from costsweep._dask.evaluate import evaluate
from costsweep._dask.select import select

__all__ = ["evaluate", "select"]
