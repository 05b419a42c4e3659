"""The explorer's one file: its points, its controls, its charts and its script."""

import base64
import datetime as dt
import math
import re
import shlex
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import LIMITS, TOLERANCE, ResolvedScenario, Table
from costsweep._core.formatting import (
    describe_costs,
    describe_no_costs,
    format_count,
    states_no_costs,
)
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Floats, as_python_scalar
from costsweep._core.input.models import ModelName
from costsweep._core.measures.result import to_json_value
from costsweep._core.nouns import NOUNS
from costsweep._core.spec.alert_rule import RULE_KEYWORDS
from costsweep._core.spec.cost_range import CostRange, stated_form
from costsweep._core.spec.costs import Costs, by_outcome, fixed_costs, has_array_costs
from costsweep._core.spec.scenario import Scenario, columns_of, rule_of
from costsweep._toolkit.forecast.result import Forecast, describe_forecast
from costsweep._toolkit.plots import style

_DASHES = ((), (8, 4), (2, 3), (9, 3, 2, 3), (14, 5), (2, 7), (5, 2))

_COLUMNS = ("thresholds", "tp", "fp", "fn_cost_avoided", "fp_cost_incurred")
# One inline module cannot import another, so the scripts are joined and their imports removed.
_IMPORT = re.compile(r"^import [^;]*;$", re.MULTILINE)
_SCRIPTS = ("search.js", "words.js", "charts.js", "controls.js")
_LABELS = {
    "fn_to_fp": "Cost of a miss, in false alarms",
    "min_precision": "Least share of alerts that are {real}",
    "max_alert_rate": "Greatest share of {cases} flagged",
    "min_recall": "Least share of {realUnits} found",
    "max_fpr": "Greatest false positive rate",
    "prevalence": "Share of {cases} that are {real}",
}


class PageModel(NamedTuple):
    """A model's name, with the thresholds that the page can choose from."""

    name: ModelName
    points: Table
    lead_times: dict[int, str]  # the median at some of those, by their places


class View(NamedTuple):
    """The models under one alerting rule, with its name in the address and in the control."""

    key: str
    label: str
    scenario: Scenario
    resolved: ResolvedScenario
    models: list[PageModel]


class Pooling(NamedTuple):
    """How a page keeps its cases' own weights and costs from its readers."""

    min_cases: int
    lost_points: bool  # whether any threshold had to be left out
    is_coarse: bool  # whether a class fills only a few pools


def write_page(
    views: Sequence[View],
    rank: str,
    title: str | None,
    snippets: dict[str, Any],
    pooling: Pooling | None,
    forecast: Forecast | None,
    days: float | None,
) -> str:
    """Return the page's HTML, with its data and scripts inline. The first view is as stated."""
    _, _, scenario, resolved, models = views[0]
    rule, totals = rule_of(scenario), resolved.totals
    start, costs = starting_values(scenario, resolved)
    # The prevalence gets no control if an alerting rule was applied, or risks were fitted, at it.
    fixed = {"fn_to_fp": "fn_to_fp" not in start, "prevalence": bool(rule) or rank == "saving"}
    nouns = {"case": NOUNS.a_case, "cases": NOUNS.cases, "units": NOUNS.cases}
    nouns |= {"real": NOUNS.real, "realUnits": NOUNS.real_cases}
    if scenario.episode:
        nouns |= {"case": "a row", "cases": "rows"}
        nouns |= {"units": NOUNS.episodes, "realUnits": NOUNS.real_episodes}
    cases, units = nouns["cases"], nouns["units"]
    labels = {x: y.format(**nouns) for x, y in _LABELS.items() if not fixed.get(x)}
    capacities, cost_sums = [x.resolved.capacity for x in views], totals.cost_sums
    if pooling:
        # Set against the other sums, either could single out a case. They serve only to shade a
        # chart and to size a tolerance, so they need few digits.
        capacities = [float(f"{x:.2g}") if totals.weighted else x for x in capacities]
        negative, positive = (float(f"{x:.1g}") for x in cost_sums["absolute"])
        cost_sums = cost_sums | {"absolute": (negative, positive)}
    looks = _model_looks([x.name for x in models])
    script_data = {
        "models": [_encode_model(x) for x in models],
        "positives": totals.positives,
        "negatives": totals.negatives,
        "capacity": capacities[0] if rule else None,
        "variants": {
            x.key: {
                "models": list(map(_encode_model, x.models)),
                "capacity": capacity,
                "rule": _rule_snippets(x.scenario),
            }
            for x, capacity in zip(views[1:], capacities[1:], strict=True)
        },
        "days": days,
        "nouns": nouns,
        "tolerance": TOLERANCE,
        "start": start,
        "costs": costs,
        "rowCosts": cost_sums if resolved.has_row_costs else None,
        "hasCurrency": resolved.has_currency,
        "hasBudget": scenario.per is not None,
        "hasEpisodes": scenario.episode is not None,
        "rank": rank,
        "pooled": _describe_pooling(pooling, units),
        "forecast": forecast and describe_forecast(forecast, "it", cases, resolved.size),
        "recipes": {name: x for name, x in snippets.items() if name != "reading"},
        "charts": _empty_charts(looks, rank),
    }
    notes = (
        [
            "As stated: " * (len(views) > 1) + rule.describe(rank),
            *rule.caveats()[:1] * rule.is_ranked,
        ]
        if rule
        else []
    )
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
        reading=snippets["reading"],
        models=[(x.name, look) for x, look in zip(models, looks, strict=True)],
        views=views,
        has_episodes=scenario.episode is not None,
        size=f"{format_count(resolved.size)} {cases}",
        notes=notes,
        has_totals=totals.weighted or resolved.has_row_costs,
        pooling=pooling,
        units=units,
        data=script_data,
        library=_bokeh_scripts(),
        script="\n".join(_IMPORT.sub("", folder.joinpath(x).read_text("utf-8")) for x in _SCRIPTS),
    )
    return page


