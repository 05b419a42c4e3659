"""A slow, obvious oracle, written from the definitions. It shares no code with the package.

Counts, costs and hulls are exact fractions.
"""

import itertools
import math
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import integrate

import costsweep as cs

SLACK = Fraction(1, 10**12)
LIMITS = ("min_precision", "max_alerts", "max_alert_rate", "min_recall", "max_fpr")


class Point(NamedTuple):
    threshold: float
    tp: Fraction
    fp: Fraction
    total_cost: Fraction


class Row(NamedTuple):
    positive: bool
    score: float
    weight: Fraction
    flagged_cost: Fraction
    ignored_cost: Fraction
    period: object = None
    share: Fraction = Fraction(1)  # that a budget serves

    @property
    def stake(self):
        extra = self.weight * (self.ignored_cost - self.flagged_cost)
        return extra if self.positive else -extra


def make_rows(y_true, y_score, scenario, sample_weight, periods):
    size = len(y_true)

    def exact(values):
        floats = np.broadcast_to(values, size).astype(float).tolist()
        return [int(value) if value.is_integer() else Fraction(value) for value in floats]

    weights = exact(1 if sample_weight is None else sample_weight)
    if scenario.prevalence is not None:
        target = Fraction(scenario.prevalence)
        share = Fraction(sum(w for w, y in zip(weights, y_true, strict=True) if y), sum(weights))
        factors = {True: target / share, False: (1 - target) / (1 - share)}
        weights = [w * factors[bool(y)] for w, y in zip(weights, y_true, strict=True)]
    tp, fp, fn, tn = (exact(getattr(scenario.costs, name, 0)) for name in ("tp", "fp", "fn", "tn"))
    return [
        Row(
            bool(y),
            float(y_score[i]),
            weights[i],
            *((tp[i], fn[i]) if y else (fp[i], tn[i])),
            None if periods is None else periods[i],
        )
        for i, y in enumerate(y_true)
        if weights[i]
    ]


def serve(rows, budget):
    def share(row):
        own = [x for x in rows if x.period == row.period]
        above = sum(x.weight for x in own if x.score > row.score)
        tied = sum(x.weight for x in own if x.score == row.score)
        left = Fraction(budget) - above
        return 0 if left <= SLACK * Fraction(budget) else min(left / tied, 1)

    return [row._replace(share=share(row)) for row in rows]


def isotonic_risks(rows):
    """Each score's risk, by the min-max formula of isotonic regression."""
    scores = sorted({row.score for row in rows})

    def mean(low, high):
        own = [row for row in rows if low <= row.score <= high]
        return Fraction(sum(x.weight for x in own if x.positive), sum(x.weight for x in own))

    means = {pair: mean(*pair) for pair in itertools.combinations_with_replacement(scores, 2)}
    return {
        score: max(min(means[low, high] for high in scores[i:]) for low in scores[: i + 1])
        for i, score in enumerate(scores)
    }


def make_points(rows):
    blocks = defaultdict(list)
    for row in rows:
        if row.share:
            blocks[row.score].append(row._replace(weight=row.weight * row.share))
    tp = fp = Fraction(0)
    cost = Fraction(sum(row.weight * row.ignored_cost for row in rows))
    points = [Point(math.inf, tp, fp, cost)]
    for score in sorted(blocks, reverse=True):
        tp += sum(row.weight for row in blocks[score] if row.positive)
        fp += sum(row.weight for row in blocks[score] if not row.positive)
        cost += sum(row.weight * (row.flagged_cost - row.ignored_cost) for row in blocks[score])
        points.append(Point(score, tp, fp, cost))
    return points


def undominated(points):
    """Where counts fall, the hull leaves out a point that repeats an earlier one or has fewer TP
    than one with no more alerts, and any before the first of least FP."""
    kept = []
    for point in sorted(points, key=lambda x: x.tp + x.fp):
        if not kept or (point.tp, point.fp) > (kept[-1].tp, kept[-1].fp):
            kept.append(point)
    return kept and kept[min(range(len(kept)), key=lambda i: kept[i].fp) :]


