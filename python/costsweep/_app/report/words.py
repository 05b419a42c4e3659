"""The report's sentences and tables."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app.report.sample import Origin, Sample
from costsweep._core.engine import LIMITS, as_groups, limits_of
from costsweep._core.formatting import (
    Block,
    Grid,
    describe_costs,
    describe_limits,
    describe_no_costs,
    describe_prevalence,
    describe_range,
    format_amount,
    format_count,
    format_percent,
    format_share,
    format_threshold,
    format_value,
    listing,
    states_no_costs,
)
from costsweep._core.input.columns import Array
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.scenario import Prevalence, ends_of, rule_of
from costsweep._toolkit.plots import style
from costsweep._toolkit.policies import held_out as explain
from costsweep._toolkit.policies.held_out import describe_alerts, describe_cost

METRIC_NAMES = {name: style.in_words(name) for name in METRICS}  # as the pictures have them
_PHRASES = {
    **METRIC_NAMES,
    **{name: f"the limit on {limit.measure.replace('_', ' ')}" for name, limit in LIMITS.items()},
    "max_alerts": "the limit on the number of alerts",
    "max_fpr": "the limit on false alarms",
    "limit_confidence=": "a confidence of ",
    "limit_confidence": "the confidence in the limits",
    "alert_rate": "the share of cases flagged",
    "normalized_cost": "the cost",
    "sample_weight": "the weights",
    "operating_point": "the Python library",
    "y_true": "the label column",
    "a CostRange": "a range of costs",
}
# Quoted text is a model's or a group's name, which stays as its owner wrote it.
_NAMES = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|"""
    + "|".join(name if name.endswith("=") else rf"{name}\b" for name in _PHRASES)
    + ")"
)

MEANINGS = {
    "partial_voros": (
        "Partial VOROS is the share of all outcomes within the limits that cost more than the "
        "model does. 1 is perfect."
    ),
    "voros": (
        "VOROS is the share of all outcomes that cost more than the model does, whatever the "
        "limits. 1 is perfect."
    ),
    "best_cost": (
        "The least cost is the mean cost of a case, at the cheapest threshold within the limits."
    ),
    "auc": "AUC is the chance that a real case scores above another. It ignores costs and limits.",
    "regret": (
        "Regret is the most by which a model trails the cheapest one at any of these costs, as a "
        "share of what getting every case wrong would cost."
    ),
    "brier": (
        "The Brier score is the mean squared error of the scores as probabilities. Miscalibration "
        "is the part of it that correcting them would remove."
    ),
    "accuracy": "Weighted accuracy (WA) is accuracy with each mistake counted at its cost.",
    "precision": (
        "Precision is the share of alerts that are real, and recall the share of real cases that "
        "are found."
    ),
    "episodes": (
        "A case is one row. Precision is the share of alerts that catch an episode, and recall the "
        "share of real episodes that are caught."
    ),
}
OPTIMISM = (
    "The threshold was chosen on the same cases that it is judged on, so expect it to do a little "
    "worse on new ones."
)
SAME_THRESHOLD = "Every group has the same threshold."
UNTESTED = f"This has not been tested. {OPTIMISM}"


def in_words(warning: str) -> str:
    """The library's message, for someone who knows none of its keywords."""
    text = _NAMES.sub(lambda found: _PHRASES.get(found[0], found[0]), warning)
    return text[:1].upper() + text[1:]


def recommendation(
    model: object,
    point: cs.OperatingPoint | None,
    next_lower: float,
    rank: str = "score",
    confidence: float | None = None,
) -> str:
    if point is None:
        return "No threshold meets all the limits. Relax one of them."
    if point.cost is None and math.isnan(point.normalized_cost):
        return "No threshold can be recommended, because the cases are all of one class."
    if point.threshold == math.inf and confidence:
        sure = f"keeps the limits with {format_percent(confidence)} confidence"
        return f"Flag nobody: on these cases, no threshold that does better {sure}."
    if point.threshold == math.inf:
        return "Flag nobody: within these costs and limits, no threshold does better."
    return f"Flag {_whom(model, point.threshold, next_lower, rank)}"


def failure(policy: cs.Policy, next_lower: float, origin: Origin) -> str:
    whom = _whom(policy.model, policy.threshold, next_lower, policy.rank)
    return f"The policy, which was chosen on {origin}, was to flag {whom}"


def outcome(point: cs.OperatingPoint | None, sample: Sample) -> list[str]:
    if point is None:
        return [f"That is on {sample}."]
    sweep, resolved = sample.sweep, sample.sweep._resolved
    assumes = states_no_costs(sweep._scenario) and resolved.has_both_classes
    rule, found = rule_of(sweep._scenario), sample.by_episode and sample.by_episode(point.threshold)
    return [
        *([describe_no_costs(resolved.negatives / resolved.positives)] if assumes else []),
        f"These figures are from {sample}.",
        *(explain.describe_counts(found) if found else [describe_alerts(point)]),
        describe_cost(point, sweep.at(math.inf), sweep.at(-math.inf), rule),
        *([rule.describe_budget(sample.rank)] if rule and rule.per else []),
    ]


