"""Drawing the unflagged rows to label, and seeing whether an audit was drawn so."""

import math
from typing import Any

import numpy as np

from costsweep._decide.watch import ALERTS, AUDITED
from costsweep._input.columns import Array
from costsweep._support.errors import warn
from costsweep._support.scalars import as_share

_FALSE_ALARM = 1e-6  # the most chance that a sound audit gets either warning
_ROWS_TO_COMPARE = 1000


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


def warn_if_audit_follows_scores(values: Array, flagged: Array, audited: Array) -> None:
    """As when people check the rows just under the threshold. It is Smirnov's test, on a sample."""
    rows = slice(None, None, int(np.count_nonzero(audited)) // _ROWS_TO_COMPARE | 1)
    values, flagged, audited = values[rows], flagged[rows], audited[rows]
    a = np.sort(values[audited > flagged])
    some = np.random.default_rng(0).choice(len(values), min(len(values), _ROWS_TO_COMPARE), False)
    b = np.sort(values[some[~(audited[some] | flagged[some])]])
    if not (len(a) and len(b)):
        return
    both = np.concatenate([a, b])
    gap = np.abs(a.searchsorted(both, "right") / len(a) - b.searchsorted(both, "right") / len(b))
    if 2 * gap.max() ** 2 / (1 / len(a) + 1 / len(b)) > math.log(2 / _FALSE_ALARM):
        warn(
            "The audited rows' scores are unlike those of the other unflagged rows, so the misses "
            "and the recall may be biased. Mark as audited only rows that were drawn at random."
        )


def warn_if_audit_is_uneven(counts: Array) -> None:
    """From each group's counts, by Chernoff's bound on how far its share of the audit could be."""
    drawn, sizes = counts[:, AUDITED].sum(axis=1), counts[:, :ALERTS].sum(axis=(1, 2))
    expected = sizes * (drawn.sum() / max(1, sizes.sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.where(drawn > 0, drawn * np.log(drawn / expected), 0) - drawn + expected
    if surprise.max() > math.log(2 * len(counts) / _FALSE_ALARM):
        warn(
            "The groups were audited at different rates, so the misses and the recall of all the "
            "rows together may be biased. Each group's own figures stand."
        )
