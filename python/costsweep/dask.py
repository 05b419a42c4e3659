"""Exact evaluation of Dask arrays and series. Needs Dask, which the ``dask`` extra installs."""

from costsweep._dask.evaluate import evaluate

__all__ = ["evaluate"]
