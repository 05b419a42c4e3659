"""Exact results for Dask arrays and series. Needs Dask, which the ``dask`` extra installs."""

from costsweep._toolkit.dask.functions import evaluate, select

__all__ = ["evaluate", "select"]
