"""A page on which people move the costs and limits, and see the cheapest choice."""

from __future__ import annotations

import html
import numbers
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import ConfusionCurve, ResolvedScenario, Rows, Table, resolve
from costsweep._core.errors import muted
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats, as_scores
from costsweep._core.input.models import ModelName, argument_name, by_model
from costsweep._core.input.times import days_covered
from costsweep._core.messages import Message
from costsweep._core.spec.costs import Costs
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    prevalence_ends,
    replace,
    rule_of,
)
from costsweep._toolkit.calibration import SavingRanker, ranked_by
from costsweep._toolkit.comparisons.models import compare
from costsweep._toolkit.explorer.page import (
    PageModel,
    Pooling,
    View,
    costs_at,
    snippet_parts,
    starting_values,
    write_page,
)
from costsweep._toolkit.explorer.pooling import Offer, Pooler, has_private_sums
from costsweep._toolkit.explorer.variants import Variant, lead_times, variants_of
from costsweep._toolkit.forecast.result import Forecast
from costsweep._toolkit.precision import precision_of

_MOST_POINTS, _POINTS_TO_DRAW = 2_000_000, 400
# With fewer pools in a class, the page says that its answer may be far from the best.
_POOLS_TO_BE_CLOSE = 25


@dataclass(frozen=True, repr=False)
class Explorer:
    """The result of `explore`. It shows itself in a notebook, which then holds its scores too."""

    _page: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, as one file that needs no server or network.

        Parameters
        ----------
        path : str or path
            Such as ``"committee.html"``.

        Returns
        -------
        None
            Open the file in a browser.
        """
        Path(path).write_text(self._page, "utf-8")

    def __repr__(self) -> str:
        return f"<Explorer of {len(self._page) / 1e6:.1f} MB. Write it with save('page.html')>"

    def _repr_html_(self) -> str:
        """Return the page in a frame, which keeps its script and styles from the notebook's."""
        return (
            '<iframe title="Explorer" sandbox="allow-scripts" width="100%" height="900" '
            f'style="border:0" srcdoc="{html.escape(self._page)}"></iframe>'
        )


@documented(papers.PARTIAL_VOROS, papers.ROC_HULL)
def explore(
    y_true: ArrayLike,
    scores: Any,
    scenario: ScenarioLike | None = None,
    *,
    title: str | None = None,
    rank: str = "score",
    min_cases: int = 10,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Explorer:
    """Make a page where people move costs and limits, and see the cheapest model and threshold.

    Each answer is `best_point`'s, exactly, unless weights or per-row costs make the page pool its
    cases. Under a budget or a snooze, it also offers half and double that. The view that it opens
    on has a forecast for new rows. It shows how real cases were scored, so share it as you would
    their scores. It needs the ``explore`` extra.

    Parameters
    ----------
    $y_true
    scores : array-like, mapping or data frame
        One model's scores, several by name, or a matrix with a column for each.
    scenario : Scenario, Costs or CostRange, optional
        Where the controls start, and any alerting rule. A range of costs starts at its middle.
    title : str, optional
        The page's heading.
    $rank
    min_cases : int, default 10
        Under weights or per-row costs, the fewest rows or episodes of a class that a step between
        two thresholds may hold, so that none's own values can be read from the page. The answer
        may then differ a little from `select`'s. With 1, nothing is pooled.
    $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Explorer
        The page, to save or to show in a notebook.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> explore([1, 0, 1, 0], scores, Costs(fp=1, fn=5))
    <Explorer of ... MB. Write it with save('page.html')>
    """
    import_extra("bokeh", "explore")
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text, not {title!r}.")
    _check_min_cases(min_cases)
    scenario = as_scenario(scenario)
    if rule_of(scenario) and prevalence_ends(scenario.prevalence):
        raise ValueError(
            "A budget serves other rows at each prevalence, so the page's limits could not be "
            "kept over a range. Give one prevalence."
        )
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads).with_whole_budgets()
    ranking, by_name = ranked_by(rank, rows), by_model(scores)
    variants = variants_of(rows)
    if min_cases > 1 and has_private_sums(rows):
        views, pooling = _pooled_views(variants, by_name, ranking, int(min_cases))
    else:
        views, pooling = _exact_views(variants, by_name, ranking, int(min_cases)), None
    resolved, days = (
        views[0].resolved,
        rows.rule and rows.rule.times and days_covered(rows.rule.times),
    )
    snippets = snippet_parts(scenario, list(by_name), rank, sample_weight is not None, pos_label)
    options = {"sample_weight": sample_weight, "pos_label": pos_label, "cost_data": cost_data}
    forecast = _first_forecast(
        y_true, by_name, scenario, resolved, rank=rank, threads=threads, **options
    )
    return Explorer(write_page(views, rank, title, snippets, pooling, forecast, days))


def _first_forecast(
    y_true: Any,
    scores: Mapping[ModelName, Any],
    scenario: Scenario,
    resolved: ResolvedScenario,
    **options: Any,
) -> Forecast | None:
    """Return the forecast for the choice that the page opens on, at the middle of any range."""
    if not resolved.has_currency:
        scenario = replace(scenario, costs=Costs(**starting_values(scenario, resolved)[1]))
    with muted():
        return compare(
            y_true, dict(enumerate(scores.values())), scenario, resamples=0, **options
        ).forecast