def upper_hull(points):
    """The steepest step from each vertex leads to the next; the farthest one among equals."""

    def steepness(a, b):
        return (b.tp - a.tp) / (b.tp - a.tp + b.fp - a.fp)

    points = undominated(points)
    hull, rest = points[:1], points[1:]
    while rest:
        step = max(reversed(range(len(rest))), key=lambda i: steepness(hull[-1], rest[i]))
        hull.append(rest[step])
        rest = rest[step + 1 :]
    return hull


def corners_of(half_planes):
    """The points where two boundaries of a·x + b·y <= c cross and all the others hold."""
    corners = set()
    for (a, b, c), (d, e, f) in itertools.combinations(half_planes, 2):
        if determinant := Fraction(a * e - b * d):
            x, y = (c * e - b * f) / determinant, (a * f - c * d) / determinant
            if all(p * x + q * y <= r for p, q, r in half_planes):
                corners.add((x, y))
    return sorted(corners)


def area_of(half_planes, xs):
    """The area by vertical slices, given every x at which the outline may bend."""
    area = 0
    for left, right in itertools.pairwise(sorted(xs)):
        x = (left + right) / 2
        if all(a * x <= c for a, b, c in half_planes if b == 0):
            top = min((c - a * x) / b for a, b, c in half_planes if b > 0)
            bottom = max((c - a * x) / b for a, b, c in half_planes if b < 0)
            area += (right - left) * max(0, top - bottom)
    return area


class Region:
    """The unit square of (FPR, TPR), cut by half-planes."""

    def __init__(self, cuts=()):
        square = [(-1, 0, 0), (1, 0, 1), (0, -1, 0), (0, 1, 1)]
        self.exact = exact = [tuple(map(Fraction, plane)) for plane in [*square, *cuts]]
        self.corners = corners_of(exact)
        self.area = area_of(exact, {x for x, _ in self.corners})
        self.planes = [tuple(map(float, plane)) for plane in exact]

    def area_within(self, a, b, c):
        """The area of the part where a·x + b·y <= c."""
        xs = {float(x) for x, _ in self.corners}
        xs |= {(c * e - b * f) / (a * e - b * d) for d, e, f in self.planes if a * e != b * d}
        return area_of([*self.planes, (a, b, c)], {x for x in xs if 0 <= x <= 1})


