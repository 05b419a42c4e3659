"""What each command's report holds, and the frame that they share."""

import dataclasses
import math
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import costsweep as cs
from costsweep._app.report import pictures, words
from costsweep._app.report.sample import Nearby, Origin, Sample, map_nearby
from costsweep._core.engine import Rows, next_lower
from costsweep._core.errors import muted
from costsweep._core.formatting import Block, Grid, as_html, describe_costs
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array
from costsweep._core.spec.scenario import replace
from costsweep._toolkit.calibration import BySaving
from costsweep._toolkit.policies import held_out as explain
from costsweep._toolkit.policies.monitoring import grid, sentences
from costsweep._toolkit.policies.verdict import Verdict


class About(NamedTuple):
    """What a page takes from the command line."""

    title: str | None
    warnings: Sequence[str]


class Section(NamedTuple):
    heading: str
    source: str
    blocks: Sequence[Block]


def render(about: About, title: str, **parts: Any) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    environment = import_extra("jinja2", "cli").Environment(autoescape=True, trim_blocks=True)
    page: str = environment.from_string(template).render(
        warnings=list(dict.fromkeys(map(words.in_words, about.warnings))),
        title=about.title or title,
        as_html=as_html,
        version=cs.__version__,
        **parts,
    )
    return page


_OF_A_POINT = ("accuracy", "precision")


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


def of_evaluation(
    model: str,
    result: cs.Evaluation,
    sample: Sample,
    next_lower: float,
    about: About,
    *,
    whole: bool,
) -> str:
    """Unless ``whole``, the sweep has only the hulls' thresholds, enough for ROC space."""
    best, sweep = result.best, sample.sweep
    marked = None if best is None else best.threshold
    blocks = [] if best is None else [words.measures({"At this threshold": best})]
    return _page(
        title=f"Which threshold for \u201c{model}\u201d?",
        headline=words.recommendation(model, best, next_lower),
        sentences=words.outcome(best, sample),
        about=about,
        sections=[
            *_counts(marked, sample),
            Section("The measures", f"From {sample}.", [*blocks, words.areas(result)]),
        ],
        terms=(*_OF_A_POINT, "partial_voros", "auc"),
        pictures=pictures.of_model(sweep, marked, next_lower, pictures.ALL if whole else ["roc"])
        + pictures.of_lead_times(sample, marked),
        pictured=sample,
        assumptions=[*words.assumptions(sample), *([words.OPTIMISM] if best else [])],
    )


def of_comparison(
    result: cs.Comparison,
    sample: Sample,
    next_lower: float,
    about: About,
    groups: Grid | None = None,
    nearby: Nearby | None = None,
) -> str:
    """``sample`` is the best model's."""
    model, best, sweep = result.model[0], result.best[0], sample.sweep
    marked = None if best is None else best.threshold
    if len(result.model) > 1:
        whose = f" This is for \u201c{model}\u201d."
        drawn = pictures.of_models(result)
        drawn += pictures.of_model(sweep, marked, next_lower, ["cost_by_threshold", "roc"], whose)
    else:
        drawn = pictures.of_model(sweep, marked, next_lower, pictures.ALL)
    sections = [
        *_counts(marked, sample),
        Section("The models", f"From {sample}.", words.models(result)),
    ]
    if nearby is not None:
        sections.append(Section("Under other limits", f"From {sample}.", [nearby.sentence()]))
        drawn += pictures.of_limits(nearby.found, nearby.stated)
    if groups is not None:
        blocks: list[Block] = [words.groups(model, marked, sweep._scenario.prevalence), groups]
        sections.append(Section("The groups", f"From {sample.origin.weighed(None)}.", blocks))
        if len(result.model) > 1:
            blocks = words.models_by_group(result)
            sections.append(Section("The models in each group", f"From {sample}.", blocks))
    return _page(
        title="Which model, at which threshold?",
        headline=words.recommendation(model, best, next_lower, sample.rank),
        sentences=[*words.certainty(result), *words.outcome(best, sample)],
        about=about,
        sections=sections,
        terms=(result.metric, "auc", "regret", *_OF_A_POINT),
        pictures=drawn + pictures.of_lead_times(sample, marked),
        pictured=sample,
        assumptions=[*words.assumptions(sample), *([words.OPTIMISM] if best else [])],
    )


