"""From a policy's decisions and some labels to a `Monitoring`, and the audit that it needs."""

from typing import Any

import numpy as np

from costsweep._decide.monitoring import Monitoring, make_monitoring
from costsweep._decide.watch import Terms, find_known, tally
from costsweep._engine import LIMITS, as_groups, limits_of
from costsweep._input.columns import Alignment, Array, check_not_empty, pandas_index
from costsweep._input.gaps import read_marks, read_partial_labels
from costsweep._spec.costs import Costs, aligned_costs
from costsweep._spec.scenario import Scenario
from costsweep._support.errors import warn
from costsweep._support.scalars import as_share


def monitor_alerts(
    flagged: Array,
    rows: Alignment,
    scenario: Scenario,
    stated_size: float | None,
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
    whole, *parts = find_known(*tally(labels, flagged, marks, groups, costs), terms)
    if whole.is_contradicted:
        warn(
            "The labels outside the audit contradict it, so it was not used. Check that audited "
            "marks only rows that were drawn at random."
        )
    return make_monitoring(
        whole, terms, tuple(zip(groups.names, parts, strict=True)) if groups else ()
    )


def draw_audit(flagged: Any, rate: float, seed: Any) -> Any:
    """Each row has a draw of its own, so a flagged row moves no other's."""
    if not (rate := as_share(rate, "rate")):
        raise ValueError("rate must be above 0, such as 0.02 to audit 2% of the unflagged rows.")
    if isinstance(flagged, bool) and not isinstance(seed, np.random.Generator | None):
        raise ValueError(
            "With one seed, every single score would get the same draw. Pass a Generator as the "
            "seed, or none."
        )
    if seed is not None and not isinstance(seed, np.random.Generator):
        # The same seed may have split or simulated these rows, and would then draw those again.
        seed = np.random.SeedSequence(seed, spawn_key=tuple(b"audit"))
    drawn = (np.random.default_rng(seed).random(np.shape(flagged)) < rate) & np.logical_not(flagged)
    return drawn if drawn.ndim else bool(drawn)
