"""The choice of points whose running totals give away no case's own weight or cost.

A point holds up to four sums: each class's weight, and each class's cost. Two points may share a
page only if each sum differs between them in no case, or in at least ``min_cases``. That holds for
every pair, of one model or of two, and for the rows' totals. A case is a row, or an episode if
there are episodes, and it counts towards a sum only if it adds something to it.
"""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np

from costsweep._core.engine import Rows, ScoredRows, Table
from costsweep._core.input.columns import Array, Floats
from costsweep._core.messages import Message
from costsweep._core.spec.costs import Costs, aligned_costs, varies_by_row
from costsweep._toolkit.precision import rounded_threshold

# The bounds on the points that are tried for a model. Between them, the number is as great as fits
# in so many checksums for the page, and so many rows replayed for a model under an alerting rule.
_FEWEST_TRIED, _MOST_TRIED = 100, 4000
_MOST_CHECKSUMS, _MOST_REPLAYED = 2**22, 10**8
_FEWEST_GROUPS, _MOST_GROUPS = 128, 4096
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _Contents(NamedTuple):
    """What is in the sums of some points, in a form that is quick to compare.

    Counts cannot show that one case has replaced another, as happens under an alerting rule and
    between models. So the cases are also dealt into groups, each with a checksum of what its cases
    add. At least as many cases differ as groups do.
    """

    cases: Array  # by point and sum
    checksums: Array  # by point, sum and group


class Offer(NamedTuple):
    """The points that one model would like on the page, other than that which flags nobody."""

    points: Table  # by falling threshold
    preference: Array  # the points' indices, most wanted first
    contents: _Contents
    next_scores: Floats  # the greatest score that each point leaves out
    precision: str


class _Sum(NamedTuple):
    """One of the sums that a point holds."""

    of_positives: bool
    costs: Floats | None  # what a mistake costs in each row, or None for the sum of weights
    is_private: bool  # whether the rows have values of their own in it


