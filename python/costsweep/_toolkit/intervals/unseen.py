"""How far a figure could be moved by kinds of row that the sample happened not to hold.

No resample holds a miss if the sample holds none, and few hold many if it holds one or two. Yet a
kind of row that is expected 3.69 times is absent from one sample in 40. So each end of an interval
also allows for that many more rows of whichever kind would move it most. `interval_of` adds this
reach to the resamples' own as independent errors add, so it fades where such rows are common.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import (
    LIMITS,
    ConfusionCurve,
    Point,
    ResolvedScenario,
    SamplingUnits,
    ScoredRows,
    Table,
)
from costsweep._core.errors import muted
from costsweep._core.input.columns import Floats
from costsweep._core.measures.metrics import Metric
from costsweep._toolkit.intervals.bounds import has_prevalence, limits_in_force, outcome_costs
from costsweep._toolkit.intervals.interval import Reach, deviation_of
from costsweep._toolkit.intervals.resampling import Resampling

NEGATIVE, POSITIVE = CLASSES = 0, 1
Pair = tuple[float, float]  # a number for the negatives, and one for the positives

# A limit that leaves room for more mistakes than this is well explored by resamples.
_FEW_MISTAKES = 16
# These were chosen in simulations. An unseen row is dearer than a typical one by this power of the
# costs' unevenness, but by no more than this multiple of the dearest that was seen.
_TAIL_POWER, _BEYOND_THE_DEAREST = 0.75, 2.0
# A class's mean cost rests on all its rows, so the others say less about its tail, and it needs a
# greater reach. Two models differ on few rows, so they need only this power of the dearness.
_FOR_CLASS_MEANS, _POWER_FOR_DIFFERENCES = 2.0, 0.75
# The effective numbers of rows at which the reach of an area, and that of a difference, is halved.
_HALF_FOR_AREAS, _HALF_FOR_DIFFERENCES = 4, 16


class _Class(NamedTuple):
    """One class of rows. Weights are scaled to any prevalence."""

    total: float  # its weight
    row: float  # the weight of one more row
    unit: float  # and that of the class within one more cluster
    dearness: float  # how many average mistakes one more mistake could cost


class Unseen:
    """The unseen rows of each class, and the reach that they give to each kind of figure.

    Each ``flagged`` holds the weights of the negatives and the positives that raise an alert. Each
    ``values`` holds the figure in every resample.
    """

    def __init__(
        self,
        model: ScoredRows,
        scenario: ResolvedScenario,
        units: SamplingUnits,
        resampling: Resampling,
    ) -> None:
        self._size, self._rows = scenario.size, -math.log((1 - resampling.confidence) / 2)
        self._is_clustered = resampling.units < math.inf
        # A period's rows are many and of all kinds, so they do not all go wrong together.
        self._fail_together = self._is_clustered and resampling.drawn != "period"
        self._classes = _classes(model, scenario, units, self._is_clustered)
        self._shares_of_cost = scenario.t, 1 - scenario.t
        self._has_prevalence = has_prevalence(scenario)
        if scenario.has_currency:
            self._right_costs, self._error_costs = _mean_costs(model, scenario)

    def of_share(self, label: int, count: float, values: Floats) -> Reach:
        """Return the reach of the share of a class that has this weight, such as the recall."""
        total = self._classes[label].total
        deviation = self._deviation(values) * total
        return Reach(
            self._share(label, total - count, deviation), self._share(label, count, deviation)
        )

    def of_precision(self, flagged: Pair, values: Floats) -> Reach:
        """Return the reach of the precision."""
        if not (alerts := sum(flagged)):
            return Reach()
        precision, deviation = flagged[POSITIVE] / alerts, self._deviation(values) * alerts
        fp, tp = (self._weight(label, flagged[label], deviation) for label in CLASSES)
        return Reach(precision * fp / (alerts + fp), (1 - precision) * tp / (alerts + tp))

    def of_alert_rate(self, flagged: Pair, values: Floats) -> Reach:
        """Return the reach of the alert rate."""
        rate, deviation = sum(flagged) / self._size, self._deviation(values) * self._size
        down, up = (
            max(self._weight(label, seen[label], deviation) for label in CLASSES) / self._size
            for seen in (self._others(flagged), flagged)
        )
        return Reach(-math.expm1(-down) * rate, -math.expm1(-up) * (1 - rate))

    def of_normalized_cost(self, flagged: Pair, values: Floats) -> Reach:
        """Return the reach of the normalized cost, which is also that of 1 - weighted accuracy."""
        mistakes, deviation = self._mistakes(flagged), self._deviation(values)
        down, up = (
            max(self._priced(label, seen[label], deviation, False) for label in CLASSES)
            for seen in (self._others(mistakes), mistakes)
        )
        # A dear row also raises its class's mean cost, and with it that class's part in the whole.
        rates = [x / (of.total or 1) for x, of in zip(mistakes, self._classes, strict=True)]
        for label, of in enumerate(self._classes):
            if of.dearness > 1 and 0 < (part := self._shares_of_cost[label]) < 1:
                more = part * self._rows * of.row * self._tail(label, of.total, of.dearness)
                more /= of.total
                shift = more / (1 + more) * (1 - part) * (rates[label] - rates[1 - label])
                down, up = down + max(-shift, 0), up + max(shift, 0)
        return Reach(down, up)

    def of_cost(
        self, flagged: Pair, cost: float, values: Floats, may_err: tuple[int, ...] = CLASSES
    ) -> Reach:
        """Return the reach of the mean cost, where only some classes may get a wrong decision."""
        mistakes, deviation = self._mistakes(flagged), self._deviation(values)
        others, down, up = self._others(mistakes), 0.0, 0.0
        for label, of in enumerate(self._classes):
            if self._has_prevalence:  # an unseen row takes the place of others of its class
                if label in may_err:
                    down = max(down, self._priced(label, others[label], deviation, True))
                    up = max(up, self._priced(label, mistakes[label], deviation, True))
                elif of.dearness > 1:
                    gain = self._right_costs[label] * self._rows * of.row * (of.dearness - 1)
                    down, up = max(down, -gain / self._size), max(up, gain / self._size)
                continue
            right = self._right_costs[label]
            outcomes = [(right, others[label])]
            outcomes += [(right + self._error_costs[label], mistakes[label])] * (label in may_err)
            for price, seen in outcomes:
                in_weight = deviation * self._size / abs(price) if price else 0
                more = self._weight(label, seen, in_weight, of.dearness) / self._size
                shift = more * price + math.expm1(-more / of.dearness) * cost
                down, up = max(down, -shift), max(up, shift)
        return Reach(down, up)

    def of_saving(self, flagged: Pair, values: Floats, *, in_money: bool, everybody: bool) -> Reach:
        """Return the reach of the saving against flagging nobody, or against flagging everybody."""
        changed = self._others(flagged) if everybody else flagged
        deviation, unchanged = self._deviation(values), self._others(changed)
        fp, fn = (self._priced(x, changed[x], deviation, in_money) for x in CLASSES)
        if in_money:
            tails = [
                self._price(x, True) * self._rows * of.row * self._tail(x, changed[x], of.dearness)
                for x, of in enumerate(self._classes)
            ]
            fp, fn = max(fp, tails[NEGATIVE]), max(fn, tails[POSITIVE])
        if self._has_prevalence or not in_money:
            fewer = [self._priced(x, unchanged[x], deviation, in_money) for x in CLASSES]
            fp, fn = max(fp, fewer[POSITIVE]), max(fn, fewer[NEGATIVE])
        return Reach(fn, fp) if everybody else Reach(fp, fn)

    def of_area(self, area: float, least: float, alerts: float, values: Floats) -> Reach:
        """Return the reach of a measure of a whole curve, on which up to ``alerts`` are raised.

        A row moves an area by at most its share of a class. Nearly every row moves it by far less,
        so this matters only where a few rows hold it from one of its bounds.
        """
        share = max(
            -math.expm1(-self._weight(label, 0, 0) / (min(of.total, alerts) or math.inf))
            for label, of in enumerate(self._classes)
        )
        deviation = deviation_of(values)

        def faded(gap: float) -> float:
            rows = (gap / deviation) ** 2 if deviation else 0
            return share / (1 + (rows / _HALF_FOR_AREAS) ** 2)

        return Reach(faded(1 - area) * area, faded(area - least) * (1 - area))

    def steps(self, member: str, flagged: Pair, values: Floats) -> list[float]:
        """Return what `reach_of_difference` needs to know of a point, for one of its members.

        The first number is how far one more row that got the other decision could move it. The
        others are how far the tail of each class's costs could, through the rows that it flags.
        """
        mistakes, steps = self._mistakes(flagged), [0.0] * 3
        deviation = self._deviation(values) if self._fail_together else 0.0
        for label, of in enumerate(self._classes):
            if member == "recall":
                price = label / (of.total or math.inf)
            elif member == "alert_rate":
                price = 1 / self._size
            else:
                price = self._price(label, member == "cost")
            if not price > 0:
                continue
            dearness = of.dearness if member == "cost" else 1
            rarer = min(mistakes[label], of.total - mistakes[label])
            # Both models share most of what makes clusters differ. A gap comes in clumps only as
            # far as a cluster's rows all go wrong together.
            spread = deviation / price
            spread *= min(spread / math.sqrt(rarer * of.unit), 1) if rarer > 0 else 1
            weight = self._weight(label, rarer, spread, dearness**_POWER_FOR_DIFFERENCES)
            steps[0] = max(steps[0], price * weight / self._rows)
            steps[1 + label] = price * of.row * self._tail(label, flagged[label], dearness)
        return steps

    def under_tight_limits(
        self,
        metric: Metric,
        estimate: float,
        curve: ConfusionCurve,
        scenario: ResolvedScenario,
        catches: float,
    ) -> float:
        """Return how much worse a metric could be, under limits that only a few rows decide.

        No resample's threshold can pass the top negative, though the population's may have to. So
        the metric is found again as if the unseen negatives outranked every row or, under a least
        recall, as if the unseen positives ranked last.
        """
        negatives, positives = (x.total for x in self._classes)
        labels = set()
        for name, limit in limits_in_force(scenario).items():
            label, room = {
                "fpr": (NEGATIVE, limit * negatives),
                "recall": (POSITIVE, (1 - limit) * positives),
                "precision": (NEGATIVE, catches * (1 - limit) / (limit or 1)),
                "alert_rate": (NEGATIVE, math.inf),  # it counts the catches too, which are seen
            }[LIMITS[name].measure]
            if room < _FEW_MISTAKES * self._classes[label].row:
                labels.add(label)
        worst = 0.0
        for label in labels:
            of = self._classes[label]
            moved = _with_more_mistakes(curve, label, -math.expm1(-self._rows * of.row / of.total))
            with muted():
                value = metric.score(moved, scenario)
            if value != estimate and not math.isnan(value):
                worst = max(worst, (estimate - value) * (1 if metric.greater_is_better else -1))
        return worst

    def _deviation(self, values: Floats) -> float:
        """Return the resamples' standard deviation, which only clusters have a use for."""
        return deviation_of(values) if self._is_clustered else 0.0

    def _others(self, weights: Pair) -> Pair:
        negatives, positives = self._classes
        return max(negatives.total - weights[0], 0), max(positives.total - weights[1], 0)

    def _mistakes(self, flagged: Pair) -> Pair:
        return flagged[NEGATIVE], self._others(flagged)[POSITIVE]

    def _weight(self, label: int, seen: float, deviation: float, dearness: float = 1) -> float:
        """Return the weight of the unseen rows of a kind, of which the sample holds ``seen``.

        In clusters they come in clumps, whose size is the variance of their weight over its mean.
        With hardly any seen, a clump could be a whole cluster.
        """
        of = self._classes[label]
        clump = of.row * dearness
        if self._is_clustered and seen > 0:
            clump = max(clump, min(of.unit, seen, deviation * deviation / seen))
        if self._fail_together:
            clump = max(clump, of.unit / (1 + seen / of.row) ** 2)
        return self._rows * clump

    def _share(self, label: int, seen: float, deviation: float, dearness: float = 1) -> float:
        """Return how much of its class a kind of row could gain. With none seen, it is exact."""
        if not (total := self._classes[label].total):
            return 0.0
        more = self._weight(label, seen, deviation, dearness) / dearness
        return -math.expm1(-more / total) * max(dearness - seen / total, 0)

    def _tail(self, label: int, seen: float, dearness: float) -> float:
        """Return how many average mistakes an unseen row could add to the costs of these rows."""
        return _FOR_CLASS_MEANS * (dearness - 1) * seen / (self._classes[label].total or 1)

    def _price(self, label: int, in_money: bool) -> float:
        """Return what a mistake of weight 1 adds to the mean cost, or to the normalized cost."""
        if in_money:
            return self._error_costs[label] / self._size
        total, share = self._classes[label].total, self._shares_of_cost[label]
        return share / total if total and share > 0 else 0.0

    def _priced(self, label: int, seen: float, deviation: float, in_money: bool) -> float:
        """Return what it would cost to decide wrongly on the unseen rows of a kind."""
        of = self._classes[label]
        if not (price := self._price(label, in_money)):
            return 0.0
        dearness = of.dearness if in_money else 1
        if in_money and not self._has_prevalence:
            return price * self._weight(label, seen, deviation / price, dearness)
        return price * of.total * self._share(label, seen, deviation / price, dearness)


