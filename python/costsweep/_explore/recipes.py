"""The parts of the call and of the command that no control changes. The page adds the rest."""

import datetime as dt
import math
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np

from costsweep._input.columns import plain
from costsweep._input.models import ModelName
from costsweep._spec.costs import Costs, by_outcome, has_array_costs
from costsweep._spec.rule import RULE_KEYWORDS
from costsweep._spec.scenario import Scenario, columns_of, rule_of


def recipes(
    scenario: Scenario,
    models: Sequence[ModelName],
    rank: str,
    is_weighted: bool,
    pos_label: Any,
    reading: Sequence[str] | None,
) -> dict[str, Any]:
    """Each part is a pair: a keyword for Python, and a flag for the shell."""
    costs, rule = {}, {}
    if isinstance(scenario.costs, Costs):
        given = by_outcome(scenario.costs).items()
        costs = {x: f"{x}_cost" if np.ndim(cost) else cost for x, cost in given}
        costs = {x: cost for x, cost in costs.items() if cost or x in ("fp", "fn")}
    if own := rule_of(scenario):
        rule = {"max_alerts": own.budget} | {x: getattr(own, x) for x in RULE_KEYWORDS}
        rule = {x: y for x, y in rule.items() if y is not None and (x, y) != ("queue", "ranked")}
    options = {"rank": rank} if rank == "saving" else {}
    keywords = [f"{name}={x!r}" for name, x in options.items()]
    keywords += ["sample_weight=sample_weight"] * is_weighted
    keywords += [f"pos_label={plain(pos_label)!r}"] * (pos_label is not None)
    if columns_of(scenario) or has_array_costs(scenario.costs):
        keywords.append("cost_data=cost_data")
    if reading is None:
        reading = ["rows.csv", "--label", "label", *["--sample-weight", "weight"] * is_weighted]
        reading += [f"--pos-label={plain(pos_label)}"] * (pos_label is not None)
    flags = [_flag("score", "score" if x is None else str(x)) for x in models]
    flags += [_flag(name, x) for name, x in options.items()]
    return {
        "costs": {x: [_keyword(x, y), _flag(f"{x}_cost", y)] for x, y in costs.items()},
        "rule": [[_keyword(name, x), _flag(name, x)] for name, x in rule.items()],
        "keywords": keywords,
        "command": " ".join(["costsweep select", shlex.join(reading), *flags]),
    }


def _keyword(name: str, value: Any) -> str:
    text = 'float("inf")' if value == math.inf else repr(value).removeprefix("datetime.")
    return f"{name}={text.removesuffix('.0')}"


def _flag(name: str, value: Any) -> str:
    if isinstance(value, dt.timedelta):
        sizes = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
        unit = next((x for x, size in sizes.items() if value.total_seconds() % size == 0), "s")
        value = f"{value.total_seconds() / sizes[unit]:f}".rstrip("0").rstrip(".") + unit
    text = value if isinstance(value, str) else repr(value).removesuffix(".0")
    return f"--{name.replace('_', '-')}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"
