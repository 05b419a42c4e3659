"""The risk that a score stands for, and what flagging a row with that risk would save."""

from typing import Any, NamedTuple

import numpy as np

from costsweep._decide.ranked import rounded_threshold
from costsweep._engine import RiskSteps, Table
from costsweep._input.columns import Alignment, Array, Floats, check_finite
from costsweep._spec.costs import Costs, aligned_costs

# Risks move this share of the way to the prevalence, which leaves room above 0 and below 1.
_SHRINKAGE = 1e-3
_REACH = 100  # times the scores' span, beyond each end, over which the risk still moves
# A line that spanned more orders of magnitude than lie between two of these would merge scores.
_MAGNITUDES = np.ldexp([[-1.0], [1.0]], np.arange(-1070, 990, 10)).ravel()


class Risks(NamedTuple):
    """The isotonic regression of the labels on the scores, as steps by falling score."""

    least_scores: tuple[float, ...]
    risks: tuple[float, ...]
    joined: bool = False  # by straight lines, in place of the steps

    @classmethod
    def of_edges(cls, edges: Table) -> "Risks":
        """From the edges of the ROC hull."""
        risks = edges.tp / (edges.tp + edges.fp)
        # Weighted counts are rounded, which must not turn two close steps around.
        return cls(tuple(edges.thresholds.tolist()), tuple(np.minimum.accumulate(risks).tolist()))

    @classmethod
    def centred(cls, edges: Table, scores: Floats, above: Array, precision: str) -> "Risks":
        """Risks that rise with every score: each step's is that of its middle row, and those
        between go by rank. ``above`` is the weight at or above each of the falling ``scores``."""
        sizes, total = edges.tp + edges.fp, above[-1]
        steps = np.array(cls.of_edges(edges).risks)
        steps += _SHRINKAGE * (np.clip(edges.tp.sum() / total, 1e-6, 0.5) - steps)
        room = _SHRINKAGE * steps[0] * (1 - steps[0]) + (1 - steps[0]) / 4 * (steps[0] > 0.99)
        top, bottom = steps[0] + room * np.array([2, 1]), steps[-1] * np.array([0.999, 0.998])
        middles = sizes.cumsum() - sizes / 2
        passed = len(scores) - np.searchsorted(scores[::-1], _MAGNITUDES)
        marks = np.concatenate([np.searchsorted(above, middles), passed - 1, [0, len(scores) - 1]])
        rows = np.unique(marks.clip(0, len(scores) - 1))
        ranks = (above[rows] + np.where(rows > 0, above[rows - 1], 0)) / 2
        risks = np.interp(ranks, [0, *middles, total], [top[1], *steps, bottom[0]])
        largest = min(float(np.finfo(precision).max), 1e300)
        own = scores[rows].clip(-largest, largest)
        reach = _REACH * (own[0] - own[-1])
        knots = np.array([own[0] + reach, *own, own[-1] - reach]).clip(-largest, largest)
        knots, kept = np.unique(knots.astype(precision).astype(float), return_index=True)
        risks = np.minimum.accumulate([top[0], *risks, bottom[1]])[kept]
        return cls(tuple(knots[::-1].tolist()), tuple(risks[::-1].tolist()), joined=True)

    def of(self, scores: Array, precision: str) -> Floats:
        """The scores must be finite, and rounded to this precision."""
        return self._steps(precision).risks(scores)

    def savings(
        self, scores: Array, precision: str, costs: Costs, cost_data: Any, rows: Alignment
    ) -> Floats:
        columns = aligned_costs(costs, cost_data, rows)
        by_outcome = {x: column.values for x, column in columns.items()}
        try:
            return self._steps(precision).savings(scores, by_outcome)
        except ValueError:
            for name, values, _ in columns.values():
                check_finite(values, name)
            raise

    def knots(self, precision: str) -> list[float]:
        """The least scores, as they are compared in this precision. Lines need finite ends."""
        most = float(np.finfo(precision).max) if self.joined else np.inf
        return [rounded_threshold(min(max(x, -most), most), precision) for x in self.least_scores]

    def _steps(self, precision: str) -> RiskSteps:
        return RiskSteps(self.knots(precision), self.risks, self.joined)
