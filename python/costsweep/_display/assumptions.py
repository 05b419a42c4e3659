"""What a figure rests on that the user did not state, or may have forgotten."""

import math

from costsweep._display.numbers import format_amount, format_percent
from costsweep._display.tables import listing
from costsweep._spec.cost_range import CostRange, stated_form
from costsweep._spec.costs import Costs, by_outcome
from costsweep._spec.prevalence import Prevalence, ends_of, middle_of
from costsweep._spec.scenario import Scenario, as_scenario

_OUTCOMES = {"fn": "a miss", "fp": "a false alarm", "tp": "a true alarm", "tn": "a true all-clear"}


def states_no_costs(scenario: Scenario) -> bool:
    return scenario.costs == as_scenario(None).costs


def describe_no_costs(odds: float, *, chosen: bool = True) -> str:
    """``odds`` is N / P of the rows that the threshold is ``chosen`` on, or else judged on."""
    what = "choice of threshold" if chosen else "cost"
    return (
        f"No costs were stated, so the {what} assumes that a miss costs "
        f"{format_amount(odds)} times as much as a false alarm, which is the number of other "
        "cases for each real one."
    )


def describe_prevalence(prevalence: Prevalence) -> str:
    middle, ends = format_percent(middle_of(prevalence)), ends_of(prevalence)
    return f"{middle} (the middle of {describe_range(ends)})" if ends else middle


def describe_range(ends: tuple[float, float]) -> str:
    return " to ".join(map(format_percent, ends))


def describe_reweighting(observed: float, prevalence: Prevalence) -> str:
    return (
        f"The rows, of which {format_percent(observed)} are real cases, were reweighted to the "
        f"stated {describe_prevalence(prevalence)}."
    )


def describe_costs(costs: Costs | CostRange, odds: float = math.nan) -> str:
    """``odds`` is the N / P at which a range over t becomes cost ratios."""
    if isinstance(costs, Costs):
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
    form, spread = stated_form(costs)
    if not states_no_costs(Scenario(costs)) and (
        form in ("t", "weight") or not isinstance(spread, tuple)
    ):
        text = f"The costs are uncertain, and follow {costs!r}."
        if form == "t" and odds > 0:
            ends = reversed(spread if isinstance(spread, tuple) else spread.support())
            low, high = (format_amount(odds * (1 - t) / t if t else math.inf) for t in ends)
            text += f" On these rows, a miss then costs {low} to {high} false alarms."
        return text
    low, high = spread
    if form == "t":
        return "No costs were stated, so averages count every ratio of the two mistakes' costs."
    one, other = ("miss", "false alarm") if form == "fn_to_fp" else ("false alarm", "miss")
    amount = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
    return f"A {one} costs {amount} times as much as a {other}."
