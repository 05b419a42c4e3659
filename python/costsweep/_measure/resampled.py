"""One model's rows, put in order once, as a ranking in any resample."""

from typing import Any

import numpy as np

from costsweep import _core
from costsweep._measure.draws import Units, by_class_and_score
from costsweep._measure.ranking import Ranking, rank
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.rows import Rows, Totals
from costsweep._spec.scenario import carried_over

_NO_COSTS = (0.0, 0.0)


class Resampled:
    """``scores`` are checked, and ``terms`` are those of the rows themselves.

    Unless ``every_threshold`` is set, the curve lacks thresholds that no metric can depend on.
    """

    def __init__(
        self, rows: Rows, scores: Array, units: Units, terms: Terms, every_threshold: bool = False
    ) -> None:
        self._terms, self._weighted = terms, units.weights is not None
        positive, weights = rows.positive(), units.weights
        members = by_class_and_score(units.present, positive, scores)

        def by_class(values: Floats | None, flagged: Any) -> list[_core.DrawnSums]:
            return [
                _core.DrawnSums(
                    units.of_row[member],
                    None if values is None else values[member],
                    np.array(counts, dtype=np.uint32),
                )
                for member, counts in zip(members, flagged, strict=True)
            ]

        unweighted = rank(positive[units.present], scores[units.present], None, None, None, None, 1)
        thresholds, tp, fp, *_ = unweighted.table()
        if rows.costs is not None:
            floor, stake = rows.cost_of(positive), rows.stakes()
            every_threshold |= bool((stake[members[0]] < 0).any())
        kept = slice(None) if every_threshold else _around_gains(tp)
        self._thresholds, flagged = thresholds[kept], (fp[kept], tp[kept])
        self._counts = by_class(weights, flagged)
        self._costs = []
        if rows.costs is not None:
            if weights is not None:
                floor, stake = floor * weights, stake * weights
            everybody = fp[-1:], tp[-1:]
            self._costs = [
                by_class(stake, flagged),
                by_class(np.abs(stake), everybody),
                by_class(floor, everybody),
            ]

    def ranking(self, draws: Array) -> Ranking | None:
        """None if the scenario cannot apply, as when it has a prevalence and a class is gone."""
        fp, tp = (column.under(draws) for column in self._counts)
        weight = float(fp[-1]), float(tp[-1])
        spent = saved = None
        totals = Totals(weight, _NO_COSTS, _NO_COSTS, _NO_COSTS)
        if self._costs:
            sums = [[column.under(draws) for column in pair] for pair in self._costs]
            spent, saved = sums[0]
            totals = Totals(weight, *((a.item(-1), b.item(-1)) for a, b in sums))
        # Clusters and weights make resamples differ in size.
        scenario = carried_over(self._terms.scenario, sum(self._terms.totals.weight), sum(weight))
        try:
            terms = Terms(scenario, totals, self._weighted, self._terms.stated_odds)
        except ValueError:
            return None
        return Ranking(_core.curve_of((self._thresholds, tp, fp, saved, spent)), terms, 1)


def _around_gains(tp: Array) -> Array:
    """The points at the curve's ends and on both sides of each step that gains positives."""
    gains = tp[1:] != tp[:-1]
    return np.concatenate([[True], gains[1:] | gains[:-1], [True]])
