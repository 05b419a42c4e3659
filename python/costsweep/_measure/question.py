"""What a walk along the curve is to find."""

from collections.abc import Mapping
from typing import NamedTuple

from costsweep import _core
from costsweep._measure.rules import Rule
from costsweep._measure.terms import Terms


class Question(NamedTuple):
    rule: Rule | None = None  # asks for the best point under it
    areas: bool = False
    partial_area: bool = False
    hull: bool = False
    feasible_hull: bool = False
    only_for_these_costs: bool = False  # the feasible hull may lack vertices that they never pick

    def posed(self, terms: Terms, limits: Mapping[str, float] | None = None) -> _core.Question:
        """For the kernel. ``limits`` stands in for the scenario's own."""
        if limits is not None:
            return self._pose(terms, terms.kernel_limits(limits))
        if (posed := terms.questions.get(self)) is None:
            posed = terms.questions[self] = self._pose(terms, terms.limits)
        return posed

    def _pose(self, terms: Terms, limits: _core.Limits) -> _core.Question:
        return _core.Question(
            limits,
            self.rule(terms) if self.rule else None,
            self.areas,
            self.partial_area,
            self.hull,
            self.feasible_hull,
            terms.law.support if self.only_for_these_costs else None,
        )