def _describe_pooling(pooling: Pooling | None, units: str) -> str:
    """Say how pooling bears on the answer, or return "" if it does not."""
    if not (pooling and pooling.lost_points):
        return ""
    return (
        f"To give no case away, this page pools {units} in steps of {pooling.min_cases:,} or more, "
        "so it has only some of the thresholds. Its figures are exact for the threshold shown, but "
        f"its answer may differ {'' if pooling.is_coarse else 'a little '}from that of select, "
        "which tries them all."
    ) + pooling.is_coarse * f" With so few {units}, the difference can be large."


def snippet_parts(
    scenario: Scenario,
    models: Sequence[ModelName],
    rank: str,
    is_weighted: bool,
    pos_label: Any,
) -> dict[str, Any]:
    """Return the fixed parts of the Python call and the command line that the page shows.

    Each cost, and each setting of the alerting rule, is a pair: a keyword for Python, and a flag
    for the shell.
    """
    costs = {}
    if isinstance(scenario.costs, Costs):
        outcomes = by_outcome(scenario.costs).items()
        costs = {x: f"{x}_cost" if np.ndim(cost) else cost for x, cost in outcomes}
        costs = {x: cost for x, cost in costs.items() if cost or x in ("fp", "fn")}
    options = {"rank": rank} if rank == "saving" else {}
    keywords = [f"{name}={x!r}" for name, x in options.items()]
    keywords += ["sample_weight=sample_weight"] * is_weighted
    keywords += [f"pos_label={as_python_scalar(pos_label)!r}"] * (pos_label is not None)
    if columns_of(scenario) or has_array_costs(scenario.costs):
        keywords.append("cost_data=cost_data")
    reading = ["rows.csv", "--label", "label", *["--sample-weight", "weight"] * is_weighted]
    reading += [f"--pos-label={as_python_scalar(pos_label)}"] * (pos_label is not None)
    flags = [_flag("score", "score" if x is None else str(x)) for x in models]
    flags += [_flag(name, x) for name, x in options.items()]
    return {
        "costs": {x: [_keyword(x, y), _flag(f"{x}_cost", y)] for x, y in costs.items()},
        "rule": _rule_snippets(scenario),
        "keywords": keywords,
        "reading": shlex.join(reading),
        "flags": flags,
    }


def _rule_snippets(scenario: Scenario) -> list[list[str]]:
    """Return a keyword and a flag for each setting of the alerting rule."""
    if (rule := rule_of(scenario)) is None:
        return []
    stated = {"max_alerts": rule.budget} | {x: getattr(rule, x) for x in RULE_KEYWORDS}
    defaults = {name: keyword.default for name, keyword in RULE_KEYWORDS.items()}
    return [[_keyword(x, y), _flag(x, y)] for x, y in stated.items() if y != defaults.get(x)]


def _keyword(name: str, value: Any) -> str:
    text = 'float("inf")' if value == math.inf else repr(value).removeprefix("datetime.")
    if isinstance(value, tuple):
        text = f"[{', '.join(_keyword('', x)[1:] for x in value)}]"
    return f"{name}={text.removesuffix('.0')}"


def _flag(name: str, value: Any) -> str:
    if value is False:
        return f"--no-{name.replace('_', '-')}"
    if isinstance(value, tuple):
        return " ".join(_flag(name, x) for x in value)
    if isinstance(value, dt.timedelta):
        sizes = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
        unit = next((x for x, size in sizes.items() if value.total_seconds() % size == 0), "s")
        value = f"{value.total_seconds() / sizes[unit]:f}".rstrip("0").rstrip(".") + unit
    text = value if isinstance(value, str) else repr(value).removesuffix(".0")
    return f"--{name.replace('_', '-')}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def starting_values(scenario: Scenario, resolved: ResolvedScenario) -> tuple[dict[str, Any], Any]:
    """Return the controls' first values, and any costs that are the same in every row."""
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


