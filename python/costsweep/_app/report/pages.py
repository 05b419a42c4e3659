"""What each command's report holds, and the frame that they share."""

import dataclasses
import math
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import costsweep as cs
from costsweep._app.errors import import_extra
from costsweep._app.files import Array
from costsweep._app.report import pictures, words
from costsweep._app.report.privacy import About
from costsweep._app.report.sample import Nearby, Origin, Sample, map_nearby, quietly
from costsweep._app.wording import InWords
from costsweep._core.formatting import Block, as_html, describe_costs
from costsweep._toolkit import presentation
from costsweep._toolkit.presentation import Verdict

_OF_A_POINT = ("accuracy", "precision")
_MONITORING_MEANINGS = (
    "Precision is the share of alerts that are real, and recall the share of real cases that are "
    "flagged. A range counts each case with no label one way and then the other, or rests on the "
    "audit. A dash means that there is nothing to divide by."
)
_MONITORING_ASSUMPTIONS = (
    "The files hold every case that the policy saw, whether or not it was flagged.",
    "Audited cases are a random sample of the unflagged ones in each group.",
    "A label that is given is right, and will not change.",
)


class Section(NamedTuple):
    """A part of a page, with a line on the rows that it comes from."""

    heading: str
    source: str
    blocks: Sequence[Block]


