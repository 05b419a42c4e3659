"""What each command's report holds, and the frame that they share."""

import dataclasses
import math
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import costsweep as cs
from costsweep._app.errors import import_extra
from costsweep._app.files import Array
from costsweep._app.report import figures, pictures, words
from costsweep._app.report.privacy import About
from costsweep._app.report.sample import Nearby, Origin, Sample, map_nearby, quietly
from costsweep._app.wording import InWords
from costsweep._core.formatting import Block, as_html, describe_costs
from costsweep._core.nouns import NOUNS
from costsweep._toolkit import presentation
from costsweep._toolkit.presentation import Verdict

_OF_A_POINT = ("accuracy", "precision")
_MONITORING_MEANINGS = (
    "Precision is the share of alerts that are real, and recall the share of real cases that are "
    "flagged. A range counts the cases with no label one way and then the other, or rests on the "
    "audit. A dash means that there is nothing to divide by."
)
_MONITORING_ASSUMPTIONS = (
    "The files hold all the cases that the policy saw, flagged or not.",
    "Audited cases are a random sample of the unflagged ones in each group.",
    "A label that is given is right, and will not change.",
)


class Section(NamedTuple):
    """A part of a page, with a line on the rows that it comes from."""

    heading: str
    source: str
    blocks: Sequence[Block]
    is_technical: bool = False  # and so belongs in the folded appendix


class Trial(NamedTuple):
    """A policy on its test rows."""

    sample: Sample
    outcome: cs.HeldOut
    verdict: Verdict
    resampling: dict[str, Any]


class Tested(NamedTuple):
    """Some policies on the same test rows."""

    outcomes: dict[str | int, cs.HeldOut]
    comparison: cs.PolicyComparison | None
    samples: dict[str | int, Sample]  # of the baseline and the winner, unless they are ladders
    origin: Origin
    days: float | None


class Choice(NamedTuple):
    """A policy on the rows that it was chosen on."""

    policy: cs.Policy
    sample: Sample
    outcome: cs.HeldOut
    rivals: cs.Comparison | None
    limit_confidence: float | None
    advice: str | None  # what ranking by saving would add, if it would pay


def of_evaluation(
    model: str,
    result: cs.Evaluation,
    sample: Sample,
    next_lower: float,
    about: About,
    *,
    whole: bool,
) -> str:
    """Write the page on one model. Unless ``whole``, the sweep has only the hulls' thresholds."""
    best = result.best
    marked = None if best is None else best.threshold
    by_episode = sample.by_episode is not None
    blocks = [words.areas_table(result, by_episode=by_episode)]
    if best is not None:
        blocks.insert(0, words.measures_table({"At this threshold": best}, by_episode=by_episode))
    return _page(
        title=f"Which threshold for \u201c{model}\u201d?",
        headline=words.recommendation(model, best, next_lower),
        sentences=words.assumed_costs(sample),
        **_where_chosen(best, sample, None),
        about=about,
        sections=[
            *_on_episodes(marked, sample),
            *_counts(marked, sample),
            Section("The measures", f"From {sample}.", blocks, True),
        ],
        terms=(*_OF_A_POINT, "partial_voros", "auc"),
        pictures=pictures.of_model(
            sample, about.min_cases, marked, next_lower, pictures.ALL if whole else ["roc"]
        )
        + pictures.of_lead_times(sample, marked),
        pictured=sample,
        assumptions=[*words.assumptions(sample), *([words.optimism(None)] if best else [])],
    )


def of_comparison(
    result: cs.Comparison,
    sample: Sample,
    next_lower: float,
    about: About,
    groups: Sequence[Block] = (),
    nearby: Nearby | None = None,
) -> str:
    """Write the page on several models. ``sample`` is the best one's."""
    model, best = result.model[0], result.best[0]
    marked = None if best is None else best.threshold
    if len(result.model) > 1:
        whose = f" This is for \u201c{model}\u201d."
        drawn = pictures.of_models(result)
        drawn += pictures.of_model(
            sample, about.min_cases, marked, next_lower, ["cost_by_threshold", "roc"], whose
        )
    else:
        drawn = pictures.of_model(sample, about.min_cases, marked, next_lower, pictures.ALL)
    sections = [
        *_on_episodes(marked, sample),
        *_counts(marked, sample),
        Section("The models", f"From {sample}.", words.models_tables(result), True),
    ]
    if nearby is not None:
        sections.append(Section("Under other limits", f"From {sample}.", [nearby.sentence()], True))
        drawn += pictures.of_limits(nearby.winners, nearby.stated)
    if groups:
        blocks: list[Block] = [words.groups(model, marked, sample.scenario.prevalence), *groups]
        sections.append(Section("The groups", f"From {sample.origin.weighed(None)}.", blocks))
        if len(result.model) > 1:
            blocks = words.models_by_group_tables(result)
            sections.append(Section("The models in each group", f"From {sample}.", blocks, True))
    return _page(
        title="Which model, at which threshold?",
        headline=words.recommendation(model, best, next_lower, sample.rank),
        sentences=[*words.certainty(result), *words.assumed_costs(sample)],
        **_where_chosen(best, sample, result.forecast),
        about=about,
        sections=sections,
        terms=(result.metric, "auc", "regret", *_OF_A_POINT),
        pictures=drawn + pictures.of_lead_times(sample, marked),
        pictured=sample,
        assumptions=[
            *words.assumptions(sample),
            *([words.optimism(result.forecast)] if best else []),
        ],
    )


