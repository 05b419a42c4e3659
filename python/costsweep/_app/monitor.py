"""The monitor command, which judges a policy or a ladder in use."""

from argparse import Namespace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

import costsweep as cs
from costsweep._app import report
from costsweep._app.errors import UserError, quoted, tell
from costsweep._app.files import Array
from costsweep._app.files.arrow import arrow
from costsweep._app.files.joining import pooled
from costsweep._app.files.names import matches
from costsweep._app.files.reader import Reader, reading
from costsweep._app.files.table import Role, Table, Wanted
from costsweep._app.inputs import (
    LENGTH_FORMS,
    by_group,
    cost_data,
    events_of,
    first_rows,
    moments_of,
    options_of,
    origin_of,
    parse_length,
)
from costsweep._app.log import read_actions, read_marks
from costsweep._app.stored import Stored, read_stored
from costsweep._core.nouns import NOUNS, name_episodes
from costsweep._toolkit import presentation


class Monitored(NamedTuple):
    """What the command found, and what a page on it needs."""

    monitoring: cs.Monitoring
    shown: cs.Monitoring  # with any small groups pooled
    stored: Stored
    origin: report.Origin
    days: float | None


class _Settling(NamedTuple):
    """How long an event can take to be reported, and the column that gives each row's age."""

    length: timedelta | float
    time: str
    text: str


def monitor_files(given: Namespace) -> Monitored:
    """Read the files, and judge the stored policy or ladder on them."""
    stored = read_stored(given.policy)
    if stored.scenario.episode is not None:
        name_episodes()
    score, settling = stored.score_column(given.score), _settling_of(given, stored.scenario)
    label = None if stored.pos_label is None or given.label is None else str(stored.pos_label)
    with reading(options_of(given, given.pos_label or label)) as reader:
        wanted = _columns(given, stored, score, settling)
        if given.audited is None and reader.has_column("audit", given.files[0], wanted.names):
            tell("note", "The column 'audit' is not used. To estimate the misses, pass --audited.")
        if (decision := _decision_column(given, stored, reader, wanted)) is not None:
            wanted = wanted._replace(keys=[*wanted.keys, (Role.GROUP, decision)])
        table = pooled(reader, given.files, wanted)
    scores, columns = table.numbers[score], cost_data(table)
    columns = {
        x: y for x, y in columns.items() if x in (*stored.wanted(score).names, *stored.costs)
    }
    logged = None if decision is None else _logged(stored, table, decision)
    labels, notes = np.where(table.gaps.get(None, 0), np.nan, table.positive), []
    if settling is not None:
        done = stored.decider.predict(scores, cost_data=columns) if logged is None else logged
        is_open = _is_recent(table, settling) & ~table.positive & ~stored.is_alert(done)
        labels[is_open] = np.nan
        notes.append(
            f"{int(is_open.sum()):,} unflagged {NOUNS.cases} with no event are less than "
            f"{settling.text} older than the latest one, so they count as having no label yet."
        )
    audited = None if given.audited is None else read_marks(table, given.audited, "--audited")
    options: dict[str, Any] = {"audited": audited, "pos_label": 1, stored.decision: logged}

    def compute(by: Any) -> cs.Monitoring:
        return stored.decider.monitor(labels, scores, by=by, cost_data=columns, **options)

    firsts = first_rows(given, stored.scenario, table)
    monitoring, shown, _ = by_group(given, table, firsts, compute)
    origin = origin_of(given, given.files, len(labels), reader.dropped, reader)
    origin = origin._replace(events=[*origin.events, *notes])
    return Monitored(
        monitoring, shown, stored, origin, presentation.days_in(stored.scenario, columns)
    )


def _columns(given: Namespace, stored: Stored, score: str, settling: _Settling | None) -> Wanted:
    wanted = stored.wanted(score)
    spare = [x for x in (*stored.costs, given.audited) if x not in (*wanted.names, *given.by)]
    keys = [(Role.GROUP, x) for x in (*given.by, given.audited) if x is not None]
    if settling is not None and settling.time != stored.scenario.time:
        keys.append((Role.TIME, settling.time))
    return wanted._replace(
        label=given.label,
        numbers=[*wanted.numbers, *stored.costs],
        keys=[*wanted.keys, *keys],
        optional={None, *spare},
        events=events_of(given, stored.scenario),
    )


def _decision_column(given: Namespace, stored: Stored, reader: Reader, wanted: Wanted) -> Any:
    """Return the column of logged decisions, or None if the rows have none."""
    if given.decision is not None:
        return given.decision
    if matches(stored.decision, [x for x in (given.label, *wanted.numbers) if x]):
        return None
    found = (reader.has_column(stored.decision, x, wanted.names, joined=False) for x in given.files)
    return stored.decision if any(found) else None


def _logged(stored: Stored, table: Table, name: str) -> Array:
    if not stored.actions:
        return read_marks(table, name, "--decision")
    texts = table.keys[Role.GROUP, name].dictionary_decode()
    return read_actions(stored, arrow().chunked_array([texts]), name)


def _settling_of(given: Namespace, scenario: cs.Scenario) -> _Settling | None:
    """Read ``--settled-after``. Return None if every row has settled."""
    text = given.settled_after
    if text is not None and given.unmatched is None:
        raise UserError("--settled-after is for a file of events. Add --unmatched negative.")
    if text is None and given.unmatched is not None:
        raise UserError(
            "With --unmatched negative, a row whose event has not been reported yet would pass for "
            "a true all-clear. Say how long a report can take, such as --settled-after 60d, or "
            "--settled-after 0 if they have all come."
        )
    length = parse_length(text or "0")
    if length is None or (isinstance(length, float) and not length >= 0):
        raise UserError(f"--settled-after takes {LENGTH_FORMS}, or 0. It was given {quoted(text)}.")
    if not length:
        if given.time is not None:
            raise UserError("--time is for a --settled-after above 0. Drop it.")
        return None
    if (time := given.time or scenario.time) is None:
        raise UserError(
            "--settled-after needs each row's age. Name the column of times, with --time."
        )
    return _Settling(length, time, text)


def _is_recent(table: Table, settling: _Settling) -> Array:
    """Mark the rows that are too young for every event to have been reported."""
    times, length = moments_of(table, settling.time), settling.length
    if isinstance(length, timedelta) != (times.dtype.kind in "mM"):
        needed = "a plain number" if isinstance(length, timedelta) else "a length such as 60d"
        raise UserError(
            f"--settled-after must be in the unit of {quoted(settling.time)}. Give {needed}."
        )
    age = np.timedelta64(length) if isinstance(length, timedelta) else length
    return np.asarray(times.max() - times < age)