class Trial(NamedTuple):
    """A policy on its test rows."""

    sample: Sample
    outcome: cs.HeldOut
    verdict: Verdict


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
    blocks = [] if best is None else [words.measures_table({"At this threshold": best})]
    return _page(
        title=f"Which threshold for \u201c{model}\u201d?",
        headline=words.recommendation(model, best, next_lower),
        sentences=words.outcome(best, sample),
        about=about,
        sections=[
            *_counts(marked, sample),
            Section("The measures", f"From {sample}.", [*blocks, words.areas_table(result)]),
        ],
        terms=(*_OF_A_POINT, "partial_voros", "auc"),
        pictures=pictures.of_model(
            sample, about.min_cases, marked, next_lower, pictures.ALL if whole else ["roc"]
        )
        + pictures.of_lead_times(sample, marked),
        pictured=sample,
        assumptions=[*words.assumptions(sample), *([words.OPTIMISM] if best else [])],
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
        *_counts(marked, sample),
        Section("The models", f"From {sample}.", words.models_tables(result)),
    ]
    if nearby is not None:
        sections.append(Section("Under other limits", f"From {sample}.", [nearby.sentence()]))
        drawn += pictures.of_limits(nearby.winners, nearby.stated)
    if groups:
        blocks: list[Block] = [words.groups(model, marked, sample.scenario.prevalence), *groups]
        sections.append(Section("The groups", f"From {sample.origin.weighed(None)}.", blocks))
        if len(result.model) > 1:
            blocks = words.models_by_group_tables(result)
            sections.append(Section("The models in each group", f"From {sample}.", blocks))
    return _page(
        title="Which model, at which threshold?",
        headline=words.recommendation(model, best, next_lower, sample.rank),
        sentences=[
            *presentation.describe_forecast(result.forecast, sample.scenario),
            *words.certainty(result),
            *words.outcome(best, sample),
        ],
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
    forecast = presentation.describe_forecast(policy.forecast, policy.scenario)
    if trial is None:
        judged, outcome = sample, choice.outcome
        opening = [*forecast, f"This has not been tested. {words.optimism(policy.forecast)}"]
        rows = f"{judged.origin}, which chose the threshold"
    else:
        opening, judged, outcome = [trial.verdict.sentence, *forecast], trial.sample, trial.outcome
        rows = str(judged.origin)
        points = {f"Tested on {judged.origin.name}": outcome.point, **points}
        source = f"From {judged}, and from {sample}"
        counts = [*_counts(policy.threshold, judged, "The counts in the test"), *counts]
        if failed:
            headline = trial.verdict.sentence
            opening = [words.failure(policy, next_lower, sample.origin), *forecast]
    sections = [*counts, Section("The measures", f"{source}.", [words.measures_table(points)])]
    if rivals is not None:
        blocks = [
            words.rivals(policy, choice.limit_confidence),
            *words.models_tables(rivals, (policy.model, policy.threshold, next_lower)),
        ]
        sections.append(Section("The models", f"From {sample}.", blocks))
    return _page(
        title="Which model, at which threshold?",
        failed=failed,
        headline=headline,
        sentences=[
            *opening,
            *presentation.describe_outcome(
                outcome, f"These figures are from {rows}.", is_new=trial is not None
            ),
            *advice,
        ],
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
    outcomes: dict[str | int, cs.HeldOut],
    comparison: cs.PolicyComparison | None,
    sample: Sample,
    verdict: Verdict,
    about: About,
) -> str:
    """Write the page on one policy's test or, with a ``comparison``, on several.

    ``sample`` is that of the policy that the verdict is about.
    """
    outcome, several = outcomes[verdict.policy], comparison is not None
    sentences, sections = _tested(outcomes, comparison, verdict, f"From {sample}.")
    threshold, lower = outcome.point.threshold, presentation.next_lower_in(outcome)
    whose = f" under \u201c{verdict.policy}\u201d" * several
    return _page(
        title="Which policy costs least?" if several else "How does the policy do?",
        heading="The test failed" if verdict.failed else "The result",
        failed=verdict.failed,
        headline=verdict.sentence,
        sentences=sentences,
        about=about,
        sections=[*sections, *_counts(threshold, sample, f"The counts{whose}")],
        terms=("precision",),
        pictures=pictures.of_model(
            sample,
            about.min_cases,
            threshold,
            lower,
            ["cost_by_threshold"],
            f" This is for \u201c{verdict.policy}\u201d." * several,
            word="Tested",
        )
        + pictures.of_lead_times(sample, threshold),
        pictured=sample,
        assumptions=words.assumptions(sample),
    )


def of_ladder_test(
    outcomes: dict[str | int, cs.HeldOut],
    comparison: cs.PolicyComparison | None,
    ladder: cs.Ladder,
    origin: Origin,
    verdict: Verdict,
    about: About,
) -> str:
    """Write the page on a test whose verdict is about a ladder, which has no one threshold."""
    source = f"From {origin.weighed(None)}."
    sentences, sections = _tested(outcomes, comparison, verdict, source)
    table = presentation.actions_taken(ladder, outcomes[verdict.policy])
    return _render(
        about,
        "Which policy costs least?" if comparison else "How does the ladder do?",
        heading="The test failed" if verdict.failed else "The result",
        failed=verdict.failed,
        headline=verdict.sentence,
        sentences=sentences,
        sections=[
            *sections,
            Section(f"The actions of \u201c{verdict.policy}\u201d", source, [table]),
        ],
        meanings=[words.MEANINGS["precision"]],
        assumptions=[
            "Each action costs what the ladder was chosen with.",
            "Future cases resemble these.",
            *_describe_dropped(origin),
        ],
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
    origin: Origin,
    verdict: Verdict,
    by: str | None,
    about: About,
) -> str:
    """Write the page on a policy in use."""
    source, table = f"From {origin}.", presentation.monitoring_table
    sections = [Section("The figures", source, [table({"all": monitoring})])]
    if monitoring.groups:
        sections.append(Section(f"By \u201c{by}\u201d", source, [table(monitoring.groups)]))
    return _render(
        about,
        "How is the policy doing?",
        heading="The result",
        failed=verdict.failed,
        headline=verdict.sentence,
        sentences=[*presentation.describe_monitoring(monitoring), *origin.events],
        sections=sections,
        meanings=[_MONITORING_MEANINGS],
        pictures=pictures.of_groups(monitoring, by, scenario.per is not None) if by else [],
        pictured=origin,
        assumptions=[
            *[describe_costs(scenario.costs)] * isinstance(scenario.costs, cs.Costs),
            *_MONITORING_ASSUMPTIONS,
            *_describe_dropped(origin),
        ],
    )


def _describe_dropped(origin: Origin) -> list[str]:
    sentence = f"Rows left out for a missing or unreadable value: {origin.dropped:,}."
    return [sentence] * bool(origin.dropped)


def _tested(
    outcomes: dict[str | int, cs.HeldOut],
    comparison: cs.PolicyComparison | None,
    verdict: Verdict,
    source: str,
) -> tuple[list[str], list[Section]]:
    """Return the opening sentences and the sections that every test's page has."""
    sentences, sections = presentation.describe_outcome(outcomes[verdict.policy]), []
    if comparison is not None:
        sentences = presentation.describe_differences(comparison)
        table = presentation.policy_table(comparison)
        blocks: list[Block] = [table, *presentation.describe_conditions(comparison)]
        sections.append(Section("The policies", source, blocks))
    for name, each in outcomes.items():
        if each.groups:
            heading = "The groups" + f" under \u201c{name}\u201d" * (comparison is not None)
            blocks = presentation.group_blocks(each)
            sections.append(Section(heading, f"{source} {words.SAME_THRESHOLD}", blocks))
    if comparison is not None:
        sections += [
            Section(f"\u201c{name}\u201d in words", source, presentation.describe_outcome(each))
            for name, each in outcomes.items()
        ]
    return sentences, sections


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
        parts["sections"] += [Section("The scores as probabilities", _as_read(pictured), blocks)]
        parts["pictures"] += pictures.of_calibration(calibration)
        terms = [*terms, "brier"]
    parts["sentences"] = [*parts["sentences"], *(judged or pictured).origin.events]
    if pictured.by_episode:
        terms = ["episodes" if term == "precision" else term for term in terms]
    meanings = [words.MEANINGS[term] for term in dict.fromkeys(terms) if term in words.MEANINGS]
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
