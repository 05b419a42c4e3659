"""A scorer and a threshold-tuning classifier for scikit-learn. Needs the ``sklearn`` extra."""

from costsweep._support.imports import import_extra as _import_extra

_import_extra("sklearn", "sklearn")

from costsweep._sklearn.classifier import CostTunedClassifier  # noqa: E402
from costsweep._sklearn.scorer import make_scorer  # noqa: E402

__all__ = ["CostTunedClassifier", "make_scorer"]

# Pickles of fitted models then name the public module, which will not move.
CostTunedClassifier.__module__ = __name__
