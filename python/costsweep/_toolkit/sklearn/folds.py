"""What a fold gets of the scenario and the features, and the scores of an estimator there."""

import inspect
from types import FrameType
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector
from sklearn.utils import _safe_indexing, check_array, get_tags

from costsweep._core.engine import Rows, read_columns
from costsweep._core.errors import warn
from costsweep._core.input.columns import (
    Array,
    as_column,
    as_finite_scores,
    as_python_scalar,
    as_series,
)
from costsweep._core.input.labels import (
    as_label_column,
    check_labels,
    distinct_labels,
    positive_label,
)
from costsweep._core.spec.costs import look_up_column, refuse_array_costs
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    columns_of,
    refuse_max_alerts,
    rule_of,
)

# scikit-learn's functions that hold all the rows' metadata, as score_params, while scoring a fold.
_FOLD_LOOPS = ("_fit_and_score", "_permutation_test_score", "_incremental_fit_estimator")

_OUTPUT_NAME = "the estimator's output"


def scenario_for_folds(scenario: ScenarioLike | None, user: str) -> Scenario:
    """Return the scenario, and refuse what a fold cannot apply: array costs or pooled alerts.

    ``user`` names the caller in errors.
    """
    scenario = as_scenario(scenario)
    refuse_array_costs(scenario.costs, user)
    refuse_max_alerts(scenario, user)
    return scenario


def check_whole_periods(scenario: Scenario, cost_data: Any) -> None:
    """Refuse a fold that holds only part of a period or an episode.

    A split period would get its whole budget in every fold, and the score would be wrong with no
    sign of it. To see a split takes all the rows, and this reads them from the frame of
    scikit-learn's loop, because no public hook gives them. Metadata routing passes a scorer only
    its fold's share of ``cost_data``, in which a cut period looks like a small whole one. A scorer
    never sees the splitter, and callbacks get no ``cost_data``. Refusing every alerting rule would
    also refuse folds that do keep periods whole, such as GroupKFold's.

    A loop of scikit-learn's that is not known is refused. If scikit-learn did not call, the rows
    are the caller's own choice, and are accepted.
    """
    frame = inspect.currentframe() if (rule := rule_of(scenario)) else None
    while frame is not None and not _may_split(frame):
        frame = frame.f_back
    caller = frame and frame.f_code.co_name
    all_cost_data = frame and (frame.f_locals.get("score_params") or {}).get("cost_data")
    del frame  # a cycle would keep the rows alive
    if rule and caller and caller not in _FOLD_LOOPS:
        raise ValueError(
            f"The scorer cannot see whether this search's folds keep {rule.unit}s whole, and each "
            f"part of one would start afresh. Use GridSearchCV or cross_validate, with GroupKFold."
        )
    if rule is None or all_cost_data is None:
        return
    in_fold, in_all = (read_columns(rule, x).wholes for x in (cost_data, all_cost_data))
    for (unit, fold), whole in zip(in_fold.items(), in_all.values(), strict=True):
        sizes = dict(zip(whole.names, np.bincount(whole.of_row), strict=True))
        for name, size in zip(fold.names, np.bincount(fold.of_row), strict=True):
            if size < sizes.get(name, 0):
                both = (
                    " If no folds can keep both periods and episodes whole, use "
                    "CostTunedClassifier, which pools the folds first."
                )
                raise ValueError(
                    f"This fold has only {size} of the {sizes[name]} rows of one {unit}, which "
                    f"would start afresh. Keep {unit}s whole, such as with cv=GroupKFold() and "
                    "those as groups." + both * (len(in_fold) > 1)
                )


def check_pooled_periods(rows: Rows, pooled: Array) -> None:
    """Refuse test folds that together leave out or repeat part of a period or an episode.

    The alerting rule is applied to the pooled folds, so they may share a period between them.
    """
    if not rows.rule:
        return
    unit = rows.rule.stated.unit
    of_row = rows.rule.wholes[unit].of_row
    times = np.bincount(pooled, minlength=rows.size)
    if (uneven := times != np.isin(of_row, of_row[pooled])).any():
        raise ValueError(
            f"The test folds leave out or repeat some rows of the {unit} of row "
            f"{np.argmax(uneven)}, which would change its alerts. Use a cv that tests each row "
            "once, such as GroupKFold."
        )


def row_numbers(split: Any, size: int) -> list[Array]:
    """Return a split's training and test rows as numbers. A splitter may also give masks."""
    return [np.arange(size)[np.asarray(part)] for part in split]