class Pooler:
    """Chooses the points of a page. The rows must have been checked."""

    def __init__(self, rows: Rows, min_cases: int, models: int) -> None:
        self._rows, self._min_cases, self._positive = rows, min_cases, rows.positive()
        self._weights = np.ones(rows.size) if rows.weights is None else rows.weights.astype(float)
        self._groups = min(max(4 * min_cases, _FEWEST_GROUPS), _MOST_GROUPS)
        self._case_of_row: Array | None = None
        self._salts = np.random.default_rng(0).integers(2**64, size=rows.size, dtype=np.uint64)
        if (rule := rows.rule) and rule.episode_ids and rule.episodes and rule.times:
            self._case_of_row, self._episode = rule.episode_ids.of_row, rule.episodes.of_row
            self._salts = self._salts[self._case_of_row]
            real = np.flatnonzero(self._positive)
            self._in_order = real[np.lexsort((rule.times.ticks[real], self._episode[real]))]
        room = _MOST_CHECKSUMS // (self._groups * models)
        room = min(room, _MOST_REPLAYED // rows.size) if rule else room
        self._tried = min(max(room, _FEWEST_TRIED), _MOST_TRIED)
        self._sums = _sums_of(rows)
        self._totals = self._leave_out_small_sums(self._contents_of(self._weights))

    @property
    def fewest_cases(self) -> int:
        """The number of cases in the smallest sum that is pooled."""
        return int(min(self._totals.cases[self._totals.cases > 0], default=self._rows.size))

    def offer(
        self,
        rows: Rows,
        model: ScoredRows,
        scores: Array,
        precision: str,
        points: Table,
        preference: Array,
    ) -> Offer:
        """Return the points to try for a model. ``preference`` orders the indices of ``points``.

        The ``rows`` may have another budget or snooze than the pooler's own.
        """
        preference, last = preference[preference > 0], len(points) - 1
        # Where there are too many, each stretch of the curve sends its most wanted point.
        stretch = np.where(preference == last, self._tried, preference * self._tried // (last or 1))
        preference = preference[np.sort(np.unique(stretch, return_index=True)[1])]
        tried = np.sort(preference)
        thresholds, rising = points.thresholds[tried], np.sort(scores).astype(float)
        below = np.searchsorted(rising, thresholds) - 1
        return Offer(
            _take(points, tried, thresholds),
            np.searchsorted(tried, preference),
            self._contents_at(rows, model, scores, thresholds),
            np.where(below < 0, -math.inf, rising[below]),
            precision,
        )

    def choose(self, offers: Sequence[Offer], favoured: int) -> list[Table]:
        """Return each model's points for the page.

        The models take turns to add their most wanted point that may join those already there, so
        that a model cannot crowd out another that is nearly the same. The ``favoured`` first
        offers take all that they can before the others start.
        """
        room = 2 + sum(len(x.preference) for x in offers)
        page = _Contents(*(np.zeros((room, *x.shape[1:]), x.dtype) for x in self._totals))
        # The first point flags nobody, and the second stands for the totals.
        page.cases[1:2], page.checksums[1:2] = self._totals
        size, chosen = 2, [list[int]() for _ in offers]
        waiting = {model: iter(x.preference.tolist()) for model, x in enumerate(offers)}
        while waiting:
            is_their_turn = min(waiting) < favoured
            for model, points in [
                x for x in waiting.items() if x[0] < favoured or not is_their_turn
            ]:
                cases, checksums = offers[model].contents
                so_far = _Contents(page.cases[:size], page.checksums[:size])
                fitting = (i for i in points if self._may_join(so_far, cases[i], checksums[i]))
                if (point := next(fitting, None)) is None:
                    del waiting[model]
                    continue
                page.cases[size], page.checksums[size] = cases[point], checksums[point]
                chosen[model].append(point)
                size += 1
        return [_page_points(x, sorted(kept)) for x, kept in zip(offers, chosen, strict=True)]

    def _may_join(self, page: _Contents, cases: Array, checksums: Array) -> bool:
        """Return whether each sum differs from every other point's in no case, or in enough."""
        points, sums = np.nonzero(np.abs(page.cases - cases) < self._min_cases)
        differing = np.count_nonzero(page.checksums[points, sums] != checksums[sums], axis=1)
        return not ((differing > 0) & (differing < self._min_cases)).any()

    def _leave_out_small_sums(self, totals: _Contents) -> _Contents:
        """Stop pooling sums with too few cases to pool, or refuse if they hold private values."""
        is_small = (totals.cases[0] > 0) & (totals.cases[0] < self._min_cases)
        if exposed := [i for i in np.flatnonzero(is_small) if self._sums[i].is_private]:
            least = min(exposed, key=lambda i: totals.cases[0, i])
            count, (of_positives, costs, _) = int(totals.cases[0, least]), self._sums[least]
            raise ValueError(
                Message(
                    "The page's totals would give away the {values} of {count:,} {kind} {case}{s}, "
                    "and `min_cases` is {min_cases:,}. Pass more rows, or lower `min_cases` to "
                    "{count} if the page's readers may see that.",
                    values="weight" if costs is None else "cost",
                    count=count,
                    kind="positive" if of_positives else "negative",
                    case="row" if self._case_of_row is None else "episode",
                    s="s" * (count > 1),
                    min_cases=self._min_cases,
                )
            )
        self._sums = [x for x, small in zip(self._sums, is_small, strict=True) if not small]
        return _Contents(*(x[:, ~is_small] for x in totals))

    def _contents_at(
        self, rows: Rows, model: ScoredRows, scores: Array, thresholds: Floats
    ) -> _Contents:
        """Return what is in a model's sums at each threshold."""
        if rows.rule is None:
            # Each row joins the sums at one step and stays, so one pass serves every threshold.
            steps = np.searchsorted(-thresholds, -scores)
            return self._contents_of(self._weights, steps, len(thresholds))
        each = [self._contents_of(x) for x in self._served_at(rows, model, scores, thresholds)]
        none = _Contents(*(x[:0] for x in self._totals))
        return _Contents(*map(np.concatenate, zip(none, *each, strict=True)))

    def _served_at(
        self, rows: Rows, model: ScoredRows, scores: Array, thresholds: Floats
    ) -> Iterator[Floats]:
        """Yield, for each threshold, the weight of each row that the alerting rule serves."""
        rule = rows.rule
        assert rule is not None
        if rule.stated.is_ranked or rule.episodes is None:
            return map(model.served_at, thresholds)
        # Here served_at may put an alert on another row of its episode, whose cost may differ.
        replay = rule.in_kernel(rows.targets, rows.threads)
        return (replay.alerts_at(scores, x) * self._weights for x in thresholds)

    def _contents_of(
        self, served: Floats, steps: Array | None = None, points: int = 1
    ) -> _Contents:
        """Return what is in the sums of some points, which each row joins at its step."""
        flagged = served > 0 if steps is None else (served > 0) & (steps < points)
        catches = self._catches(flagged)
        by_class = np.flatnonzero(flagged & ~catches), np.flatnonzero(catches)
        cases = np.zeros((points, len(self._sums)), np.int64)
        checksums = np.zeros((*cases.shape, self._groups), np.uint32)
        for i, (of_positives, costs, _) in enumerate(self._sums):
            rows = by_class[of_positives]
            if costs is not None:
                rows = rows[costs[rows] != 0]
            added = served[rows] if costs is None else served[rows] * costs[rows]
            step = np.zeros(len(rows), np.intp) if steps is None else steps[rows]
            if self._case_of_row is None:
                cases[:, i] = np.bincount(step, minlength=points).cumsum()
            else:
                cases[:, i] = np.count_nonzero(np.bincount(self._case_of_row[rows]))
            # The hashes are small whole numbers, so their sum is the same in any order.
            salts = self._salts[rows]
            hashes = ((added.view(np.uint64) ^ salts) * _MIXER >> np.uint64(40)) + np.uint64(1)
            cells = step * self._groups + (salts % np.uint64(self._groups)).astype(np.intp)
            sums = np.bincount(cells, hashes.astype(float), points * self._groups)
            checksums[:, i] = sums.reshape(points, -1).cumsum(axis=0).astype(np.uint64)
        return _Contents(cases, checksums)

    def _catches(self, flagged: Array) -> Array:
        """Return which flagged rows are true positives: in an episode, only the first real one."""
        if self._case_of_row is None:
            return np.asarray(flagged & self._positive)
        real, catches = self._in_order[flagged[self._in_order]], np.zeros_like(flagged)
        catches[real[np.diff(self._episode[real], prepend=-1) != 0]] = True
        return catches


def has_private_sums(rows: Rows) -> bool:
    """Return whether the rows have weights or costs of their own."""
    costs = rows.scenario.costs
    return rows.weights is not None or (isinstance(costs, Costs) and varies_by_row(costs))


def _sums_of(rows: Rows) -> list[_Sum]:
    is_weighted, costs = rows.weights is not None, rows.scenario.costs
    sums = [_Sum(of_positives, None, is_weighted) for of_positives in (False, True)]
    if isinstance(costs, Costs) and varies_by_row(costs):
        columns = aligned_costs(costs, rows.cost_data, rows.aligned)
        for of_positives, wrong, right in ((False, "fp", "tn"), (True, "fn", "tp")):
            with np.errstate(all="ignore"):  # a row's costs for the other class may be anything
                error = np.subtract(columns[wrong].values, columns[right].values, dtype=float)
            is_private = is_weighted or error.ndim > 0
            sums.append(_Sum(of_positives, np.broadcast_to(error, rows.size), is_private))
    return sums


def _take(points: Table, kept: Array, thresholds: Floats) -> Table:
    costs = (x if x is None else x[kept] for x in (points.fn_cost_avoided, points.fp_cost_incurred))
    return Table(thresholds, points.tp[kept], points.fp[kept], *costs)


def _page_points(offer: Offer, kept: list[int]) -> Table:
    """Return the point that flags nobody, and then the kept ones under rounder thresholds."""
    points, thresholds = offer.points, offer.points.thresholds
    rounder = [_roundest(thresholds[i], offer.next_scores[i], offer.precision) for i in kept]
    tp, fp = (np.append(0.0, x[kept]) for x in (points.tp, points.fp))
    sums = points.fn_cost_avoided, points.fp_cost_incurred
    costs = (x if x is None else np.append(0.0, x[kept]) for x in sums)
    return Table(np.array([math.inf, *rounder]), tp, fp, *costs)


def _roundest(threshold: float, next_score: float, precision: str) -> float:
    """Return a number with the fewest digits that flags the same rows as a threshold.

    The threshold itself is one case's score, or a function of its score and its costs.
    """
    if next_score < 0 <= threshold:
        return 0.0
    exact = Decimal(repr(float(threshold)))
    for digits in range(17):
        number = float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - digits), ROUND_FLOOR))
        # It must work both as it stands and in the scores' own precision.
        if next_score < min(number, rounded_threshold(number, precision)):
            return number
    return float(threshold)