class Reference:
    def __init__(self, y_true, y_score, scenario, sample_weight=None, periods=None):
        self.scenario = scenario
        self.rows = make_rows(y_true, y_score, scenario, sample_weight, periods)
        self.points = self.served = make_points(self.rows)
        if scenario.per is not None:
            self.served = make_points(serve(self.rows, scenario.max_alerts))
        self.positives, self.negatives = self.points[-1].tp, self.points[-1].fp
        self.size = self.positives + self.negatives
        self.feasible = [point for point in self.served if not self.violated(point)]
        self.has_currency = isinstance(scenario.costs, cs.Costs)
        self.mean_t = self.mean(lambda t: t)

    def limits(self):
        values = {name: getattr(self.scenario, name) for name in LIMITS}
        if self.scenario.per is not None:
            weights = defaultdict(int)
            for row in self.rows:
                weights[row.period] += row.weight
            budget = Fraction(values["max_alerts"])
            values["max_alerts"] = sum(min(budget, weight) for weight in weights.values())
        return {name: Fraction(value) for name, value in values.items() if value is not None}

    def violated(self, point):
        alerts = point.tp + point.fp
        holds = {
            "min_precision": lambda x: point.tp >= x * alerts * (1 - SLACK),
            "max_alerts": lambda x: alerts <= x * (1 + SLACK),
            "max_alert_rate": lambda x: alerts <= x * self.size * (1 + SLACK),
            "min_recall": lambda x: point.tp >= x * self.positives * (1 - SLACK),
            "max_fpr": lambda x: point.fp <= x * self.negatives * (1 + SLACK),
        }
        return tuple(name for name, value in self.limits().items() if not holds[name](value))

    def region(self):
        p, n = self.positives, self.negatives
        cuts = {
            "min_precision": lambda x: (x * n, (x - 1) * p, 0),
            "max_alerts": lambda x: (n, p, x),
            "max_alert_rate": lambda x: (n, p, x * (n + p)),
            "min_recall": lambda x: (0, -1, -x),
            "max_fpr": lambda x: (1, 0, x),
        }
        return Region([cuts[name](value) for name, value in self.limits().items()])

    def stakes(self):
        """C_FP·N and C_FN·P."""
        return tuple(sum(r.stake for r in self.rows if r.positive == y) for y in (False, True))

    def mean(self, function, kinks=()):
        """E[function(t)]."""
        if self.has_currency:
            alarms, misses = self.stakes()
            return function(Fraction(alarms, alarms + misses))
        p, n = float(self.positives), float(self.negatives)
        forms = {
            "fp_to_fn": (lambda r: r * n / (r * n + p), lambda t: t * p / ((1 - t) * n)),
            "fn_to_fp": (lambda k: n / (n + k * p), lambda t: (1 - t) * n / (t * p)),
            "weight": (
                lambda w: (1 - w) * n / ((1 - w) * n + w * p),
                lambda t: (1 - t) * n / ((1 - t) * n + t * p),
            ),
            "t": (lambda t: t, lambda t: t),
        }
        (name,) = (name for name in forms if getattr(self.scenario.costs, name) is not None)
        spread, (to_t, from_t) = getattr(self.scenario.costs, name), forms[name]
        if isinstance(spread, tuple):
            (low, high), density = spread, lambda _: 1 / (high - low)
            if low == high:
                return function(to_t(low))
        else:
            (low, high), density = spread.support(), spread.pdf
        inside = {from_t(float(t)) for t in kinks if 1e-14 < t < 1 - 1e-14}
        edges = sorted({low, high, *(x for x in inside if low < x < high)})
        return sum(
            integrate.quad(
                lambda x: function(to_t(x)) * density(x),
                *piece,
                epsabs=1e-13,
                epsrel=1e-13,
                limit=200,
                full_output=True,
            )[0]
            for piece in itertools.pairwise(edges)
        )

    def rates(self, point):
        return point.fp / self.negatives, point.tp / self.positives

    def normalized_cost(self, point, t=None):
        t = Fraction(self.mean_t if t is None else t)
        fpr, tpr = self.rates(point)
        return t * fpr + (1 - t) * (1 - tpr)

    def first_least(self, loss, tolerance=SLACK):
        losses = [loss(point) for point in self.feasible]
        bound = min(losses, default=0) + tolerance
        return next((p for p, x in zip(self.feasible, losses, strict=True) if x <= bound), None)

    def best(self):
        if not self.has_currency:
            return self.first_least(self.normalized_cost)
        tolerance = SLACK * sum(abs(row.stake) for row in self.rows)
        return self.first_least(lambda point: point.total_cost, tolerance)

    def auc(self):
        steps = itertools.pairwise(self.points)
        pairs = sum((b.fp - a.fp) * (a.tp + b.tp) / 2 for a, b in steps)
        return pairs / (self.positives * self.negatives)

    def average_precision(self):
        steps = itertools.pairwise(self.points)
        terms = ((b.tp - a.tp) * b.tp / (b.tp + b.fp) for a, b in steps)
        return math.fsum(terms) / self.positives

    def least_cost(self, points):
        """The least normalized cost of any of the points, as a function of t."""
        fpr, tpr = np.array([self.rates(point) for point in points], dtype=float).T
        return lambda t: (float(t) * fpr + (1 - float(t)) * (1 - tpr)).min()

    def lesser_area(self, points, region):
        least = self.least_cost(points)
        return lambda t: region.area_within(-float(t), 1 - float(t), 1 - float(t) - least(t))

    def kinks(self, points, region):
        """More than all of them: the t at which any two vertices or corners cost the same."""
        vertices = [self.rates(point) for point in upper_hull(points)]
        pairs = [*itertools.pairwise(vertices), *itertools.product(vertices, region.corners)]
        steps = [(x2 - x1, y2 - y1) for (x1, y1), (x2, y2) in pairs]
        return {dy / (dx + dy) for dx, dy in steps if dx * dy > 0}

    def lesser_share(self, points, region):
        if not points:
            return 0
        if region.area < 1e-14:
            return math.nan
        area = self.lesser_area(points, region)
        return self.mean(lambda t: area(t) / float(region.area), self.kinks(points, region))

    def partial_voros(self):
        return self.lesser_share(self.feasible, self.region())

    def voros(self):
        return self.lesser_share(self.points, Region())

    def retuned_normalized_cost(self):
        if not self.feasible:
            return math.nan
        return self.mean(self.least_cost(self.feasible), self.kinks(self.feasible, Region()))

    def partial_auc(self):
        """The region cut to what lies under each step of the curve, in turn."""
        region = self.region()
        if region.area < 1e-14:
            return math.nan
        area = 0
        for (x1, y1), (x2, y2) in itertools.pairwise(map(self.rates, self.points)):
            if x2 > x1:
                slope = (y2 - y1) / (x2 - x1)
                planes = [*region.exact, (-1, 0, -x1), (1, 0, x2), (-slope, 1, y1 - slope * x1)]
                area += area_of(planes, {x for x, _ in corners_of(planes)})
        return area / region.area

    def by_rule(self, rule):
        if rule == "cost":
            return self.best()
        p, n = self.positives, self.negatives
        losses = {
            "accuracy": lambda point: (point.fp + p - point.tp) / (p + n),
            "youden": lambda point: point.fp / n - point.tp / p,
            "topleft": lambda point: (point.fp / n) ** 2 + (1 - point.tp / p) ** 2,
            "recall": lambda point: -point.tp / p,
        }
        return self.first_least(losses[rule])

    def measure(self, name, point):
        """A named confusion-matrix measure, in its textbook form."""
        p, n, tp, fp = map(np.float64, (self.positives, self.negatives, point.tp, point.fp))
        fn, tn = np.float64(self.positives - point.tp), np.float64(self.negatives - point.fp)
        with np.errstate(all="ignore"):
            tpr, tnr, ppv, npv = tp / p, tn / n, tp / (tp + fp), tn / (tn + fn)
            accuracy = (tp + tn) / (p + n)
            by_chance = ((tp + fp) * p + (tn + fn) * n) / (p + n) ** 2
            most_positive, most_negative, errors = max(p, tp + fp), max(n, tn + fn), max(fp, fn)
            values = {
                "accuracy": accuracy,
                "recall": tpr,
                "precision": ppv,
                "specificity": tnr,
                "npv": npv,
                "jaccard": tp / (tp + fp + fn),
                "f1": 2 * tp / (2 * tp + fp + fn),
                "informedness": tpr + tnr - 1,
                "markedness": ppv + npv - 1,
                "mcc": (tp * tn - fp * fn) / np.sqrt(p * n * (tp + fp) * (tn + fn)),
                "kappa": (accuracy - by_chance) / (1 - by_chance),
                "g_mean": np.sqrt(tpr * tnr),
                "balanced_accuracy": (tpr + tnr) / 2,
                "lift": ppv * (p + n) / p,
                "cba": (tp / most_positive + tn / most_negative) / 2,
                "iam": ((tp - errors) / most_positive + (tn - errors) / most_negative) / 2,
                "p4": 4 * tp * tn / (4 * tp * tn + (tp + tn) * (fp + fn)),
                "b_roc": (tpr + ppv) / 2,
            }
            if name in values:
                return values[name]
            alarms, misses = map(np.float64, self.stakes())
            w, q = (misses / p) / (misses / p + alarms / n), alarms / misses
            floor = sum(
                r.weight * (r.flagged_cost if r.positive else r.ignored_cost) for r in self.rows
            )
            cost, least = np.float64(point.total_cost), np.float64(floor)
            greatest = least + alarms + misses if least > -1e-12 else np.nan
            return {
                "wca": w * tpr + (1 - w) * tnr,
                "wra": 4 * q * (tpr + tnr - 1) / (1 + q) ** 2 if misses else 0,
                "acd": np.sqrt((1 - accuracy) ** 2 + (cost / greatest) ** 2),
                "c_score": cost / (p * alarms / n),
                "msu": 1 - (cost - least) / greatest,
            }[name]
