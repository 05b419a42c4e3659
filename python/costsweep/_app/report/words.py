"""The report's sentences and tables."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app.report.sample import Origin, Sample, stated_limits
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
    short_listing,
    states_no_costs,
)
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._toolkit import presentation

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
    "auc": (
        "AUC is the chance that a positive scores above a negative. It ignores costs and limits."
    ),
    "regret": (
        "Regret is the most by which a model trails the cheapest one at any of these costs, as a "
        "share of what getting everything wrong would cost."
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
        "Precision is the share of alerts that catch an episode, and recall the "
        "share of real episodes that are caught."
    ),
}
OPTIMISM = (
    "The threshold was chosen on the same cases that it is judged on, so expect it to do a little "
    "worse on new ones."
)
SAME_THRESHOLD = "Every group has the same threshold."


def optimism(forecast: cs.Forecast | None) -> str:
    """Say how far the figures on the cases that chose the threshold can be trusted."""
    if forecast is None:
        return NOUNS.fill(OPTIMISM)
    return (
        "Only the forecast allows for the threshold having been chosen on these same "
        f"{NOUNS.cases}. It does not allow for drift."
    )


def recommendation(
    model: object,
    point: cs.OperatingPoint | None,
    next_lower: float,
    rank: str = "score",
    confidence: float | None = None,
) -> str:
    """Say whom to flag, or why no threshold can be recommended."""
    if point is None:
        return "No threshold meets all the limits. Relax one of them."
    if point.cost is None and math.isnan(point.normalized_cost):
        return f"No threshold can be recommended, because the {NOUNS.cases} are all of one class."
    if point.threshold == math.inf and confidence:
        sure = f"keeps the limits with {format_percent(confidence)} confidence"
        return f"Flag nobody: on these {NOUNS.cases}, no threshold that does better {sure}."
    if point.threshold == math.inf:
        return "Flag nobody: within these costs and limits, no threshold does better."
    return f"Flag {_whom(model, point.threshold, next_lower, rank)}"


def failure(policy: cs.Policy, next_lower: float, origin: Origin) -> str:
    """Say what a policy that failed its test would have flagged."""
    whom = _whom(policy.model, policy.threshold, next_lower, policy.rank)
    return f"The policy, which was chosen on {origin}, was to flag {whom}"


def assumed_costs(sample: Sample) -> list[str]:
    """Say what stood in for the costs, if none were stated."""
    nobody = sample.sweep.at(math.inf)
    is_assumed = states_no_costs(sample.scenario) and nobody.fn and nobody.tn
    return [describe_no_costs(nobody.tn / nobody.fn)] if is_assumed else []


def without_a_model(sample: Sample) -> list[str]:
    """Say what the two policies that need no threshold would cost."""
    costs = [
        format_share(x.normalized_cost)
        if x.total_cost is None
        else format_amount(x.total_cost / (sample.days or 1))
        for x in (sample.sweep.at(math.inf), sample.sweep.at(-math.inf))
        if x.total_cost is not None or not math.isnan(x.normalized_cost)
    ]
    has_rule = sample.scenario.per is not None or sample.scenario.episode is not None
    everybody = "alerting whenever the rule allows" if has_rule else "flagging everybody"
    unit = " a day" * bool(sample.days and isinstance(sample.scenario.costs, cs.Costs))
    if len(costs) < 2:
        return []
    return [f"Flagging nobody would cost {costs[0]}{unit}, and {everybody} {costs[1]}."]


def on_figures(rows: str, forecast: cs.Forecast | None, *, has_intervals: bool) -> str:
    """Say where the main figures come from, and what their forecast allows for."""
    parts = [f"The figures are from {rows}."]
    if forecast is not None:
        models = f"among {forecast.models:,} models and " * (forecast.models > 1)
        parts.append(
            f"The forecast is for new {NOUNS.cases} like those that chose the threshold, and "
            f"allows for the choice {models}of threshold."
        )
    return " ".join(parts + ["Brackets hold 95% intervals."] * (has_intervals or bool(forecast)))


def calibration(result: cs.Calibration) -> str:
    """Say how well the scores serve as probabilities, and what taking them so would cost."""
    ratio = result.observed_to_expected
    text = (
        f"Read as probabilities, the scores expect 100 {NOUNS.real_cases} for every "
        f"{format_amount(100 * ratio)} that there are."
    )
    if result.excess_cost is None:
        return text
    excess, cases = result.excess_cost, f"per {presentation.CASES:,} {NOUNS.cases}"
    change = (
        f"{format_amount(abs(excess) * presentation.CASES)} {'more' if excess > 0 else 'less'} "
        f"{cases} than"
    )
    return (
        f"{text} Flagging wherever that probability makes it worthwhile, with no limits, would "
        f"cost {change if excess else 'the same as'} it would with the scores corrected to fit "
        f"these {NOUNS.cases}. "
        "A threshold that is chosen from outcomes does not need the scores to be probabilities."
    )


def rivals(policy: cs.Policy, limit_confidence: float | None) -> str:
    """Introduce the table of the models that a policy was chosen among."""
    chosen = f"\u201c{policy.model}\u201d was chosen."
    if limit_confidence is None:
        return chosen
    return (
        f"{chosen} The choice left a margin within the limits. These tables leave none, so their "
        "thresholds and their order may differ from it."
    )


def groups(model: object, threshold: float | None, prevalence: object) -> str:
    """Introduce the table of groups."""
    shared = "" if threshold is None else " at the recommended threshold, and then"
    reweighted = f" and it were reweighted to the stated share of {NOUNS.real_cases}" * bool(
        prevalence
    )
    return (
        f"How \u201c{model}\u201d does in each group,{shared} at the threshold that would be best "
        f"for that group alone, if any limits applied within it{reweighted}."
    )


def certainty(result: cs.Comparison) -> list[str]:
    """Say how surely the winner beats the baseline or, if it is the baseline, the rest."""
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
        sentences.append(f"Its lead over {short_listing(beaten)} is unlikely to be chance.")
    if close:
        sentences.append(f"Its lead over {short_listing(close)} could be chance.")
    return [" ".join(sentences)]


def assumptions(
    sample: Sample, test: Sample | None = None, limit_confidence: float | None = None
) -> list[str]:
    """List what the figures rest on, for the end of a page."""
    scenario, origin = sample.scenario, sample.origin
    limits, throughout = describe_limits(stated_limits(scenario)), ""
    if isinstance(scenario.prevalence, tuple):
        throughout = f", while {NOUNS.real_cases} are {describe_range(scenario.prevalence)} of all"
    facts = [
        describe_costs(scenario.costs),
        *presentation.describe_alert_rule(scenario, sample.rank),
        f"The limits are {limits}{throughout}."
        if limits
        else f"There are no{' other' * bool(scenario.per)} limits on alerts.",
        sample.rank == "saving"
        and (
            f"{capitalized(NOUNS.a_case)}'s expected saving is its risk times what a miss would "
            "cost, less its chance of being harmless times what a false alarm would. The risks "
            "are fitted where the threshold was chosen."
        ),
        limit_confidence
        and f"The threshold leaves a margin, so that the limits hold on new {NOUNS.cases} with "
        f"{format_percent(limit_confidence)} confidence. That does not allow for drift.",
        f"The {'threshold was chosen' if test else 'figures rest'} on {_describe_rows(sample)}",
        test and f"It was tested on {_describe_rows(test)}",
        test
        and "max_alerts" in stated_limits(scenario)
        and (
            "In the test, the limit on the number of alerts applied as the same share of "
            f"{NOUNS.cases}."
        ),
        origin.label
        and f"The column \u201c{origin.label}\u201d"
        + f" of {origin.label_file}" * (origin.label_file is not None)
        + f" says which {NOUNS.cases} are {NOUNS.real}.",
        origin.weight
        and f"Each row counts as often as the column \u201c{origin.weight}\u201d says.",
        f"Future {NOUNS.cases} resemble these, and a higher score means that {NOUNS.a_case} is "
        f"likelier to be {NOUNS.real}.",
    ]
    return [fact for fact in facts if isinstance(fact, str)]


def _whom(model: object, threshold: float, next_lower: float, rank: str) -> str:
    """Describe which cases are flagged, as the end of a sentence."""
    if threshold == math.inf:
        return "nobody."
    shown = format_threshold(threshold, next_lower)
    noun, note = (
        ("expected saving", f" {presentation.IN_MONEY}") if rank == "saving" else ("score", "")
    )
    return f"{NOUNS.a_case} when its {noun} from \u201c{model}\u201d is {shown} or more.{note}"


def _describe_rows(sample: Sample) -> str:
    origin, prevalence = sample.origin, sample.scenario.prevalence
    nobody = sample.sweep.under(None).at(math.inf)
    real = format_percent(nobody.fn / (nobody.fn + nobody.tn), digits=3)
    text = f"{origin.weighed(None)}, where {real} of {NOUNS.cases} are {NOUNS.real}."
    if prevalence is not None:
        text += f" Those rows were reweighted so that {describe_prevalence(prevalence)} are."
    if origin.dropped:
        text += f" Rows left out for a missing or unreadable value: {origin.dropped:,}."
    return text


def counts_table(sample: Sample, threshold: float) -> Grid:
    """Tabulate the flagged and the real cases, or the episodes if there are any."""
    if sample.by_episode and (table := presentation.episode_table(sample.by_episode(threshold))):
        return table
    point = sample.observed(threshold)
    rows = {
        capitalized(NOUNS.real_cases): (point.tp, point.fn),
        f"Other {NOUNS.cases}": (point.fp, point.tn),
        "All": (point.tp + point.fp, point.fn + point.tn),
    }
    cells = [[name, *map(format_count, (*pair, sum(pair)))] for name, pair in rows.items()]
    return Grid(("", "Flagged", "Not flagged", "All"), cells)


def measures_table(points: Mapping[str, cs.OperatingPoint], *, by_episode: bool) -> Grid:
    """Tabulate the measures, with a column for each point under its name.

    Weighted accuracy counts every quiet row of an episode as right, so with episodes it misleads.
    """
    columns = [_measures(point) for point in points.values()]
    if by_episode:
        del columns[0]["Weighted accuracy"]
    return Grid(("Measure", *points), [[name, *(x[name] for x in columns)] for name in columns[0]])


def areas_table(result: cs.Evaluation, *, by_episode: bool) -> Grid:
    """Tabulate the measures that are taken over all thresholds. The AUC knows no episodes."""
    rows = {"Partial VOROS": result.partial_voros} | ({} if by_episode else {"AUC": result.auc})
    return Grid(("Over all thresholds", "Value"), [[x, format_value(rows[x])] for x in rows])


def calibration_table(result: cs.Calibration) -> Grid:
    """Tabulate the Brier score and its miscalibration."""
    rows = {"Brier score": result.brier, "Miscalibration": result.miscalibration}
    return Grid(("Measure", "Value"), [[name, format_value(x)] for name, x in rows.items()])


def models_tables(
    result: cs.Comparison, written_above: tuple[Any, float, float] | None = None
) -> list[Block]:
    """Return the library's tables and sentences for all the rows, with metrics named in words."""
    return _in_words(presentation.comparison_blocks(result, written_above))


