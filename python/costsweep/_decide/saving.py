"""Ranking validation rows by what flagging them is expected to save."""

from typing import Any

from costsweep._decide.ranked import precision_of
from costsweep._decide.risks import Risks
from costsweep._engine import Rows, resolve
from costsweep._input.columns import Alignment, Array, Floats, as_costs, as_scores
from costsweep._measure.hull import hull_edges
from costsweep._spec.costs import Costs, cost_names, look_up_cost
from costsweep._spec.scenario import Scenario
from costsweep._support.errors import muted, warn
from costsweep._support.scalars import check_choice

# With fewer rows of a class, its costs may all be the same by chance.
_ROWS_TO_BE_SURE, _FIRST_ROWS = 20, 10_000


class BySaving:
    def __init__(self, rows: Rows, scenario: Scenario, cost_data: Any) -> None:
        if not isinstance(scenario.costs, Costs):
            raise ValueError(
                "rank='saving' needs known costs, and a CostRange has no currency. State Costs, "
                "or rank by score."
            )
        self._rows, self._costs, self._cost_data = rows.counts_only(), scenario.costs, cost_data
        self._weighing = Scenario(prevalence=scenario.prevalence)
        self._rows.totals()  # checks the labels
        warn_if_labels_leak(cost_names(scenario.costs), cost_data, self._rows.positive())

    def rank(self, y_score: Any, name: str) -> tuple[Risks, Floats]:
        """One model's risks, at any stated prevalence, and each row's expected saving."""
        risks = fit_risks(self._rows, y_score, name, self._weighing)
        scores = as_scores(y_score, name)
        rows = Alignment(name, len(scores))  # whose order the labels' rows have checked
        with muted():
            return risks, risks.savings(scores, "float64", self._costs, self._cost_data, rows)


def fit_risks(rows: Rows, y_score: Any, name: str, weighing: Scenario) -> Risks:
    curve = rows.curve(y_score, name)
    resolved, table = resolve(weighing, curve.totals), curve.table()
    above = table.tp[1:] * resolved.positive_scale + table.fp[1:] * resolved.negative_scale
    edges, precision = hull_edges(curve, resolved), precision_of(y_score, name)
    return Risks.centred(edges, table.thresholds[1:], above, precision)


def warn_if_labels_leak(names: list[str], cost_data: Any, positive: Array) -> None:
    for name in dict.fromkeys(names):
        if _gives_label_away(as_costs(look_up_cost(name, cost_data), name), positive):
            warn(
                f"The column {name!r} is the same throughout one class and not in the other, "
                "so it seems to be filled in once the label is known. Ranking by saving then "
                "looks far better than it will be. Use costs that are known beforehand."
            )


def ranked_by(rank: str, rows: Rows, scenario: Scenario, cost_data: Any) -> BySaving | None:
    check_choice(rank, "rank", ("score", "saving"))
    return BySaving(rows, scenario, cost_data) if rank == "saving" else None


def _gives_label_away(column: Array, positive: Array) -> bool:
    if len(column) > _FIRST_ROWS:
        first, labels = column[:_FIRST_ROWS], positive[:_FIRST_ROWS]
        if all(len(x) and x.min() < x.max() for x in (first[labels], first[~labels])):
            return False
    classes = column[positive], column[~positive]
    return any(
        len(same) >= _ROWS_TO_BE_SURE
        and (same == same[0]).all()
        and 2 * (other != same[0]).sum() > len(other)
        for same, other in (classes, classes[::-1])
    )