def flagged_at(point: Point, scenario: ResolvedScenario) -> Pair:
    """Return the weights of the negatives and the positives that a point of a curve flags."""
    return point.fp * scenario.negative_scale, point.tp * scenario.positive_scale


def reach_of_difference(
    one: Sequence[float], other: Sequence[float], differences: Floats, confidence: float
) -> float:
    """Return how far unseen rows on which two sets of decisions differ could move their gap.

    ``one`` and ``other`` come from `Unseen.steps`.
    """
    step = max(one[0], other[0], abs(one[1] - other[1]), abs(one[2] - other[2]))
    if not step:
        return 0.0
    rows = (deviation_of(differences) / step) ** 2
    return -math.log(1 - confidence) * step / (1 + rows / _HALF_FOR_DIFFERENCES)


def _classes(
    model: ScoredRows, scenario: ResolvedScenario, units: SamplingUnits, is_clustered: bool
) -> list[_Class]:
    """Describe each class. Plain rows at fixed costs are all alike, and need not be read."""
    totals = scenario.negatives, scenario.positives
    scales = scenario.negative_scale, scenario.positive_scale
    has_sampling_weights = scenario.totals.weighted and not units.have_copies
    if not (is_clustered or scenario.has_row_costs or has_sampling_weights):
        return [_Class(total, x, x, 1.0) for total, x in zip(totals, scales, strict=True)]
    # Rounding drops the last bits of these sums, which depend on the order of the rows.
    classes, shares = [], np.array(units.class_shares(model, scenario.totals), np.float32).tolist()
    for total, (rows, *of_weight, squares, greatest, unit) in zip(totals, shares, strict=True):
        if not rows:
            row = scenario.size / (shares[0][0] + shares[1][0])
            classes.append(_Class(0.0, row, row, 1.0))
            continue
        row = _unseen_share(rows, *of_weight)
        dearness = max(_unseen_share(rows, squares, greatest) / row, 1)
        classes.append(_Class(total, total * row, total * max(unit, row), dearness))
    return classes