def of_policy(choice: Choice, trial: Trial | None, next_lower: float, about: About) -> str:
    """Write the page on a policy that was just chosen, and perhaps tested."""
    policy, sample, rivals = choice.policy, choice.sample, choice.rivals
    failed = trial is not None and trial.verdict.failed
    advice = [choice.advice] if choice.advice else []
    headline = words.recommendation(
        policy.model, choice.outcome.point, next_lower, policy.rank, choice.limit_confidence
    )
    points, source = {f"Chosen on {sample.origin.name}": choice.outcome.point}, f"From {sample}"
    counts = _counts(policy.threshold, sample, "The counts where it was chosen")
    if trial is None:
        judged, outcome, rows = sample, choice.outcome, f"{sample}, which chose the threshold"
        opening = [f"This has not been tested. {words.optimism(policy.forecast)}"]
        seen = {"Where it was chosen": sample.figures_at(policy.threshold, outcome)}
    else:
        judged, outcome = trial.sample, trial.outcome
        agreement = presentation.describe_held_to_forecast(outcome, states_costs=False)
        opening = [" ".join([trial.verdict.sentence, *agreement])]
        seen = {"In the test": judged.figures_at(policy.threshold, outcome, **trial.resampling)}
        points = {f"Tested on {judged.origin.name}": outcome.point, **points}
        rows, source = str(judged), f"From {judged}, and from {sample}"
        counts = [*_counts(policy.threshold, judged, "The counts in the test"), *counts]
        if failed:
            headline, opening = (
                trial.verdict.sentence,
                [words.failure(policy, next_lower, sample.origin), *agreement],
            )
    measures = words.measures_table(points, by_episode=sample.by_episode is not None)
    sections = [
        *_in_detail(outcome, rows),
        *counts[:1],
        *(x._replace(is_technical=True) for x in counts[1:]),
        Section("The measures", f"{source}.", [measures], True),
    ]
    if rivals is not None:
        blocks = [
            words.rivals(policy, choice.limit_confidence),
            *words.models_tables(rivals, (policy.model, policy.threshold, next_lower)),
        ]
        sections.append(Section("The models", f"From {sample}.", blocks, True))
    return _page(
        title="Which model, at which threshold?",
        failed=failed,
        headline=headline,
        sentences=[*opening, *presentation.describe_assumed_costs(outcome), *advice],
        **_main_figures(seen, presentation.forecast_for(outcome), judged.scale, rows, judged),
        about=about,
        sections=sections,
        terms=(*_OF_A_POINT, *(() if rivals is None else (rivals.metric, "auc", "regret"))),
        pictures=pictures.of_model(
            sample, about.min_cases, policy.threshold, next_lower, pictures.ALL, failed=failed
        )
        + pictures.of_lead_times(judged, policy.threshold),
        pictured=sample,
        judged=judged,
        assumptions=words.assumptions(
            sample, None if trial is None else judged, choice.limit_confidence
        ),
    )