def costs_at(
    points: Table, scenario: Scenario, resolved: ResolvedScenario
) -> tuple[Floats, Floats]:
    """Return what each point's false alarms cost and its catches save, as the page opens."""
    if points.fp_cost_incurred is not None and points.fn_cost_avoided is not None:
        return points.fp_cost_incurred, points.fn_cost_avoided
    costs = starting_values(scenario, resolved)[1]
    return points.fp * (costs["fp"] - costs["tn"]), points.tp * (costs["fn"] - costs["tp"])


def _middle_ratio(costs: CostRange, odds: float) -> float:
    """Return ``fn_to_fp`` at the middle of a range, taken in the form in which it was stated."""
    form, spread = stated_form(costs)
    middle = sum(spread) / 2 if isinstance(spread, tuple) else float(spread.median())
    forms = {
        "fn_to_fp": (middle, 1),
        "fp_to_fn": (1, middle),
        "weight": (middle, 1 - middle),
        "t": (odds * (1 - middle), middle),
    }
    miss, alarm = forms[form]
    return float(f"{miss / alarm:.14g}") if alarm else math.inf


def _encode_model(model: PageModel) -> dict[str, Any]:
    columns = {x: getattr(model.points, x) for x in _COLUMNS}
    return {
        "name": "" if model.name is None else str(model.name),
        "columns": {name: _encode_array(x) for name, x in columns.items() if x is not None},
        "leadTimes": model.lead_times,
    }


def _encode_array(values: Floats) -> list[str]:
    """Return the narrowest JavaScript array type that is exact, and the values in base64."""
    with np.errstate(all="ignore"):
        for kind, code in (("Uint32", "<u4"), ("Float32", "<f4"), ("Float64", "<f8")):
            if np.array_equal(narrow := values.astype(code), values):
                return [kind, base64.b64encode(narrow.tobytes()).decode()]
    raise AssertionError("the kernel's points have no NaN")


class _Look(NamedTuple):
    """A model's colour, and dashes that tell the models apart without colour."""

    colour: str
    dashes: tuple[int, ...]


def _model_looks(names: Sequence[ModelName]) -> list[_Look]:
    """Return the models' looks, whose colours are those of every other picture."""
    looks = style.model_looks(names)
    places = {name: i for i, name in enumerate(looks)}
    return [_Look(looks[x]["color"], _DASHES[places[x] % len(_DASHES)]) for x in names]


def _bokeh_scripts() -> list[str]:
    """Return BokehJS as text, so that the page needs no network."""
    inline = import_extra("bokeh.resources", "explore").Resources(
        mode="inline", components=["bokeh"], log_level="error"
    )
    return list(inline.js_raw)


def _empty_charts(looks: Sequence[_Look], rank: str) -> dict[str, Any]:
    """Return the charts without data, by the id of the element that each goes in.

    The page's script finds their parts by name, and fills them in.
    """
    threshold = "Threshold of expected saving, in money" if rank == "saving" else "Threshold"
    cost = _figure("cost", threshold, "Total cost", "0,0.[0000]a")
    _add_glyph(cost.line, "ruled out", line_color="#767676", line_width=2, line_dash=[2, 4])
    _add_glyph(cost.line, "allowed", line_color=style.INK, line_width=2)
    roc = _figure("roc", "Share of the others flagged", "Share of real ones found", "0.[000]%")
    roc.xaxis.formatter = roc.yaxis[0].formatter
    _add_glyph(roc.patch, "region", fill_color=style.LESSER, fill_alpha=0.5, line_color="#555555")
    for i, (colour, dashes) in enumerate(looks):
        _add_glyph(
            roc.line, f"model {i}", line_color=colour, line_width=2.5, line_dash=list(dashes)
        )
    for figure in (cost, roc):
        marker = {"marker": "star", "size": 18, "line_color": style.INK}
        _add_glyph(figure.scatter, f"{figure.name} best", fill_color=style.CHOSEN, **marker)
    return {x.name: import_extra("bokeh.embed", "explore").json_item(x) for x in (cost, roc)}


def _figure(name: str, x_label: str, y_label: str, y_format: str) -> Any:
    figure = import_extra("bokeh.plotting", "explore").figure(
        name=name,
        x_axis_label=x_label,
        y_axis_label=y_label,
        x_range=(0, 1),
        y_range=(0, 1),
        height=320,
        sizing_mode="stretch_width",
        tools="",
        toolbar_location=None,
    )
    figure.yaxis.formatter = import_extra("bokeh.models", "explore").NumeralTickFormatter(
        format=y_format
    )
    figure.axis.axis_label_text_font_style = "normal"
    figure.axis.minor_tick_line_color = None
    return figure


def _add_glyph(glyph: Any, name: str, **look: Any) -> None:
    source = import_extra("bokeh.models", "explore").ColumnDataSource({"x": [], "y": []}, name=name)
    glyph("x", "y", source=source, **look)