def explorer_page(explorer: Explorer, reading: Sequence[str]) -> str:
    """Return an explorer's HTML, in which the command line reads its rows with these arguments."""
    before, marker, rest = explorer._page.partition('<pre id="command" data-reading="')
    return before + marker + html.escape(shlex.join(reading)) + rest[rest.index('"') :]


def _check_min_cases(min_cases: object) -> None:
    if isinstance(min_cases, bool) or not isinstance(min_cases, numbers.Integral):
        raise TypeError(f"min_cases must be a whole number, not {min_cases!r}.")
    if int(min_cases) < 1:
        raise ValueError(
            Message("`min_cases` must be 1 or more, not {count}. 1 pools nothing.", count=min_cases)
        )


def _exact_views(
    variants: Sequence[Variant],
    scores: Mapping[ModelName, Any],
    ranking: SavingRanker | None,
    min_cases: int,
) -> list[View]:
    """Return each variant's models, with every point that could be the cheapest."""
    views: list[View] = []
    room = _MOST_POINTS
    for key, label, rows in variants:
        models = []
        for model, y_score in scores.items():
            name = argument_name(model)
            ranked = ranking.rank(y_score, name)[1] if ranking else y_score
            scored, curve = rows.scored_with_curve(ranked, name)
            resolved = _resolve(rows.scenario, curve)
            points = curve.contenders(_POINTS_TO_DRAW, room)
            if (room := room - len(points)) < 0 and views:
                return views  # the stated rule matters most
            _check_room(room)
            models.append(
                PageModel(model, points, lead_times(rows, scored, points, resolved, min_cases))
            )
        views.append(View(key, label, rows.scenario, resolved, models))
    return views


def _pooled_views(
    variants: Sequence[Variant],
    scores: Mapping[ModelName, Any],
    ranking: SavingRanker | None,
    min_cases: int,
) -> tuple[list[View], Pooling]:
    """Return each variant's models, with points that together give away no case."""
    pooler, unpooled, views = None, 0, []
    offers: dict[tuple[int, ModelName], Offer] = {}
    merits: dict[tuple[int, ModelName], tuple[int, bool, float]] = {}
    replays = {}
    for i, (key, label, rows) in enumerate(variants):
        for model, y_score in scores.items():
            name = argument_name(model)
            ranked = ranking.rank(y_score, name)[1] if ranking else y_score
            scored, curve = rows.scored_with_curve(ranked, name)
            resolved = _resolve(rows.scenario, curve)
            pooler = pooler or Pooler(rows, min_cases, len(scores) * len(variants))
            points = curve.contenders(_POINTS_TO_DRAW, rows.size + 1)
            breaks_limits, losses = _at_the_start(points, rows.scenario, resolved)
            preference = np.lexsort((losses, breaks_limits))
            merits[i, model] = i, breaks_limits[preference[0]], losses[preference[0]]
            values, precision = as_scores(ranked, name), precision_of(ranked, name)
            offers[i, model] = pooler.offer(rows, scored, values, precision, points, preference)
            unpooled += len(points)
            replays[i, model] = scored if rows.scenario.episode else None
        views.append(View(key, label, rows.scenario, resolved, []))
    assert pooler is not None
    # The best model chooses first, so that the page opens on select's answer if it can.
    turns = sorted(merits, key=merits.__getitem__)
    chosen = dict(zip(turns, pooler.choose([offers[x] for x in turns], len(scores)), strict=True))
    kept = sum(map(len, chosen.values()))
    _check_room(_MOST_POINTS - kept)
    for (i, model), replay in replays.items():
        points, view = chosen[i, model], views[i]
        leads = (
            lead_times(variants[i].rows, replay, points, view.resolved, min_cases) if replay else {}
        )
        view.models.append(PageModel(model, points, leads))
    is_coarse = pooler.fewest_cases < _POOLS_TO_BE_CLOSE * min_cases
    return views, Pooling(min_cases, kept < unpooled, is_coarse)


def _at_the_start(
    points: Table, scenario: Scenario, resolved: ResolvedScenario
) -> tuple[Array, Floats]:
    """Return whether each point breaks a limit as the page opens, and its cost beyond nobody's."""
    incurred, avoided = costs_at(points, scenario, resolved)
    losses = resolved.negative_scale * incurred - resolved.positive_scale * avoided
    return ~resolved.feasible_column(points, 1), losses


def _resolve(scenario: Scenario, curve: ConfusionCurve) -> ResolvedScenario:
    if not (resolved := resolve(scenario, curve.totals)).has_both_classes:
        raise ValueError(Message("`y_true` holds only one class. The explorer needs both."))
    return resolved


def _check_room(room: int) -> None:
    if room < 0:
        raise ValueError(
            f"The page would hold more than {_MOST_POINTS:,} thresholds, which is its limit. "
            "Pass fewer models, or round the scores as you would in use."
        )