def of_policy(choice: Choice, trial: Trial | None, next_lower: float, about: About) -> str:
    policy, sample, rivals = choice.policy, choice.sample, choice.rivals
    failed = trial is not None and trial.verdict.failed
    headline = words.recommendation(
        policy.model, choice.outcome.point, next_lower, policy.rank, choice.limit_confidence
    )
    points, source = {f"Chosen on {sample.origin.name}": choice.outcome.point}, f"From {sample}"
    counts = _counts(policy.threshold, sample, "The counts where it was chosen")
    if trial is None:
        opening, judged, outcome = [words.UNTESTED], sample, choice.outcome
    else:
        opening, judged, outcome = [trial.verdict.sentence], trial.sample, trial.outcome
        points = {f"Tested on {judged.origin.name}": outcome.point, **points}
        source = f"From {judged}, and from {sample}"
        counts = [*_counts(policy.threshold, judged, "The counts in the test"), *counts]
        if failed:
            headline = trial.verdict.sentence
            opening = [words.failure(policy, next_lower, sample.origin)]
    sections = [*counts, Section("The measures", f"{source}.", [words.measures(points)])]
    if rivals is not None:
        blocks = [
            words.rivals(policy, choice.limit_confidence),
            *words.models(_writing(rivals, policy, next_lower)),
        ]
        sections.append(Section("The models", f"From {sample}.", blocks))
    return _page(
        title="Which model, at which threshold?",
        failed=failed,
        headline=headline,
        sentences=[*opening, *words.held_out(outcome, f"These figures are from {judged.origin}.")],
        about=about,
        sections=sections,
        terms=(*_OF_A_POINT, *(() if rivals is None else (rivals.metric, "auc", "regret"))),
        pictures=pictures.of_model(
            sample.sweep, policy.threshold, next_lower, pictures.ALL, failed=failed
        )
        + pictures.of_lead_times(judged, policy.threshold),
        pictured=sample,
        assumptions=words.assumptions(
            sample, None if trial is None else judged, choice.limit_confidence
        ),
    )


