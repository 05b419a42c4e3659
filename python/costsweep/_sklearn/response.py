"""An estimator's outputs, turned so that they speak of the positive class."""

from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector

from costsweep._input.columns import Array, as_finite_scores, plain
from costsweep._input.labels import as_label_column, check_labels, distinct_labels, positive_label
from costsweep._support.errors import warn

_OUTPUT = "the estimator's output"


def decisions(model: Any, X: Any, y_true: Any, pos_label: Any) -> Any:
    """The model's own predictions, once it is known that they mean what the labels do."""
    if is_outlier_detector(model):
        _check_outlier_labels(model, y_true, pos_label)
    elif len(getattr(model, "classes_", ())) == 1:
        warn(f"{type(model).__name__} knows only one class, so it cannot tell the two apart.")
    return model.predict(X)


def ranking(model: Any, X: Any, y_true: Any, pos_label: Any) -> Array:
    """The finest order of the rows that the model gives, with likely positives highest."""
    if is_outlier_detector(model):
        _check_outlier_labels(model, y_true, pos_label)
        return _margins(model, X, 0 if pos_label == -1 else 1)
    column = _positive_column(model, pos_label)
    scores = class_scores(model, X, column)
    has_both = hasattr(model, "predict_proba") and hasattr(model, "decision_function")
    if has_both and len(np.unique(scores)) < len(scores):
        # Probabilities round to 0 or 1 where margins still differ. But the margins of an ensemble
        # such as BaggingClassifier are another model, with an order of their own.
        margins = _margins(model, X, column)
        steps = np.diff(scores[np.argsort(margins)])
        if (steps >= -4 * np.finfo(scores.dtype).eps).all():
            return margins
    return scores


def class_scores(model: Any, X: Any, column: int) -> Array:
    """The probability of ``classes_[column]`` or, failing that, the margin in its favour."""
    if hasattr(model, "predict_proba"):
        return as_finite_scores(np.asarray(model.predict_proba(X))[:, column], _OUTPUT)
    return _margins(model, X, column)


def _margins(model: Any, X: Any, column: int) -> Array:
    margins = as_finite_scores(model.decision_function(X), _OUTPUT)
    return margins if column else -margins


def _positive_column(model: Any, pos_label: Any) -> int:
    name, positive = type(model).__name__, positive_label(pos_label)
    if not hasattr(model, "classes_"):
        # By convention a bare decision function favours the label 1.
        if positive == 1 and not hasattr(model, "predict_proba"):
            return 1
        raise ValueError(
            f"{name} has no classes_, so nothing says which class its scores favour. Use a fitted "
            "classifier, or pass the scores to a costsweep.Evaluator."
        )
    classes = [plain(label) for label in model.classes_]
    if len(classes) != 2:
        raise ValueError(f"{name} has the classes {classes}, but must be fitted on exactly two.")
    if pos_label is None:
        check_labels(np.asarray(model.classes_), None)
    if positive not in classes:
        raise ValueError(
            f"pos_label is {positive!r}, but {name} has the classes {classes}. Pass one of those."
        )
    return classes.index(positive)


def _check_outlier_labels(model: Any, y_true: Any, pos_label: Any) -> None:
    """A detector never sees the labels, so only its own coding says which are the outliers."""
    coding = f"{type(model).__name__} calls an outlier -1 and an inlier 1"
    labels = distinct_labels(as_label_column(y_true, "y_true"), "y_true")
    if any(label not in (-1, 1) for label in (*labels, positive_label(pos_label))):
        raise ValueError(
            f"{coding}. Code y in the same way, such as with np.where(is_outlier, -1, 1), and "
            "pass pos_label=-1 to flag the outliers."
        )
    if pos_label is None:
        warn(f"{coding}, so inliers are taken as positive. Pass pos_label=-1 to flag the outliers.")