def _unseen_share(rows: float, squares: float, greatest: float) -> float:
    """Return the share of a total that one more row could hold, given the rows' own shares.

    A unit of the total lies, on average, in a row whose share is the sum of ``squares``. The more
    that exceeds an even share, the heavier the tail, and the more of it a sample has missed.
    """
    unevenness = max(rows * squares, 1)
    return min(squares * math.pow(unevenness, _TAIL_POWER), _BEYOND_THE_DEAREST * greatest)


def _mean_costs(model: ScoredRows, scenario: ResolvedScenario) -> tuple[Pair, Pair]:
    """Return each class's mean cost when it is decided rightly, and what a mistake adds to that."""
    totals = scenario.totals
    if not scenario.has_row_costs:
        costs = outcome_costs(model, scenario)
        return (costs["tn"][0], costs["tp"][0]), (scenario.mean_fp_cost, scenario.mean_fn_cost)
    sums, means = totals.cost_sums, []
    for label, weight in enumerate((totals.negatives, totals.positives)):
        if weight:
            means.append((sums["base"][label] / weight, sums["absolute"][label] / weight))
            continue
        # An absent class could have any of the costs that the other rows would have had in it.
        ranges = model.cost_ranges()
        assert ranges is not None
        right, wrong = ranges[("tn", "tp")[label]][0], ranges[("fp", "fn")[label]][1]
        means.append((right, max(wrong - right, 0)) if math.isfinite(wrong - right) else (0, 0))
    return (means[0][0], means[1][0]), (means[0][1], means[1][1])


def _with_more_mistakes(curve: ConfusionCurve, label: int, share: float) -> ConfusionCurve:
    """Return the curve with a share of the negatives ranked first, or of the positives last."""
    table, totals, plain = curve.table(), curve.totals, curve.without_rule()
    columns: list[Any] = [table.tp, table.fp, table.fn_cost_avoided, table.fp_cost_incurred]
    for i in (1, 3) if label == NEGATIVE else (0, 2):
        if (column := columns[i]) is None:
            continue
        if label == NEGATIVE:
            whole = totals.negatives if i == 1 else totals.cost_sums["error"][NEGATIVE]
            moved = column * (1 - share) + share * whole
            moved[0] = column[0]
        else:
            moved = column * (1 - share)
        if plain is None:  # without an alerting rule, the last point flags every row
            moved[-1] = column[-1]
        if column.dtype.kind == "i":
            moved = np.rint(moved).astype(column.dtype)
        columns[i] = np.minimum(moved, column[-1]) if i < 2 and plain is None else moved
    return ConfusionCurve.from_counts(Table(table.thresholds, *columns), totals, 1, plain)
