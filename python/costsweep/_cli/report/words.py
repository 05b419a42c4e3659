"""The report's sentences."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import costsweep as cs
from costsweep._decide.held_out import describe_alerts, describe_cost
from costsweep._display.limits import describe_limit
from costsweep._display.numbers import format_amount
from costsweep._display.tables import listing
from costsweep._engine import LIMITS, limits_of
from costsweep._spec.cost_range import stated_form
from costsweep._spec.costs import by_outcome

_OUTCOMES = {"fn": "a miss", "fp": "a false alarm", "tp": "a true alarm", "tn": "a true all-clear"}
_MOST_FILES_NAMED = 5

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
        "The best cost is the mean cost of a case, at the cheapest threshold within the limits."
    ),
    "auc": "AUC is the chance that a real case scores above another. It ignores costs and limits.",
    "regret": (
        "Regret is the most by which a model trails the cheapest one at any of these costs, as a "
        "share of what getting every case wrong would cost."
    ),
    "accuracy": "Weighted accuracy (WA) is accuracy with each mistake counted at its cost.",
    "precision": (
        "Precision is the share of alerts that are real, and recall the share of real cases that "
        "are found."
    ),
}
OPTIMISM = (
    "The threshold was chosen on the same cases that it is judged on, so expect it to do a little "
    "worse on new ones."
)


class Origin(NamedTuple):
    files: Sequence[str]
    label: str | None = None
    weight: str | None = None
    dropped: int = 0


def rule(model: object, point: cs.OperatingPoint | None) -> str:
    if point is None:
        return "No threshold meets all the limits. Relax one of them."
    if point.threshold == math.inf:
        return "Flag nobody: within these costs and limits, no threshold does better."
    return f"Flag a case when its score from \u201c{model}\u201d is {point.threshold!r} or more."


def outcome(point: cs.OperatingPoint | None, sweep: cs.Sweep) -> list[str]:
    if point is None:
        return []
    return [describe_alerts(point), describe_cost(point, sweep.at(math.inf), sweep.at(-math.inf))]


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


def assumptions(sweep: cs.Sweep, origin: Origin) -> list[str]:
    resolved = sweep._resolved
    scenario, files = sweep._scenario, list(origin.files)
    if len(files) > _MOST_FILES_NAMED:
        files[_MOST_FILES_NAMED:] = [f"{len(files) - _MOST_FILES_NAMED} more files"]
    limits = [
        f"at most {format_amount(value)} alerts"
        if LIMITS[name].is_count
        else describe_limit(name, value)
        for name, value in limits_of(scenario).items()
    ]
    facts = [
        _costs(scenario.costs),
        f"The limits are {listing(limits)}." if limits else "There are no limits on alerts.",
        f"The figures rest on {format_amount(resolved.size)} cases from {listing(files)}, of which "
        f"{format_amount(resolved.positives)} count as real.",
        origin.label and f"The column \u201c{origin.label}\u201d says which cases are real.",
        origin.weight
        and f"Each row counts as often as the column \u201c{origin.weight}\u201d says.",
        scenario.prevalence
        and f"The cases were reweighted so that {100 * scenario.prevalence:g}% are real.",
        origin.dropped and f"Rows left out for a missing or unreadable value: {origin.dropped:,}.",
        "Future cases resemble these, and a higher score means that a case is likelier to be real.",
    ]
    return [fact for fact in facts if isinstance(fact, str)]


def _costs(costs: cs.Costs | cs.CostRange) -> str:
    if isinstance(costs, cs.Costs):
        given = by_outcome(costs)
        clauses = [
            f"{words} costs "
            + (
                f"what the column \u201c{cost}\u201d says"
                if isinstance(cost, str)
                else f"{cost:,.10g}"
            )
            for name, words in _OUTCOMES.items()
            if (cost := given[name]) or name in ("fp", "fn")
        ]
        return f"A{listing(clauses)[1:]}."
    form, (low, high) = stated_form(costs)
    if form == "t":
        return "No costs were given, so every trade-off between misses and false alarms counts."
    one, other = ("miss", "false alarm") if form == "fn_to_fp" else ("false alarm", "miss")
    amount = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
    return f"A {one} costs {amount} times as much as a {other}."
