"""The explorer's one file: the points, the controls' start, the charts and the script."""

import base64
import math
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from costsweep._display.assumptions import describe_costs, describe_no_costs, states_no_costs
from costsweep._display.numbers import format_count
from costsweep._engine import LIMITS, TOLERANCE, ResolvedScenario, Table
from costsweep._explore import charts
from costsweep._input.columns import Floats
from costsweep._input.models import ModelName
from costsweep._measure.result import to_json_value
from costsweep._spec.cost_range import CostRange, stated_form
from costsweep._spec.costs import fixed_costs, has_array_costs
from costsweep._spec.scenario import Scenario, rule_of
from costsweep._support.imports import import_extra

_COLUMNS = ("thresholds", "tp", "fp", "fn_cost_avoided", "fp_cost_incurred")
# One inline module cannot import another, so these are joined, and their imports go.
_IMPORT = re.compile(r"^import [^;]*;$", re.MULTILINE)
_SCRIPTS = ("search.js", "words.js", "charts.js", "controls.js")
_LABELS = {
    "fn_to_fp": "Cost of a miss, in false alarms",
    "min_precision": "Least share of alerts that are real",
    "max_alert_rate": "Greatest share of {cases} flagged",
    "min_recall": "Least share of real {units} found",
    "max_fpr": "Greatest false positive rate",
    "prevalence": "Share of cases that are real",
}


class Model(NamedTuple):
    name: ModelName
    points: Table


def write_page(
    models: Sequence[Model],
    scenario: Scenario,
    resolved: ResolvedScenario,
    rank: str,
    title: str | None,
    recipes: dict[str, Any],
) -> str:
    rule, totals = rule_of(scenario), resolved.totals
    start, costs = _start(scenario, resolved)
    # A rule serves, and risks are fitted, at one prevalence.
    fixed = {"fn_to_fp": "fn_to_fp" not in start, "prevalence": bool(rule) or rank == "saving"}
    cases, units = ("rows", "episodes") if scenario.episode else ("cases", "cases")
    labels = {x: y.format(cases=cases, units=units) for x, y in _LABELS.items() if not fixed.get(x)}
    data = {
        "models": [_packed(x) for x in models],
        "positives": totals.positives,
        "negatives": totals.negatives,
        "capacity": resolved.capacity if rule else None,
        "tolerance": TOLERANCE,
        "start": start,
        "costs": costs,
        "rowCosts": totals.cost_sums if resolved.has_row_costs else None,
        "hasCurrency": resolved.has_currency,
        "hasBudget": scenario.per is not None,
        "hasEpisodes": scenario.episode is not None,
        "rank": rank,
        "recipes": recipes,
        "charts": charts.empty_charts(len(models), rank),
    }
    notes = [rule.describe(rank), *rule.caveats()[:1] * rule.is_ranked] if rule else []
    if states_no_costs(scenario):
        notes.append(describe_no_costs(start["fn_to_fp"]).replace("choice of threshold", "start"))
    elif resolved.has_row_costs and not has_array_costs(scenario.costs):
        notes.append(describe_costs(scenario.costs))
    notes += ["Each row counts as many cases as its weight."] * totals.weighted
    folder = resources.files(__package__)
    environment = import_extra("jinja2", "explore").Environment(autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False}  # Bokeh needs its keys' order
    page: str = environment.from_string(folder.joinpath("page.html").read_text("utf-8")).render(
        title=title or "What if the costs or the limits were different?",
        labels=labels,
        models=[(x.name, charts.look(i)) for i, x in enumerate(models)],
        size=f"{format_count(resolved.size)} {cases}",
        notes=notes,
        has_totals=totals.weighted or resolved.has_row_costs,
        data=data,
        library=charts.library(),
        script="\n".join(_IMPORT.sub("", folder.joinpath(x).read_text("utf-8")) for x in _SCRIPTS),
    )
    return page


def _start(scenario: Scenario, resolved: ResolvedScenario) -> tuple[dict[str, Any], Any]:
    """The controls' first values, and any costs that are the same in every row."""
    start: dict[str, Any] = {x: y for x, y in resolved.limits.items() if not LIMITS[x].is_count}
    count = resolved.limits["max_alerts"] / (resolved.totals.positives + resolved.totals.negatives)
    start["max_alert_rate"] = min(start["max_alert_rate"], count)
    start["prevalence"] = to_json_value(scenario.prevalence)
    costs: dict[str, float] | None = None
    if isinstance(scenario.costs, CostRange):
        ratio = _middle_ratio(scenario.costs, resolved.negatives / resolved.positives)
        costs = {"tp": 0, "tn": 0} | (
            {"fp": 1, "fn": ratio} if ratio < math.inf else {"fp": 0, "fn": 1}
        )
    elif fixed := fixed_costs(scenario.costs):
        costs = fixed._asdict()
    if costs and costs["fp"] > costs["tn"]:
        start["fn_to_fp"] = (costs["fn"] - costs["tp"]) / (costs["fp"] - costs["tn"])
    return start, costs


def _middle_ratio(costs: CostRange, odds: float) -> float:
    """``fn_to_fp`` at the middle of a range, in the form in which that was stated."""
    form, spread = stated_form(costs)
    x = sum(spread) / 2 if isinstance(spread, tuple) else float(spread.median())
    forms = {"fn_to_fp": (x, 1), "fp_to_fn": (1, x), "weight": (x, 1 - x), "t": (odds * (1 - x), x)}
    miss, alarm = forms[form]
    return float(f"{miss / alarm:.14g}") if alarm else math.inf


def _packed(model: Model) -> dict[str, Any]:
    columns = {x: getattr(model.points, x) for x in _COLUMNS}
    return {
        "name": "" if model.name is None else str(model.name),
        "columns": {name: _as_text(x) for name, x in columns.items() if x is not None},
    }


def _as_text(values: Floats) -> list[str]:
    """The narrowest of JavaScript's arrays that holds them exactly, and its bytes."""
    with np.errstate(all="ignore"):
        for kind, code in (("Uint32", "<u4"), ("Float32", "<f4"), ("Float64", "<f8")):
            if np.array_equal(narrow := values.astype(code), values):
                return [kind, base64.b64encode(narrow.tobytes()).decode()]
    raise AssertionError("the kernel's points have no NaN")
