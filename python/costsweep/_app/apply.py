"""The apply command: a policy's or a ladder's decision on each row of a file."""

import contextlib
import math
import warnings
from argparse import Namespace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

import costsweep as cs
from costsweep._app.errors import UserError, quoted, tell
from costsweep._app.files import Array
from costsweep._app.files.arrow import comparable, without_names
from costsweep._app.files.names import matches
from costsweep._app.files.output import Decisions, Format, replacing, write_decisions
from costsweep._app.files.reader import Reader, reading
from costsweep._app.files.source import Source
from costsweep._app.files.table import Role, Table, Wanted, stacked
from costsweep._app.inputs import cost_data, options_of
from costsweep._app.log import Alerts, Log, State
from costsweep._app.stored import Stored, read_stored
from costsweep._toolkit import presentation


class _Batch(NamedTuple):
    """The rows to decide on and the earlier alerts, as the library takes them."""

    scores: Array
    columns: dict[str, Any]
    earlier: dict[str, Any] | None


def apply_stored(given: Namespace, output_format: Format) -> dict[str, Any]:
    """Write a copy of the file with its decisions, and return the counts to report.

    They are the rows written, the rows with each decision, and the rows dropped.
    """
    stored = read_stored(given.policy)
    score, decider = stored.score_column(given.score), stored.decider
    wanted = stored.wanted(score)._replace(only_decides=True)
    name = stored.decision if given.decision is None else given.decision
    _check_flags(given, wanted)
    with reading(options_of(given, None)) as reader:
        source = reader.open(given.file, wanted)
        _check_new_columns(source, name, given)
        if source.unread:
            raise UserError(
                f"The output would lack the array {quoted(source.unread[0])} of {source.shown}, "
                "which holds Python objects. Save it as text, with astype(str), or leave it out."
            )
        table, blank = reader.table(source, wanted)
        dropped = reader.rows_to_drop([table], wanted)
        is_decided = np.ones_like(table.positive) if dropped is None else ~dropped
        kept = np.ones_like(table.positive) if blank is None else ~blank
        kept[kept.copy()] = is_decided
        log = Log(reader, stored, name, wanted, source)
        state = None if given.state is None else State(given.state, log, table, is_decided)
        before = state.read(given.earlier) if state else log.read(given.earlier)
        rows = _Rows(reader, stored, wanted, table, dropped)
        batch = rows.with_earlier(before)
        if state:
            before, decisions = _decide_from_state(given, stored, batch, before)
        else:
            decisions = decider.predict(
                batch.scores, cost_data=batch.columns, earlier=batch.earlier
            )
        added, is_alert = {name: decisions}, stored.is_alert(decisions)
        if given.priority is not None:
            added[given.priority] = _priority(decider, batch)
        if given.audit is not None:
            added["audit"] = _draw_audit(given, stored, rows, before) & ~is_alert
        if state and state.is_retry:
            state.check_retry(is_alert)
            tell("note", f"{source.shown} was decided before. Its decisions are the same again.")
        with replacing(given.output) as draft, contextlib.ExitStack() as sooner:
            columns = Decisions.of(kept, added, source.column(score), batch.scores)
            write_decisions(source, columns, draft, output_format)
            # The state goes first, so that no alert is ever acted on without being remembered.
            if state and not state.is_retry:
                state.write(before, is_alert, sooner.enter_context(replacing(given.state)))
                state.check_unchanged()
    if isinstance(decider, cs.Ladder):
        counts: Any = {"actions": {x: int((decisions == x).sum()) for x in decider.actions}}
    else:
        counts = {"flagged": int(decisions.sum())}
    if given.audit is not None:
        counts["audit"] = int(added["audit"].sum())
    return {"rows": len(decisions), **counts, "dropped": reader.dropped}


class _Rows:
    """The rows to decide on. Their keys stay text until the earlier alerts are known."""

    def __init__(
        self, reader: Reader, stored: Stored, wanted: Wanted, table: Table, dropped: Array | None
    ) -> None:
        self._reader, self._stored, self._wanted = reader, stored, wanted
        self._numbers = reader.complete(table, wanted._replace(keys=()), dropped).numbers
        table = table._replace(numbers={}, gaps={})
        self._texts = table if dropped is None else table.take(~dropped)
        self.scores = self._numbers[wanted.scores[0]]

    def with_earlier(self, before: Alerts, *, by_name: bool = False) -> _Batch:
        """Read the keys of the rows and the alerts as one column, so that equal keys stay equal.

        Episodes and periods become numbers, or with ``by_name``, the same text in every batch.
        """
        texts, size = (
            stacked([self._texts, *[before.as_table()] * bool(before.size)]),
            len(self.scores),
        )
        both = self._reader.complete(texts, self._wanted, None)
        if not len(both.positive):
            both = _with_empty_times(both, self._stored.scenario)
        keys = {
            (role, name): _first_texts(x, texts.keys[name])
            if by_name and role in (Role.ID, Role.PERIOD)
            else without_names(x)
            for (role, name), x in both.keys.items()
        }
        own, earlier = (
            cost_data(both._replace(keys={name: _slice_key(x, rows) for name, x in keys.items()}))
            for rows in (slice(size), slice(size, None))
        )
        if before.is_logged:
            earlier["flagged"] = np.ones(before.size, np.bool_)
        return _Batch(self.scores, own | self._numbers, earlier if before.size else None)