def of_test(
    result: cs.PolicyComparison, policy: cs.Policy, sample: Sample, verdict: Verdict, about: About
) -> str:
    """The ``policy`` is the one that the verdict is about, and the sample is its model's."""
    outcome, several, source = (
        result.held_out[verdict.policy],
        len(result.policy) > 1,
        f"From {sample}.",
    )
    account = explain.sentences(outcome)
    sections = []
    if several:
        sections.append(Section("The policies", source, [result._table(), *result._assumptions()]))
    for name, each in result.held_out.items():
        whose = f" under \u201c{name}\u201d" * several
        if each.groups:
            sections.append(
                Section(
                    f"The groups{whose}", f"{source} {words.SAME_THRESHOLD}", [each._by_group()]
                )
            )
    if several:
        sections += [
            Section(f"\u201c{name}\u201d in words", source, explain.sentences(each))
            for name, each in result.held_out.items()
        ]
    threshold, lower = policy.threshold, outcome._context.next_lower
    whose = f" under \u201c{verdict.policy}\u201d" * several
    return _page(
        title="Which policy costs least?" if several else "How does the policy do?",
        heading="The test failed" if verdict.failed else "The result",
        failed=verdict.failed,
        headline=verdict.sentence,
        sentences=result._findings() if several else account,
        about=about,
        sections=[*sections, *_counts(threshold, sample, f"The counts{whose}")],
        terms=("precision",),
        pictures=pictures.of_model(
            sample.sweep,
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


def _writing(rivals: cs.Comparison, policy: cs.Policy, next_lower: float) -> cs.Comparison:
    """So that the policy's threshold is one number throughout, which suits the test rows too."""
    lower = (
        next_lower if model == policy.model and best and best.threshold == policy.threshold else own
        for model, best, own in zip(rivals.model, rivals.best, rivals._next_lower, strict=True)
    )
    return dataclasses.replace(rivals, _next_lower=tuple(lower))


def _counts(threshold: float | None, sample: Sample, heading: str = "The counts") -> list[Section]:
    if threshold is None:
        return []
    return [Section(heading, _as_read(sample), [words.counts(sample, threshold)])]


def _as_read(sample: Sample) -> str:
    is_reweighted = sample.sweep._scenario.prevalence is not None
    return f"From {sample.origin.weighed(None)}{', before reweighting' * is_reweighted}."


def _page(*, about: About, title: str, terms: Sequence[str], pictured: Sample, **parts: Any) -> str:
    """Any page ends with how well the pictured model's scores serve as probabilities."""
    if (found := pictured.calibration) is not None:
        blocks: list[Block] = [words.calibration(found), words.calibration_table(found)]
        parts["sections"] += [Section("The scores as probabilities", _as_read(pictured), blocks)]
        parts["pictures"] += pictures.of_calibration(found)
        terms = [*terms, "brier"]
    if pictured.by_episode:
        terms = ["episodes" if term == "precision" else term for term in terms]
    meanings = [words.MEANINGS[term] for term in dict.fromkeys(terms) if term in words.MEANINGS]
    in_money = pictured.rank == "saving"
    return render(about, title, meanings=meanings, pictured=pictured, in_money=in_money, **parts)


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
            rows = Rows(positive, scenario, pos_label=None, **keywords)
            by_saving = BySaving(rows, scenario, keywords["cost_data"])
        scores = {name: by_saving.rank(x, name)[1] for name, x in scores.items()}
    sample = Sample.of(origin, positive, given, scenario, keywords, rank, best := scores[model])
    if by is not None:
        counted = replace(scenario, costs=None, prevalence=None)
        shared = cs.Policy.at(math.inf if point is None else point.threshold, counted)
        with muted():
            groups = words.groups_table(
                result, by, shared.evaluate(positive, best, by=by, **keywords).groups
            )
    lower = math.nan if point is None else next_lower(best, point.threshold)
    nearby = map_nearby(positive, scores, sample.sweep, result.metric, keywords)
    return of_comparison(result, sample, lower, about, groups, nearby)


_MEANINGS = (
    "Precision is the share of alerts that are real, and recall the share of real cases that are "
    "flagged. A range counts each case with no label one way and then the other, or rests on the "
    "audit. A dash means that there is nothing to divide by."
)
_ASSUMPTIONS = (
    "The files hold every case that the policy saw, whether or not it was flagged.",
    "Audited cases were drawn at random from the unflagged ones, all with the same chance.",
    "A label that is given is right, and will not change.",
)


def of_monitoring(
    found: cs.Monitoring, origin: Origin, verdict: Verdict, by: str | None, about: About
) -> str:
    source, terms = f"From {origin}.", found._terms
    sections = [Section("The figures", source, [grid({"all": found._known}, terms)])]
    if found.groups:
        sections.append(Section(f"By \u201c{by}\u201d", source, found._by_group()))
    dropped = f"Rows left out for a missing or unreadable value: {origin.dropped:,}."
    return render(
        about,
        "How is the policy doing?",
        heading="The result",
        failed=verdict.failed,
        headline=verdict.sentence,
        sentences=sentences(found._known, terms),
        sections=sections,
        meanings=[_MEANINGS],
        pictures=pictures.of_groups(found, by) if by else [],
        pictured=origin,
        assumptions=[
            *[describe_costs(terms.scenario.costs)] * bool(found.total_saving),
            *_ASSUMPTIONS,
            *[dropped] * bool(origin.dropped),
        ],
    )