def split_features(estimator: Any, X: Any, train: Array, test: Array) -> list[Any]:
    """Return the features of the training rows and of the test rows.

    A precomputed kernel or distance keeps a column for each training row.
    """
    tags = get_tags(estimator).input_tags
    if not tags.pairwise:
        return [_safe_indexing(X, rows) for rows in (train, test)]
    X = check_array(X, accept_sparse="csr", ensure_all_finite=not tags.allow_nan)
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            f"A precomputed kernel or distance must be a square matrix, but X has shape {X.shape}."
        )
    return [X[np.ix_(rows, train)] for rows in (train, test)]


def take_params(params: dict[str, Any], rows: Array, size: int) -> dict[str, Any]:
    """Return the fit parameters for some rows. Only those with a value for each row are split."""
    return {
        name: _safe_indexing(value, rows) if _length(value) == size else value
        for name, value in params.items()
    }


def take_columns(rows: Rows, chosen: Array) -> dict[str, Any]:
    """Return the columns that the scenario names, for the chosen rows.

    A data frame library's column stays one, and so keeps any time zone.
    """
    columns = {x: look_up_column(x, rows.cost_data) for x in columns_of(rows.scenario)}
    return {
        name: as_column(x, name)[chosen]
        if (series := as_series(x)) is None
        else series[chosen].to_native()
        for name, x in columns.items()
    }


def predicted_labels(model: Any, X: Any, y_true: Any, pos_label: Any) -> Any:
    """Return the model's own predictions, after checking that they mean what the labels do."""
    if is_outlier_detector(model):
        _check_outlier_labels(model, y_true, pos_label)
    elif len(getattr(model, "classes_", ())) == 1:
        warn(f"{type(model).__name__} knows only one class, so it cannot tell the two apart.")
    return model.predict(X)


def ranking_scores(model: Any, X: Any, y_true: Any, pos_label: Any) -> Array:
    """Return the scores that order the rows most finely, with likely positives highest."""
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
    """Return the probability of ``classes_[column]`` or, failing that, the margin in its favour."""
    if hasattr(model, "predict_proba"):
        return as_finite_scores(np.asarray(model.predict_proba(X))[:, column], _OUTPUT_NAME)
    return _margins(model, X, column)


def margins_of_ties(model: Any, X: Any, column: int, scores: Array) -> Array:
    """Return the model's margins if any of its ``scores`` is a probability of 0 or 1, or zeros.

    In a model that also has margins, such a probability has been rounded or clipped.
    """
    has_both = hasattr(model, "predict_proba") and hasattr(model, "decision_function")
    if has_both and np.isin(scores, (0, 1)).any():
        return _margins(model, X, column)
    return np.zeros(len(scores))


def _may_split(frame: FrameType) -> bool:
    """Return whether a frame is scikit-learn's, and does more than pass the rows to a scorer."""
    module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
    only_passes_on = module.startswith(("sklearn.metrics", "sklearn.utils", "sklearn.pipeline"))
    return module.startswith("sklearn.") and not (only_passes_on or function in ("_score", "score"))


def _length(value: Any) -> int | None:
    shape = np.shape(value) if hasattr(value, "shape") else ()
    return len(value) if isinstance(value, list) else shape[0] if shape else None


def _margins(model: Any, X: Any, column: int) -> Array:
    margins = as_finite_scores(model.decision_function(X), _OUTPUT_NAME)
    return margins if column else -margins


def _positive_column(model: Any, pos_label: Any) -> int:
    """Return the index of the positive label in the model's ``classes_``."""
    name, positive = type(model).__name__, positive_label(pos_label)
    if not hasattr(model, "classes_"):
        # By convention a bare decision function favours the label 1.
        if positive == 1 and not hasattr(model, "predict_proba"):
            return 1
        raise ValueError(
            f"{name} has no classes_, so nothing says which class its scores favour. Use a fitted "
            "classifier, or pass the scores to a costsweep.Evaluator."
        )
    classes = [as_python_scalar(label) for label in model.classes_]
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
    """Refuse labels that are not coded as an outlier detector codes its predictions.

    A detector never sees the labels, so only its own coding says which are the outliers.
    """
    coding = f"{type(model).__name__} calls an outlier -1 and an inlier 1"
    labels = distinct_labels(as_label_column(y_true, "y_true"), "y_true")
    if any(label not in (-1, 1) for label in (*labels, positive_label(pos_label))):
        raise ValueError(
            f"{coding}. Code y in the same way, such as with np.where(is_outlier, -1, 1), and "
            "pass pos_label=-1 to flag the outliers."
        )
    if pos_label is None:
        raise ValueError(
            f"{coding}. Say which is positive: pos_label=-1 flags the outliers, and pos_label=1 "
            "the inliers."
        )