def _check_flags(given: Namespace, wanted: Wanted) -> None:
    if (given.earlier or given.state) and not wanted.keys:
        flag = "--earlier" if given.earlier else "--state"
        raise UserError(f"{flag} carries budgets and snoozes, and this policy has neither.")
    if given.audit is not None and not 0 < given.audit <= 1:
        raise UserError(f"--audit takes a share above 0, such as 0.02 or 2%, not {given.audit:g}.")
    if given.seed is not None and given.audit is None:
        raise UserError("--seed is for the audit's draw. Add --audit, or drop it.")


def _decide_from_state(
    given: Namespace, stored: Stored, batch: _Batch, before: Alerts
) -> tuple[Alerts, Array]:
    """Return the earlier alerts that still matter, and the batch's decisions."""
    stream = stored.decider.stream(batch.earlier)
    before = before.take(presentation.alerts_that_matter(stream))
    with warnings.catch_warnings(record=True) as caught:
        decisions = stream.predict(batch.scores, cost_data=batch.columns)
    if presentation.rows_too_late(stream) == len(decisions) > 0:
        raise UserError(
            f"Every row is older than the alerts that {given.state} still holds, so this batch may "
            "have been decided before. If it was, use that output. If not, pass the outputs of its "
            "time as --earlier, without --state."
        )
    for warning in caught:
        warnings.warn(warning.message, stacklevel=1)
    return before, decisions


def _check_new_columns(source: Source, decision: str, given: Namespace) -> None:
    """Refuse a new column whose name the file, or another new column, already has."""
    taken = list(source.names)
    new = [
        (None if given.audit is None else "audit", "Rename that one, since --audit writes it"),
        (decision, "Name the new one with --decision"),
        (given.priority, "Name the new one with --priority"),
    ]
    for name, advice in new:
        if name is not None and matches(name, taken):
            raise UserError(
                f"{source.shown} already has a column {quoted(name)}, or is to get one. {advice}."
            )
        taken += filter(None, [name])


def _priority(decider: cs.Policy | cs.Ladder, batch: _Batch) -> Any:
    """Return the values by which a queue of these rows is sorted."""
    if isinstance(decider, cs.Policy):
        return decider.priority(batch.scores, cost_data=batch.columns).astype(np.float64)
    # A ladder has no public counterpart of Policy.priority.
    savings = decider._priority(batch.scores, batch.columns)  # noqa: SLF001
    if savings is None:
        raise UserError("--priority orders a limited action's queue, and this ladder has none.")
    return savings


def _draw_audit(given: Namespace, stored: Stored, rows: _Rows, before: Alerts) -> Any:
    """Draw the rows that `Policy.audit` would, and perhaps some alerts too."""
    if isinstance(stored.decider, cs.Policy) and stored.scenario.episode is not None:
        scores, columns, earlier = rows.with_earlier(before, by_name=True)
        options: dict[str, Any] = {"seed": given.seed, "cost_data": columns, "earlier": earlier}
        return stored.decider.audit(scores, given.audit, **options)
    # Each row has a random number of its own, so a policy that flags nobody draws the same ones.
    return cs.Policy.at(math.inf).audit(rows.scores, given.audit, seed=given.seed)


def _first_texts(key: Any, texts: Any) -> Array:
    """Name each row's key by the text of the first row that has it."""
    _, firsts, of_row = np.unique(comparable(key), return_index=True, return_inverse=True)
    return np.array([x.strip() for x in texts.take(firsts).to_pylist()], object)[of_row]


def _with_empty_times(table: Table, scenario: cs.Scenario) -> Table:
    """Give a table with no rows the kind of times that the policy needs, since none shows it."""
    has_length = isinstance(scenario.snooze, timedelta) or scenario.zone is not None
    roles = {Role.LOCAL_TIME, Role.TIME} if has_length else {Role.LOCAL_TIME}
    times = {key: np.empty(0, "M8[us]") for key in table.keys if key[0] in roles}
    return table._replace(keys=table.keys | times)


def _slice_key(key: Any, rows: slice) -> Any:
    """Slice a key column. An empty slice of ISO text needs a type that says it holds times."""
    part = key[rows]
    return part if len(part) or isinstance(part, np.ndarray) else np.empty(0, "M8[us]")
