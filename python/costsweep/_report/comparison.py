"""What a comparison's report works out from the rows, beyond the comparison itself."""

import math
from typing import Any

import costsweep as cs
from costsweep._decide.saving import BySaving
from costsweep._engine import next_lower, rows_under
from costsweep._input.columns import Array
from costsweep._report import tables
from costsweep._report.nearby import map_nearby
from costsweep._report.page import About
from costsweep._report.pages import of_comparison
from costsweep._report.sample import Origin, Sample
from costsweep._spec.scenario import replace
from costsweep._support.errors import muted


def of_compared_rows(
    result: cs.Comparison,
    origin: Origin,
    positive: Array,
    scores: dict[str, Array],
    scenario: cs.Scenario,
    keywords: dict[str, Any],
    by: Array | None,
    about: About,
    rank: str,
) -> str:
    given, point, groups = scores[model := str(result.model[0])], result.best[0], None
    if rank == "saving":
        with muted():
            rows = rows_under(scenario, positive, pos_label=None, **keywords)
            by_saving = BySaving(rows, scenario, keywords["cost_data"])
        scores = {name: by_saving.rank(x, name)[1] for name, x in scores.items()}
    sample = Sample.of(origin, positive, given, scenario, keywords, rank, best := scores[model])
    if by is not None:
        counted = replace(scenario, costs=None, prevalence=None)
        shared = cs.Policy.at(math.inf if point is None else point.threshold, counted)
        with muted():
            groups = tables.groups(
                result, by, shared.evaluate(positive, best, by=by, **keywords).groups
            )
    lower = math.nan if point is None else next_lower(best, point.threshold)
    nearby = map_nearby(positive, scores, sample.sweep, result.metric, keywords)
    return of_comparison(result, sample, lower, about, groups, nearby)
