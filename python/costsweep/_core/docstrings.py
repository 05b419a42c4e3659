"""Text that many public docstrings share. Each names it with a placeholder, such as $y_true."""

import inspect
import string
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T", bound=Callable[..., Any])

_SHARED = {
    "y_true": """
y_true : array-like
    The labels: {0, 1}, {-1, 1}, booleans, or any two values with ``pos_label``.""",
    "y_score": """
y_score : array-like
    Higher means more likely positive. A row is flagged when ``score >= threshold``.""",
    "y_pred": """
y_pred : array-like
    The decisions: ``y_true``'s labels, or booleans in which True means flagged. Under a budget for
    each period, the flagged rows of a period that has too many share its alerts equally.""",
    "scores": """
scores : mapping or data frame
    Each model's scores, by name.""",
    "scenario": """
scenario : Scenario, Costs or CostRange
    What mistakes cost, and any limits on the alerts.""",
    "optional_scenario": """
scenario : Scenario, Costs or CostRange, optional
    What mistakes cost, and any limits on the alerts. By default there are no limits, and all
    trade-offs count, as in ``CostRange(t=(0, 1))``.""",
    "metric": """
metric : str, optional
    What a model is judged by: ``partial_voros`` (the default under a `CostRange`), ``best_cost``
    (the default under `Costs`), ``best_weighted_accuracy``, ``best_recall``, ``voros``,
    ``partial_auc``, ``auc``, ``average_precision``, ``h_measure`` or ``eer``.""",
    "rank": """
rank : {"score", "saving"}
    With ``"saving"``, each model's scores are calibrated on these rows, and rows are ranked by
    what flagging them is expected to save. That pays where costs differ from row to row. They
    must be known before the label is.""",
    "resamples": """
resamples : int
    How many bootstrap resamples to draw for the intervals. 0 leaves them out, as NaN.""",
    "confidence": """
confidence : float
    The chance that an interval covers the value in the population.""",
    "clusters": """
clusters : array-like, optional
    A name or number for each row. Rows that share one, such as a patient's, are drawn together.
    By default, whole periods are drawn under a budget, and otherwise any episodes.""",
    "seed": """
seed : int or Generator, optional
    The same seed gives the same intervals on any number of threads, within one release.""",
    "sample_weight": """
sample_weight : array-like, optional
    Frequencies: weight 2 is the row twice, and weight 0 is the row absent.""",
    "pos_label": """
pos_label : str, number or bool, optional
    The positive label. By default it is 1 or True.""",
    "cost_data": """
cost_data : mapping or data frame, optional
    The columns that are named as costs, or by the scenario's alerting rule.""",
    "threads": """
threads : int, optional
    The most threads to use. By default it is the CPUs that this process may use, up to
    ``OMP_NUM_THREADS``. It changes no bit of the result.""",
    "table": """
table : str or tuple of str
    The table or view, which has the columns that the costs and the alerting rule name. Dots between
    plain names separate its schema. A tuple gives the parts as they are.""",
    "dialect": """
dialect : str
    ``duckdb``, ``postgres``, ``sqlite``, ``mysql``, ``spark`` or ``trino``, on which the queries
    are tested; or ``bigquery``, ``databricks``, ``redshift``, ``snowflake`` or ``tsql``.""",
    "names": """
names : mapping, optional
    The table's exact name for any column that the query reads or adds, such as
    ``{"amount": "Amount EUR", "flagged": "flagged_now"}``.""",
    "sweep": """
sweep : Sweep
    A model's thresholds, from `costsweep.sweep`.""",
    "comparison": """
comparison : Comparison
    The models, from `costsweep.compare`.""",
    "ax": """
ax : Axes, optional
    Where to draw. By default, on a new figure.""",
    "interval_weight": """
sample_weight : array-like, optional
    Frequencies. Whole weights are counts, so a row of weight 50 is as sure as 50 rows. If they are
    sampling weights instead, also pass ``clusters=range(len(y_true))``.""",
}


def documented(*papers: str) -> Callable[[_T], _T]:
    """Return a decorator that fills in a docstring's placeholders and cites the papers."""

    def fill(function: _T) -> _T:
        if function.__doc__:  # python -OO strips docstrings
            text = inspect.cleandoc(function.__doc__).replace("\n$", "$").replace(" $", "$")
            references = "\n\n".join(textwrap.fill(paper, 96) for paper in papers)
            function.__doc__ = string.Template(text).substitute(_SHARED)
            function.__doc__ += f"\n\nReferences\n----------\n{references}" * bool(papers)
        return function

    return fill