def held_out(result: cs.HeldOut, source: str) -> list[str]:
    """The library's account without its rule. Assumed costs, being of other rows, come first."""
    sentences = explain.sentences(result)[1:]
    start = int(result._context.assumed_odds is not None)
    return [*sentences[:start], source, *sentences[start:]]


def calibration(found: cs.Calibration) -> str:
    ratio = found.observed_to_expected
    text = (
        f"Read as probabilities, the scores expect 100 real cases for every "
        f"{format_amount(100 * ratio)} that there are."
    )
    if found.excess_cost is None:
        return text
    excess, cases = found.excess_cost, f"per {explain.CASES:,} cases"
    change = (
        f"{format_amount(abs(excess) * explain.CASES)} {'more' if excess > 0 else 'less'} "
        f"{cases} than"
    )
    return (
        f"{text} Flagging wherever that probability makes it worthwhile, with no limits, would "
        f"cost "
        f"{change if excess else 'the same as'} it would with the scores corrected to fit these "
        f"cases. "
        "A threshold that is chosen from outcomes does not need the scores to be probabilities."
    )


def rivals(policy: cs.Policy, limit_confidence: float | None) -> str:
    chosen = f"\u201c{policy.model}\u201d was chosen."
    if limit_confidence is None:
        return chosen
    return (
        f"{chosen} The choice left a margin within the limits. These tables leave none, so their "
        "thresholds and their order may differ from it."
    )


def groups(model: object, threshold: float | None, prevalence: Prevalence | None) -> str:
    shared = "" if threshold is None else " at the recommended threshold, and then"
    reweighted = " and it were reweighted to the stated share of real cases" * bool(prevalence)
    return (
        f"How \u201c{model}\u201d does in each group,{shared} at the threshold that would be best "
        f"for that group alone, if any limits applied within it{reweighted}."
    )


def certainty(result: cs.Comparison) -> list[str]:
    """How the winner stands against the baseline or, if it is the baseline, against the rest."""
    winner, baseline = result.model[0], result.model.index(result.baseline)
    sure = (result.difference_low > 0) | (result.difference_high < 0)
    if len(result.model) < 2 or result.best[0] is None or math.isnan(result.difference_low[0]):
        return []
    rivals = (
        {result.baseline: sure[0]}
        if baseline
        else dict(zip(result.model[1:], sure[1:], strict=True))
    )
    beaten, close = (
        [f"\u201c{x}\u201d" for x in rivals if rivals[x] == side] for side in (True, False)
    )
    sentences = [f"\u201c{winner}\u201d is the best of {len(result.model)} models."]
    if beaten:
        sentences.append(f"Its lead over {listing(beaten)} is unlikely to be chance.")
    if close:
        sentences.append(f"Its lead over {listing(close)} could be chance.")
    return [" ".join(sentences)]


def assumptions(
    sample: Sample, test: Sample | None = None, limit_confidence: float | None = None
) -> list[str]:
    scenario, origin = sample.sweep._scenario, sample.origin
    limits = describe_limits(limits_of(scenario))
    rule, ends = rule_of(scenario), ends_of(scenario.prevalence)
    throughout = f", while real cases are {describe_range(ends)} of all" if ends else ""
    facts = [
        describe_costs(scenario.costs),
        *([rule.describe(sample.rank), *rule.caveats()] if rule else ()),
        f"The limits are {limits}{throughout}."
        if limits
        else f"There are no{' other' * bool(rule and rule.per)} limits on alerts.",
        sample.rank == "saving"
        and "A case's expected saving is its risk times what a miss would cost, less its chance of "
        "being harmless times what a false alarm would. The risks are fitted where the threshold "
        "was chosen.",
        limit_confidence
        and "The threshold leaves a margin, so that the limits hold on new cases with "
        f"{format_percent(limit_confidence)} confidence. That does not allow for drift.",
        f"The {'threshold was chosen' if test else 'figures rest'} on {_described(sample)}",
        test and f"It was tested on {_described(test)}",
        test
        and "max_alerts" in limits_of(scenario)
        and "In the test, the limit on the number of alerts applied as the same share of cases.",
        origin.label
        and f"The column \u201c{origin.label}\u201d"
        + f" of {origin.label_file}" * (origin.label_file is not None)
        + " says which cases are real.",
        origin.weight
        and f"Each row counts as often as the column \u201c{origin.weight}\u201d says.",
        "Future cases resemble these, and a higher score means that a case is likelier to be real.",
    ]
    return [fact for fact in facts if isinstance(fact, str)]


