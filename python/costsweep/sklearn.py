"""A scorer and a threshold-tuning classifier for scikit-learn. Needs the ``sklearn`` extra."""

from costsweep._core.imports import import_extra as _import_extra

_import_extra("sklearn", "sklearn")

from costsweep._toolkit.sklearn import scorer as _scorer  # noqa: E402
from costsweep._toolkit.sklearn.classifier import CostTunedClassifier  # noqa: E402
from costsweep._toolkit.sklearn.scorer import make_scorer  # noqa: E402

__all__ = ["CostTunedClassifier", "make_scorer"]

# A fitted TunedThresholdClassifierCV keeps the function that it took out of our scorer.
_score_decisions = _scorer.score_decisions
_score_decisions.__qualname__ = "_score_decisions"

# Pickles then name these by the public module, which will not move.
CostTunedClassifier.__module__ = make_scorer.__module__ = _score_decisions.__module__ = __name__
