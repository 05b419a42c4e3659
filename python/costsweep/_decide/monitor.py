"""From a policy's decisions and some labels to a `Monitoring`."""

from typing import Any

from costsweep._decide.audit import warn_if_audit_follows_scores, warn_if_audit_is_uneven
from costsweep._decide.monitoring import Monitoring, make_monitoring
from costsweep._decide.watch import Terms, find_known, tally
from costsweep._engine import LIMITS, as_groups, limits_of
from costsweep._engine.gaps import read_marks, read_partial_labels
from costsweep._input.columns import Alignment, Array, check_not_empty, pandas_index
from costsweep._spec.costs import Costs, aligned_costs
from costsweep._spec.scenario import Scenario
from costsweep._support.errors import warn
from costsweep._support.scalars import as_share


def monitor_alerts(
    priorities: Array,
    flagged: Array,
    rows: Alignment,
    scenario: Scenario,
    stated_size: float | None,
    *,
    y_true: Any,
    audited: Any,
    by: Any,
    confidence: float,
    pos_label: Any,
    cost_data: Any,
) -> Monitoring:
    """A limit on a count keeps its share of ``stated_size``, or else of all these rows."""
    confidence = as_share(confidence, "confidence", ends=False)
    labels, marks, groups, costs = read_partial_labels(y_true, pos_label), None, None, {}
    rows.add("y_true", len(labels), pandas_index(y_true))
    check_not_empty(len(labels))
    if audited is not None:
        marks = read_marks(audited, "audited")
        rows.add("audited", len(marks), pandas_index(audited))
        warn_if_audit_follows_scores(priorities, flagged, marks)
    if by is not None:
        groups = as_groups(by, "by")
        rows.add("by", len(groups.of_row), pandas_index(by))
    if isinstance(scenario.costs, Costs):
        costs = aligned_costs(scenario.costs, cost_data, rows)
    size = stated_size or len(labels)
    shares = {
        name: x / size if LIMITS[name].is_count else x for name, x in limits_of(scenario).items()
    }
    terms = Terms(scenario, shares, confidence)
    counts, savings = tally(labels, flagged, marks, groups, costs)
    whole, *parts = find_known(counts, savings, terms)
    if parts:
        warn_if_audit_is_uneven(counts[1:])
    if whole.is_contradicted:
        warn(
            "The labels outside the audit contradict it, so it was not used. Check that audited "
            "marks only rows that were drawn at random."
        )
    return make_monitoring(
        whole, terms, tuple(zip(groups.names, parts, strict=True)) if groups else ()
    )