def _whom(model: object, threshold: float, next_lower: float, rank: str) -> str:
    """It ends a sentence."""
    if threshold == math.inf:
        return "nobody."
    shown = format_threshold(threshold, next_lower)
    noun, note = ("expected saving", f" {explain.IN_MONEY}") if rank == "saving" else ("score", "")
    return f"a case when its {noun} from \u201c{model}\u201d is {shown} or more.{note}"


def _described(sample: Sample) -> str:
    origin, prevalence = sample.origin, sample.sweep._scenario.prevalence
    totals = sample.sweep._whole_totals or sample.sweep._totals
    real = format_percent(totals.positives / (totals.positives + totals.negatives), digits=3)
    text = f"{origin.weighed(None)}, where {real} of cases are real."
    if prevalence is not None:
        text += f" Those rows were reweighted so that {describe_prevalence(prevalence)} are."
    if origin.dropped:
        text += f" Rows left out for a missing or unreadable value: {origin.dropped:,}."
    return text


def counts(sample: Sample, threshold: float) -> Grid:
    if sample.by_episode and (episodes := (outcome := sample.by_episode(threshold))._episodes):
        return Grid(("", "Count"), list(episodes.counts(outcome.point).items()))
    point = sample.observed(threshold)
    rows = {
        "Real cases": (point.tp, point.fn),
        "Other cases": (point.fp, point.tn),
        "All": (point.tp + point.fp, point.fn + point.tn),
    }
    cells = [[name, *map(format_count, (*pair, sum(pair)))] for name, pair in rows.items()]
    return Grid(("", "Flagged", "Not flagged", "All"), cells)


def measures(points: Mapping[str, cs.OperatingPoint]) -> Grid:
    """A column for each point, under its name."""
    columns = [_measures(point) for point in points.values()]
    return Grid(("Measure", *points), [[name, *(x[name] for x in columns)] for name in columns[0]])


def areas(result: cs.Evaluation) -> Grid:
    rows = {"Partial VOROS": result.partial_voros, "AUC": result.auc}
    return Grid(("Over all thresholds", "Value"), [[x, format_value(rows[x])] for x in rows])


def calibration_table(found: cs.Calibration) -> Grid:
    rows = {"Brier score": found.brier, "Miscalibration": found.miscalibration}
    return Grid(("Measure", "Value"), [[name, format_value(x)] for name, x in rows.items()])


def models(result: cs.Comparison) -> list[Block]:
    """The library's tables and sentences for all the rows, with the metric's name in words."""
    return _in_words(dataclasses.replace(result, _groups=())._blocks())


def models_by_group(result: cs.Comparison) -> list[Block]:
    return _in_words(result._blocks())[len(models(result)) :]


def groups_table(result: cs.Comparison, by: Array, shared: dict[Any, cs.HeldOut]) -> Grid:
    """How the best model does in each group, at the ``shared`` threshold and at the group's own."""
    model, best, parts = result.model[0], result.best[0], result.groups
    by_episode = any(x.episodes for x in shared.values())
    header = ["Group", "Rows", "Real episodes" if by_episode else "Real cases"]
    header += [] if best is None else ["Flagged", "Recall"]
    rows = []
    names, of_row = as_groups(by, "by")
    for group, size in zip(names, np.bincount(of_row).tolist(), strict=True):
        cells = [str(group), f"{size:,}", "0", "-", "-"]
        if group in shared:
            point = shared[group].point
            cells[2:] = (
                format_count(point.tp + point.fn),
                *map(format_share, (point.alert_rate, point.recall)),
            )
        rows.append([*cells[: len(header)], *_own_threshold(parts[group], model)])
    return Grid([*header, "Own threshold", "Recall at that"], rows)


def _in_words(blocks: list[Block]) -> list[Block]:
    def renamed(grid: Grid) -> Grid:
        return grid._replace(header=[METRIC_NAMES.get(name, name) for name in grid.header])

    return [renamed(x) if isinstance(x, Grid) else x for x in blocks]


def _own_threshold(part: cs.Comparison, model: Any) -> tuple[str, str]:
    point = part.best[place := part.model.index(model)]
    if point is None:
        return "-", "-"
    shown = format_threshold(point.threshold, part._next_lower[place])
    return "flag nobody" if point.threshold == math.inf else shown, format_share(point.recall)


def _measures(point: cs.OperatingPoint) -> dict[str, str]:
    rows = {
        "Cases flagged": format_share(point.alert_rate),
        "Precision": format_share(point.precision),
        "Recall": format_share(point.recall),
        "Weighted accuracy": format_value(point.weighted_accuracy),
    }
    if point.cost is not None:
        rows["Cost of a case"] = format_value(point.cost, money=True)
        rows["Cost of all the cases"] = format_value(point.total_cost, money=True)
        rows["Saved against flagging nobody"] = format_value(point.total_saving, money=True)
    return rows
