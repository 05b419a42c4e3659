"""The report on a policy in use."""

import costsweep as cs
from costsweep._decide.monitoring_words import grid, sentences
from costsweep._display.assumptions import describe_costs
from costsweep._report import pictures
from costsweep._report.page import About, Section, render
from costsweep._report.sample import Origin
from costsweep._report.verdict import Verdict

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