def of_test(
    tested: Tested,
    ladder: cs.Ladder | None,
    verdict: Verdict,
    resampling: dict[str, Any],
    about: About,
) -> str:
    """Write the page on a test of one policy or several. The verdict may be about a ``ladder``."""
    outcomes, comparison, samples, origin, days = tested
    name, several = verdict.policy, comparison is not None
    outcome, sample = outcomes[name], samples.get(name)
    rows, whose = str(sample or origin.weighed(None)), f" under \u201c{name}\u201d" * several
    sentences = [
        presentation.describe_threshold(outcome),
        *presentation.describe_assumed_costs(outcome),
    ]
    sections = _in_detail(outcome, rows, heading=f"In detail{whose}")
    seen: dict[str, figures.Figures] = {}
    for each in dict.fromkeys([name, *([comparison.baseline] if comparison else [])]):
        own, title = outcomes[each], f"\u201c{each}\u201d" if several else "In the test"
        seen[title] = (
            samples[each].figures_at(own.point.threshold, own, **resampling)
            if each in samples
            else figures.of_outcome(own)
        )
    if comparison is not None:
        sentences = presentation.describe_differences(comparison)
        blocks: list[Block] = [
            presentation.policy_table(comparison),
            presentation.describe_threshold(outcome),
        ]
        blocks += (
            []
            if len(set(outcomes)) == 2 and _have_one_rule(samples)
            else presentation.describe_conditions(comparison)
        )
        sections.insert(0, Section("The policies", f"From {rows}.", blocks))
    for each, own in outcomes.items():
        if own.groups:
            heading = "The groups" + f" under \u201c{each}\u201d" * several
            source = f"From {rows}. {words.SAME_THRESHOLD}"
            sections.append(Section(heading, source, presentation.group_blocks(own), each != name))
    scale = figures.Scale(figures.size_of(outcome.point), days)
    parts = {
        "title": "Which policy costs least?" if several else "How does the policy do?",
        "heading": "The test failed" if verdict.failed else "The result",
        "failed": verdict.failed,
        "headline": verdict.sentence,
        "sentences": [
            *sentences,
            *presentation.describe_held_to_forecast(outcome, states_costs=False),
        ],
        "about": about,
        **_main_figures(seen, presentation.forecast_for(outcome), scale, rows, sample),
    }
    if ladder is not None or sample is None:
        assert ladder is not None
        actions = Section(
            f"The actions{whose}", f"From {rows}.", [presentation.actions_taken(ladder, outcome)]
        )
        assumed = [
            "Each action costs what the ladder was chosen with.",
            f"Future {NOUNS.cases} resemble these.",
            *_describe_dropped(origin),
        ]
        return _render(sections=[*sections, actions], assumptions=assumed, **parts)
    threshold, lower = outcome.point.threshold, presentation.next_lower_in(outcome)
    remark = f" This is for \u201c{name}\u201d." * several
    return _page(
        sections=[*sections, *_counts(threshold, sample, f"The counts{whose}")],
        terms=("precision",),
        pictures=pictures.of_model(
            sample, about.min_cases, threshold, lower, ["cost_by_threshold"], remark, word="Tested"
        )
        + pictures.of_lead_times(sample, threshold),
        pictured=sample,
        assumptions=words.assumptions(sample),
        **parts,
    )


def of_compared_rows(
    result: cs.Comparison,
    origin: Origin,
    positive: Array,
    scores: dict[str, Array],
    scenario: cs.Scenario,
    keywords: dict[str, Any],
    by: Any,
    about: About,
    rank: str,
    resampling: dict[str, Any],
) -> str:
    """Write the page on several models, with what it takes the rows themselves to add."""
    model, point, priorities = str(result.model[0]), result.best[0], scores
    groups: list[Block] = []
    if rank == "saving":
        priorities = {name: _savings(positive, x, scenario, keywords) for name, x in scores.items()}
    best = priorities[model]
    sample = Sample.of(origin, positive, scores[model], scenario, keywords, rank, best)
    if by is not None:
        counted = dataclasses.replace(scenario, costs=None, prevalence=None)  # type: ignore[arg-type]
        shared = cs.Policy.at(math.inf if point is None else point.threshold, counted)
        with quietly():
            outcome = shared.evaluate(positive, best, by=by, **keywords, **resampling)
        groups = [words.groups_table(result, by, outcome.groups)]
        groups += presentation.group_blocks(outcome)[1:] * (point is not None)
    lower = math.nan if point is None else presentation.next_lower(best, point.threshold)
    nearby = map_nearby(positive, priorities, sample, result.metric, keywords)
    return of_comparison(result, sample, lower, about, groups, nearby)


def of_monitoring(
    monitoring: cs.Monitoring,
    scenario: cs.Scenario,
    forecast: cs.Forecast | None,
    origin: Origin,
    days: float | None,
    verdict: Verdict,
    by: str | None,
    about: About,
) -> str:
    """Write the page on a policy in use."""
    source = f"From {origin}."
    said = [*presentation.describe_monitoring(monitoring), *origin.events]
    sections = [Section("What the labels show", source, said)]
    seen = {"In use": figures.of_monitoring(monitoring, origin.rows)}
    main = _main_figures(seen, forecast, figures.Scale(origin.rows, days), str(origin), None)
    main["note"] += " In use, a range is what the labels and any audit allow."
    if monitoring.groups:
        sections.append(
            Section(f"By \u201c{by}\u201d", source, presentation.monitored_groups(monitoring))
        )
    return _render(
        about,
        "How is the policy doing?",
        heading="The result",
        failed=verdict.failed,
        headline=verdict.sentence,
        **main,
        sections=sections,
        meanings=[NOUNS.fill(_MONITORING_MEANINGS)],
        pictures=pictures.of_groups(monitoring, by, scenario.per is not None) if by else [],
        pictured=origin,
        assumptions=[
            *[describe_costs(scenario.costs)] * isinstance(scenario.costs, cs.Costs),
            *map(NOUNS.fill, _MONITORING_ASSUMPTIONS),
            *_describe_dropped(origin),
        ],
    )


