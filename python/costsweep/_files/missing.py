"""What to say of values that cannot be used."""

import re
from collections.abc import Callable

import numpy as np

from costsweep._files.columns import Columns
from costsweep._files.errors import UserError, quoted
from costsweep._files.nested import example_part
from costsweep._files.source import Source
from costsweep._files.table import Table, Wanted, any_of
from costsweep._input.columns import Array
from costsweep._support.errors import warn

_FEW_ROWS, _FEW_SHARE = 2, 0.05
PARTLY_LABELLED = (
    " If only some rows were checked, as for a policy in use, run 'costsweep monitor'."
)
_CAUSES = {
    r"\*[\d.]+": "Weka puts a * on the predicted class's probability. Remove every *.",
    r"[cds]|continuous|discrete|string": "It may be one of the two rows of types and roles that "
    "Orange writes under the header. Delete both.",
    r"[-+]?inf(inity)?|.*\de\+?\d{3,}": "Replace it with a finite number.",
}


def check_readable(columns: Columns, drop: bool) -> None:
    """Values that are there but unreadable are seldom a fair sample, so dropping them is never
    advised."""
    unreadable = {i: x for i in columns.missing if (x := columns.unreadable(i)).any()}
    if not unreadable:
        return
    row, column = min((int(np.argmax(mask)), column) for column, mask in unreadable.items())
    source = columns.source
    advice = _advice(source.name_of(column), source.cell(row, column))
    message = f"{describe_gap(source, column, row)} {advice}"
    if not drop or unreadable[column].all():
        raise UserError(message)
    count = int(unreadable[column].sum())
    warn(f"{message} Dropping such rows ({count:,} here) may bias the result.")


def describe_gap(source: Source, column: int, row: int) -> str:
    cell = source.cell(row, column)
    fault = f"{quoted(cell)} is not a usable value" if cell else "no value"
    return f"{source.where(row, column)}: {fault}."


def rows_to_drop(
    table: Table, wanted: Wanted, drop: bool, describe: Callable[[int], str]
) -> Array | None:
    """Those that lack a value which they need, if they may be dropped."""
    of_class = dict(wanted.of_class)
    masks = {name: gaps > 0 for name, gaps in table.gaps.items() if name not in wanted.optional}
    masks |= {x: masks[x] & (table.positive == of_class[x]) for x in of_class.keys() & masks}
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    if (dropped := any_of(list(masks.values()))) is None:
        return None
    undecided = any_of([masks.get(x) for x in wanted.deciding])
    decided = dropped & bool(wanted.deciding) & (True if undecided is None else ~undecided)
    row = int(np.argmax(decided if decided.any() else dropped))
    name = next(name for name, mask in masks.items() if mask[row])
    finding = describe(int(table.gaps[name][row]))
    hint = PARTLY_LABELLED * (name is None and bool(wanted.scores))
    if decided.any():
        raise changes_alerts(finding, hint)
    harm = harm_of_dropping(dropped, table.positive if wanted.label else None)
    if any(x in of_class for x in masks):
        harm = "lose rows of only one class"
    act = "--drop-missing" if name in wanted.scores else "Dropping them"
    check_dropping(finding, harm, drop, act, hint)
    return dropped


def harm_of_dropping(dropped: Array, positive: Array | None) -> str | None:
    """Few rows can hardly move a result, whichever they are."""
    if positive is None:
        return None
    if len(np.unique(positive[~dropped])) < 2:
        return "leave at most one class"
    is_few = dropped.sum() <= max(_FEW_ROWS, _FEW_SHARE * len(dropped))
    return None if is_few else f"lose {dropped.mean():.0%} of the rows"


def check_dropping(
    finding: str, harm: str | None, drop: bool, act: str = "Dropping them", hint: str = ""
) -> None:
    if not drop:
        advice = (
            f"Mend such rows. {act} would {harm}" if harm else "Mend it, or pass --drop-missing"
        )
        raise UserError(f"{finding} {advice}.{hint}")
    if harm:
        warn(f"{finding} To drop such rows is to {harm}, so the result may be biased.{hint}")


def changes_alerts(finding: str, hint: str) -> UserError:
    return UserError(
        f"{finding} Such a row can take a place or start a snooze, so leaving it out would change "
        f"other rows' alerts. Mend it, or keep to periods or episodes that lack nothing.{hint}"
    )


def _advice(name: str, cell: str) -> str:
    if part := example_part(name, cell):
        return f"Name one number in it, such as {quoted(part)}. Elements count from 0."
    if cell == name:
        return "The header is there twice. Remove the second."
    causes = (cause for form, cause in _CAUSES.items() if re.fullmatch(form, cell, re.IGNORECASE))
    return next(causes, "Mend it.")
