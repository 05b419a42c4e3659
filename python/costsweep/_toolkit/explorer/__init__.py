"""A page on which people move the costs and limits, and see the cheapest choice."""

from __future__ import annotations

import html
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows, resolve
from costsweep._core.imports import import_extra
from costsweep._core.input.models import argument_name, by_model
from costsweep._core.messages import Message
from costsweep._core.spec.scenario import ScenarioLike, as_scenario, prevalence_ends, rule_of
from costsweep._toolkit.calibration import ranked_by
from costsweep._toolkit.explorer.page import PageModel, snippet_parts, write_page

_MOST_POINTS, _POINTS_TO_DRAW = 2_000_000, 400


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
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Explorer:
    """Make a page where people move costs and limits, and see the cheapest model and threshold.

    Each answer is `best_point`'s, exactly. The page holds scores of real cases, so share it as you
    would those. It needs the ``explore`` extra.

    Parameters
    ----------
    $y_true
    scores : array-like, mapping or data frame
        One model's scores, or several by name.
    scenario : Scenario, Costs or CostRange, optional
        Where the controls start, and any alerting rule. A range of costs starts at its middle.
    title : str, optional
        The page's heading.
    $rank $sample_weight $pos_label $cost_data $threads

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
    scenario = as_scenario(scenario)
    if rule_of(scenario) and prevalence_ends(scenario.prevalence):
        raise ValueError(
            "A budget serves other rows at each prevalence, so the page's limits could not be "
            "kept over a range. Give one prevalence."
        )
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads).with_whole_budgets()
    ranking, models, room = ranked_by(rank, rows), [], _MOST_POINTS
    for model, y_score in by_model(scores).items():
        name = argument_name(model)
        curve = rows.curve(ranking.rank(y_score, name)[1] if ranking else y_score, name)
        if not (resolved := resolve(scenario, curve.totals)).has_both_classes:
            raise ValueError(Message("`y_true` holds only one class. The explorer needs both."))
        models.append(PageModel(model, curve.contenders(_POINTS_TO_DRAW, room)))
        if (room := room - len(models[-1].points)) < 0:
            raise ValueError(
                f"The page would hold more than {_MOST_POINTS:,} thresholds, which is its limit. "
                "Pass fewer models, or round the scores as you would in use."
            )
    names = [x.name for x in models]
    snippets = snippet_parts(scenario, names, rank, sample_weight is not None, pos_label)
    return Explorer(write_page(models, scenario, resolved, rank, title, snippets))


def explorer_page(explorer: Explorer, reading: Sequence[str]) -> str:
    """Return an explorer's HTML, in which the command line reads its rows with these arguments."""
    before, marker, rest = explorer._page.partition('<pre id="command" data-reading="')
    return before + marker + html.escape(shlex.join(reading)) + rest[rest.index('"') :]