def _describe_dropped(origin: Origin) -> list[str]:
    sentence = f"Rows left out for a missing or unreadable value: {origin.dropped:,}."
    return [sentence] * bool(origin.dropped)


def _main_figures(
    seen: dict[str, figures.Figures],
    forecast: cs.Forecast | None,
    scale: figures.Scale,
    rows: str,
    sample: Sample | None,
) -> dict[str, Any]:
    """Return the first screen's table, which leads with any forecast, and the note under it."""
    columns = ({figures.FORECAST: figures.of_forecast(forecast)} if forecast else {}) | seen
    table = figures.table(columns, scale)
    has_intervals = any("(" in cell for row in table.rows for cell in row[1:])
    notes = [words.on_figures(rows, forecast, has_intervals=has_intervals)]
    return {
        "figures": table,
        "note": " ".join(notes + (words.without_a_model(sample) if sample else [])),
    }


def _where_chosen(
    point: cs.OperatingPoint | None, sample: Sample, forecast: cs.Forecast | None
) -> dict[str, Any]:
    """Return `_main_figures` for the rows that chose a threshold, if one meets the limits."""
    if point is None:
        return {"note": f"That is on {sample}."}
    seen = {"Where it was chosen": sample.figures_at(point.threshold)}
    return _main_figures(
        seen, forecast, sample.scale, f"{sample}, which chose the threshold", sample
    )


def _in_detail(outcome: cs.HeldOut, rows: str, *, heading: str = "In detail") -> list[Section]:
    blocks = presentation.describe_beyond_figures(outcome)
    return [Section(heading, f"From {rows}.", blocks)] if blocks else []


def _on_episodes(threshold: float | None, sample: Sample) -> list[Section]:
    if threshold is None or sample.by_episode is None:
        return []
    return _in_detail(sample.by_episode(threshold), str(sample))


def _have_one_rule(samples: dict[str | int, Sample]) -> bool:
    """Tell whether two policies share the conditions that the page's assumptions state."""
    return len(samples) == 2 and len({x.scenario for x in samples.values()}) == 1


def _savings(
    positive: Array, scores: Array, scenario: cs.Scenario, keywords: dict[str, Any]
) -> Any:
    """Return each row's expected saving, which depends on no limit or alerting rule."""
    unlimited = cs.Scenario(scenario.costs, prevalence=scenario.prevalence)
    with quietly():
        policy = cs.select(positive, scores, unlimited, rank="saving", **keywords)
        return policy.priority(scores, cost_data=keywords["cost_data"])


def _counts(threshold: float | None, sample: Sample, heading: str = "The counts") -> list[Section]:
    if threshold is None:
        return []
    return [Section(heading, _as_read(sample), [words.counts_table(sample, threshold)])]


def _as_read(sample: Sample) -> str:
    is_reweighted = sample.scenario.prevalence is not None
    return f"From {sample.origin.weighed(None)}{', before reweighting' * is_reweighted}."


def _page(
    *,
    about: About,
    title: str,
    terms: Sequence[str],
    pictured: Sample,
    judged: Sample | None = None,
    **parts: Any,
) -> str:
    """Render a page on a model, ending with how well its scores serve as probabilities.

    ``judged`` are the rows that the sentences are about, if those are not the pictured ones.
    """
    if (calibration := pictured.calibration) is not None:
        blocks: list[Block] = [words.calibration(calibration), words.calibration_table(calibration)]
        parts["sections"] += [
            Section("The scores as probabilities", _as_read(pictured), blocks, True)
        ]
        parts["pictures"] += pictures.of_calibration(calibration)
        terms = [*terms, "brier"]
    parts["assumptions"] = [*(judged or pictured).origin.events, *parts["assumptions"]]
    if pictured.by_episode:
        terms = ["episodes" if x == "precision" else x for x in terms if x != "accuracy"]
    meanings = [
        NOUNS.fill(words.MEANINGS[term]) for term in dict.fromkeys(terms) if term in words.MEANINGS
    ]
    in_money = pictured.rank == "saving"
    return _render(about, title, meanings=meanings, pictured=pictured, in_money=in_money, **parts)


def _render(about: About, title: str, **parts: Any) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    environment = import_extra("jinja2", "cli").Environment(autoescape=True, trim_blocks=True)
    page: str = environment.from_string(template).render(
        warnings=list(dict.fromkeys(map(InWords().of, about.warnings))),
        title=about.title or title,
        as_html=as_html,
        version=cs.__version__,
        **parts,
    )
    return page
