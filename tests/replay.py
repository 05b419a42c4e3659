"""The alerting rules, replayed row by row at one threshold. It shares no code with the package."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import costsweep as cs
from reference import LIMITS, Point, Reference


class Stream(NamedTuple):
    y_true: np.ndarray
    y_score: np.ndarray
    scenario: cs.Scenario
    columns: dict
    weights: np.ndarray | None = None

    def call(self, function, **options):
        return function(*self[:3], sample_weight=self.weights, cost_data=self.columns, **options)

    def judge(self, threshold, **options):
        options |= {"sample_weight": self.weights, "cost_data": self.columns}
        return cs.Policy.at(threshold, self.scenario).evaluate(*self[:2], **options)

    def take(self, rows):
        columns = {name: x[rows] for name, x in self.columns.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Stream(self.y_true[rows], self.y_score[rows], self.scenario, columns, weights)

    def value(self, stated, row):
        return self.columns[stated][row].item() if isinstance(stated, str) else stated

    def weight(self, row):
        return 1 if self.weights is None else Fraction(self.weights[row])

    def period(self, row):
        per, time = self.scenario.per, self.value(self.scenario.time, row)
        parts = per if isinstance(per, tuple) else () if per is None else (per,)
        return tuple(self.value(x, row) if isinstance(x, str) else time // x for x in parts)

    def episode(self, row):
        named = self.scenario.episode
        period = () if self.scenario.carry_over else self.period(row)
        return period, row if named is None else self.value(named, row)

    def in_order(self):
        return sorted(range(len(self.y_true)), key=lambda i: self.value(self.scenario.time, i))

    def alerts(self, threshold):
        """The rows, in order of time."""
        scenario, rows = self.scenario, self.in_order()
        is_ranked = scenario.per is not None and scenario.queue == "ranked"
        queue = [i for i in rows if float(self.y_score[i]) >= threshold]
        if is_ranked:
            queue.sort(key=lambda i: -self.y_score[i])
        fired, used, served = {}, Counter(), set()
        snooze = math.inf if is_ranked else scenario.snooze or 0
        for i in queue:
            time, episode, period = self.value(scenario.time, i), self.episode(i), self.period(i)
            episode = episode, period if is_ranked else None
            if episode in fired and not time - fired[episode] >= snooze:
                continue
            if scenario.per is None or used[period] < self.value(scenario.max_alerts, i):
                fired[episode] = time
                used[period] += 1
                served.add(i)
        return [i for i in rows if i in served]

    def first_positives(self, rows):
        """By episode."""
        return {self.episode(i): i for i in reversed(rows) if self.y_true[i]}

    def cost(self, outcome, rows):
        stated = getattr(self.scenario.costs, outcome, 0)
        return sum(self.weight(i) * Fraction(self.value(stated, i)) for i in rows)

    def point(self, threshold):
        alerts = self.alerts(threshold)
        catches = self.first_positives(alerts).values()
        others = [i for i in alerts if i not in catches]
        at_stake = self.cost("fn", self.first_positives(self.in_order()).values())
        cost = at_stake - self.cost("fn", catches) + self.cost("tp", catches)
        tp, fp = (Fraction(sum(map(self.weight, x))) for x in (catches, others))
        return Point(threshold, tp, fp, cost + self.cost("fp", others))

    def thresholds(self):
        return [math.inf, *sorted(set(self.y_score.tolist()), reverse=True)]

    def lead_times(self, threshold):
        last = defaultdict(int) | self.first_positives(self.in_order()[::-1])
        time = self.columns[self.scenario.time]
        catches = self.first_positives(self.alerts(threshold))
        return sorted(time[last[episode]] - time[i] for episode, i in catches.items())


class StreamReference(Reference):
    """The oracle on the replay's points. Only an episode's first positive row is a positive."""

    def __init__(self, stream):
        scenario, size = stream.scenario, len(stream.y_true)
        counted = np.zeros(size, bool)
        counted[list(stream.first_positives(stream.in_order()).values())] = True
        costs = scenario.costs
        if isinstance(costs, cs.Costs):
            named = {x: getattr(costs, x) for x in ("tp", "fp", "fn")}
            costs = cs.Costs(**{x: stream.columns.get(name, name) for x, name in named.items()})
        limits = {x: getattr(scenario, x) for x in LIMITS}
        served = list(map(stream.point, stream.thresholds()))
        most = max(x.tp + x.fp for x in served)
        if scenario.per is None and scenario.max_alerts is not None:
            most = min(most, scenario.max_alerts)
        plain = cs.Scenario(costs, **limits | {"max_alerts": float(most)})
        super().__init__(counted, stream.y_score, plain, stream.weights)
        self.served = served
        self.feasible = [point for point in self.served if not self.violated(point)]
