"""The test of whether a group's recall or precision differs from the rest by more than chance."""

from __future__ import annotations

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import Groups
from costsweep._core.formatting import format_share, listing
from costsweep._core.input.columns import Array, Floats
from costsweep._core.nouns import NOUNS, capitalized

_LEVEL = 0.05  # the greatest chance that any group is named when all are alike
_MOST_NAMED = 4


class Tries(NamedTuple):
    """The cases that a share is made of, such as the real episodes for the recall."""

    hits: Floats
    trials: Floats
    group: Array
    unit: Array | None  # cases of one unit may depend on each other. None if no trials do


class Difference(NamedTuple):
    """One group's share, and that of all the other groups together."""

    group: Any
    measure: str
    own: float
    rest: float


class UnequalGroups(NamedTuple):
    """What sets some groups apart from the others."""

    differences: list[Difference]  # the surest first
    measures: list[str]  # those that were tested
    groups: int
    moved_episodes: int

    @classmethod
    def find(cls, tries: dict[str, Tries], groups: Groups) -> UnequalGroups:
        """Test each group against the rest on each measure, with Bonferroni's correction."""
        count, found = len(groups.names), []
        tests = len(tries) * (count if count > 2 else 1)
        least = NormalDist().inv_cdf(1 - _LEVEL / 2 / tests)
        for measure, each in tries.items():
            deviates, own, rest = _against_the_rest(each, count)
            # Of two groups, each is the other's rest, so only the lower is named.
            differs = (deviates > least) & ((count > 2) | (own < rest))
            for i in np.flatnonzero(differs).tolist():
                found.append((-deviates[i], Difference(groups.names[i], measure, own[i], rest[i])))
        differences = [x for _, x in sorted(found, key=lambda x: x[0])]
        return cls(differences, list(tries), count, groups.moved_episodes)

    def describe(self) -> list[str]:
        """Say which groups differ, and how many episodes changed group."""
        moved = describe_moved_episodes(self.moved_episodes)
        if self.groups < 2:
            return moved
        allowing = f"allowing for there being {self.groups:,} groups"
        if not self.differences:
            measures = " or ".join(self.measures)
            return [
                f"No group's {measures} differs from the rest by more than chance, {allowing}.",
                *moved,
            ]
        named = [
            f"the {x.measure} of {str(x.group)!r} "
            f"({format_share(x.own)}, against {format_share(x.rest)})"
            for x in self.differences[:_MOST_NAMED]
        ]
        if more := len(self.differences) - len(named):
            named.append(f"{more:,} more figure{'s' * (more > 1)}")
        verb = "differs" if len(self.differences) == 1 else "differ"
        subject = listing(named)
        return [f"T{subject[1:]} {verb} from the rest by more than chance, {allowing}.", *moved]


def describe_moved_episodes(count: int) -> list[str]:
    """Say how many episodes had rows in several groups, if any had."""
    if not count:
        return []
    subject = f"1 {NOUNS.episode}" if count == 1 else f"{count:,} {NOUNS.episodes}"
    return [
        f"{subject} changed group. {capitalized(NOUNS.an_episode)} counts in the group of its "
        "first row."
    ]


def _against_the_rest(tries: Tries, groups: int) -> tuple[Floats, Floats, Floats]:
    """Return how many standard deviations set each group apart, its share and the rest's.

    This is the likelihood-ratio test of two shares, with a correction for counts being whole. The
    counts are first scaled down to the independent trials that they are worth.
    """
    hits, trials = (np.bincount(tries.group, x, groups) for x in tries[:2])
    with np.errstate(divide="ignore", invalid="ignore"):
        other_hits, other_trials = hits.sum() - hits, trials.sum() - trials
        share = hits.sum() / trials.sum()
        effect = _design_effects(tries, trials, share)
        excess = np.maximum(abs(hits - share * trials) - effect / 2, 0) * np.sign(
            hits - share * trials
        )
        deviance = np.zeros(groups)
        for size, sign in ((trials, 1), (other_trials, -1)):
            for expected, change in (
                (share * size, sign * excess),
                ((1 - share) * size, -sign * excess),
            ):
                seen = expected + change
                deviance += np.where(seen > 0, 2 * seen * np.log(seen / expected), 0)
        deviates = np.nan_to_num(np.sqrt(deviance.clip(0) / effect))
        return deviates, hits / trials, other_hits / other_trials


def _design_effects(tries: Tries, trials: Array, share: float) -> Floats:
    """Return how much clusters and weights raise the variance of each group's contrast.

    A small group's own estimate is often too low, so none is taken to be less than the whole's.
    """
    if tries.unit is None or not len(tries.unit):
        return np.ones(len(trials))
    residuals, parts = tries.hits - share * tries.trials, trials / trials.sum()
    unit = np.unique(tries.unit, return_inverse=True)[1]
    cells, cell = np.unique(unit * len(trials) + tries.group, return_inverse=True)
    of_unit, of_cell = np.bincount(unit, residuals), np.bincount(cell, residuals)
    unit_of_cell, group_of_cell = np.divmod(cells, len(trials))
    within = of_cell * (of_cell - 2 * parts[group_of_cell] * of_unit[unit_of_cell])
    variances = np.bincount(group_of_cell, within, len(trials)) + parts**2 * (of_unit @ of_unit)
    binomial = trials.sum() * share * (1 - share)
    overall = of_cell @ of_cell / binomial
    return np.asarray(np.fmax(variances / (binomial * parts * (1 - parts)), overall))