def models_by_group_tables(result: cs.Comparison) -> list[Block]:
    """Return the library's tables and sentences for each group, with metrics named in words."""
    return _in_words(presentation.comparison_group_blocks(result))


def groups_table(result: cs.Comparison, by: Any, shared: dict[Any, cs.HeldOut]) -> Grid:
    """Tabulate the best model in each group, at the ``shared`` threshold and the group's own."""
    model, best, parts = result.model[0], result.best[0], result.groups
    by_episode = any(x.episodes for x in shared.values())
    header = [
        "Group",
        *(
            (capitalized(NOUNS.episodes), capitalized(NOUNS.real_episodes))
            if by_episode
            else ("Rows", capitalized(NOUNS.real_cases))
        ),
    ]
    header += [] if best is None else ["Flagged", "Recall"]
    rows = []
    counts = np.bincount(by.indices.to_numpy(), minlength=len(by.dictionary)).tolist()
    sizes = dict(zip(by.dictionary.to_pylist(), counts, strict=True))
    for group in parts:
        cells = [str(group), "0" if by_episode else f"{sizes[group]:,}", "0", "-", "-"]
        if outcome := shared.get(group):
            point = outcome.point
            cells[1:] = (
                format_count(outcome.episodes or sizes[group]),
                format_count(point.tp + point.fn),
                format_share(point.alert_rate),
                presentation.share_with_interval(point.recall, outcome.recall_interval),
            )
        rows.append([*cells[: len(header)], *_own_threshold(parts[group], model)])
    return Grid([*header, "Own threshold", "Recall at that"], rows)


def _in_words(blocks: list[Block]) -> list[Block]:
    def renamed(grid: Grid) -> Grid:
        return grid._replace(
            header=[presentation.METRIC_WORDS.get(name, name) for name in grid.header]
        )

    return [renamed(x) if isinstance(x, Grid) else x for x in blocks]


def _own_threshold(part: cs.Comparison, model: Any) -> tuple[str, str]:
    point = part.best[part.model.index(model)]
    if point is None:
        return "-", "-"
    shown = presentation.written_threshold(part, model)
    return "flag nobody" if point.threshold == math.inf else shown, format_share(point.recall)


def _measures(point: cs.OperatingPoint) -> dict[str, str]:
    rows = {
        f"{capitalized(NOUNS.cases)} flagged": format_share(point.alert_rate),
        "Precision": format_share(point.precision),
        "Recall": format_share(point.recall),
        "Weighted accuracy": format_value(point.weighted_accuracy),
    }
    if point.cost is not None:
        rows[f"Cost of {NOUNS.a_case}"] = format_value(point.cost, money=True)
        rows[f"Cost of all the {NOUNS.cases}"] = format_value(point.total_cost, money=True)
        rows["Saved against flagging nobody"] = format_value(point.total_saving, money=True)
    return rows
