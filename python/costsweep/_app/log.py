"""What apply wrote: the logs that ``--earlier`` names, and the rolling file of ``--state``."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, quoted
from costsweep._app.files import Array
from costsweep._app.files.arrow import arrow, dictionary_encode, stacked_texts, to_numpy
from costsweep._app.files.columns import meaning
from costsweep._app.files.formats import may_be_empty
from costsweep._app.files.ids import is_named_as_id, likely_ids, read_texts
from costsweep._app.files.keys import BLANK_NAME
from costsweep._app.files.output import Decisions, format_of, write_decisions
from costsweep._app.files.reader import Reader
from costsweep._app.files.repeats import refuse_repeated_alerts, refuse_repeated_files, unmarked
from costsweep._app.files.source import EmptyFile, Source
from costsweep._app.files.table import Role, Table, Wanted
from costsweep._app.stored import Stored

_BATCH = "costsweep_batch"  # in a state: a digest of the batch that raised each alert
_MARKS = {1: True, "t": True, "y": True, 0: False, "f": False, "n": False, BLANK_NAME: False}


class Alerts(NamedTuple):
    """Some alerts' columns, as Arrow's text."""

    texts: dict[str, Any]
    size: int
    is_logged: bool = True  # or else they came without decisions, and may not all be alerts

    def take(self, mask: Array) -> "Alerts":
        """Select alerts by a mask."""
        rows = np.flatnonzero(mask)
        return self._replace(texts={x: y.take(rows) for x, y in self.texts.items()}, size=len(rows))

    def column(self, name: str) -> Any:
        """Return a column, which is blank if these alerts lack it."""
        return self.texts.get(name, arrow().chunked_array([arrow().nulls(self.size, "string")]))

    def as_table(self) -> Table:
        """Return a table that a `Reader` can complete."""
        return Table(np.ones(self.size, np.bool_), {}, self.texts, {})

    @classmethod
    def joined(cls, parts: Sequence["Alerts"]) -> "Alerts":
        """Put the alerts of each part after those of the last."""
        names = dict.fromkeys(name for x in parts for name in x.texts)
        texts = {name: stacked_texts([x.column(name) for x in parts]) for name in names}
        return cls(texts, sum(x.size for x in parts), all(x.is_logged for x in parts))


class Log:
    """Reads the earlier alerts for one batch. ``decision`` is the column of decisions."""

    def __init__(
        self, reader: Reader, stored: Stored, decision: str, wanted: Wanted, batch: Source
    ) -> None:
        self.reader, self.stored, self.decision = reader, stored, decision
        self.wanted, self.batch = wanted, batch

    def read(self, files: Sequence[str]) -> Alerts:
        """Read the alerts in the files of ``--earlier``."""
        refuse_repeated_files(files)
        sought = Wanted(None, [self.decision], self.wanted.keys)
        try:
            sources = [x for _, x in self.reader.sources(files, sought)] if files else []
        except EmptyFile as error:
            if not all(may_be_empty(x) or Path(x).is_dir() for x in files):
                raise _lost_alerts(error) from None
            sources = []
        parts = list(map(self.rows_of, sources))
        self.refuse_repeats([(x, mask) for x, (_, mask) in zip(sources, parts, strict=True)])
        return Alerts.joined([rows.take(mask) for rows, mask in parts])

    def rows_of(self, source: Source, others: Sequence[str] = ()) -> tuple[Alerts, Array]:
        """Return a file's keys and any other columns, and a mask of the rows that are alerts.

        A table with scores but no decisions may be a batch that is still to be decided, so only
        one that has neither is taken to hold alerts alone.
        """
        name, keys = self.decision, [*self.wanted.keys, *((Role.PARTNER, x) for x in others)]
        is_logged = source.has(name) or source.has(self.wanted.scores[0])
        is_marked = is_logged and not self.stored.actions
        keys += [(Role.ID, name)] * (is_logged and not is_marked)
        wanted = Wanted(name if is_marked else None, [], keys, deciding=[name])
        table = self.reader.table(source, wanted)[0]
        self.reader.rows_to_drop([table], wanted)
        texts = {x: unmarked(column) for x, column in table.keys.items()}
        is_alert = table.positive | (not is_logged)
        if is_logged and not is_marked:
            is_alert = self.stored.is_alert(read_actions(self.stored, texts.pop(name), name))
        return Alerts(texts, len(is_alert), is_logged), is_alert

    def refuse_repeats(self, logs: Sequence[tuple[Source, Array]]) -> None:
        """Refuse an alert that is in two of these files, or in one of them and in the batch."""
        refuse_repeated_alerts(self.reader, logs, self.batch, self.wanted)


class State:
    """The file of the alerts that still matter, as it stands before one batch.

    It also keeps their scores and ids, and which batch raised them, to tell if rows come again.
    ``rows`` marks those of the batch's table that are decided on.
    """

    def __init__(self, file: str, log: Log, table: Table, rows: Array) -> None:
        self._file, self._log, self._seen = file, log, _version_of(file)
        self._format, self._score = format_of(file), log.wanted.scores[0]
        ids = likely_ids([log.batch], [self._score, *log.wanted.key_names])
        texts = {x: table.keys[x] for x in log.wanted.key_names}
        texts |= read_texts(log.reader, [log.batch], ids) if ids else {}
        self._scores = table.numbers[self._score]
        self._digest = _digest_of(self._scores, list(texts.values()))
        kept = {x: y for x, y in texts.items() if x not in ids or is_named_as_id(x)}
        self._rows, self._is_decided = Alerts(kept, len(rows)), rows
        self._recorded = Alerts({}, 0)  # this batch's alerts, if it was decided before

    @property
    def is_retry(self) -> bool:
        """Whether the file already has this batch's alerts."""
        return bool(self._recorded.size)

    def read(self, seeds: Sequence[str]) -> Alerts:
        """Read the alerts of other batches. Before there is a file, they are in ``seeds``."""
        log = self._log
        if self._seen is None:
            return log.read(seeds)
        if seeds:
            raise UserError(
                f"{self._file} already holds the earlier alerts, so they would count twice. Drop "
                "--earlier, which is only for starting a new state."
            )
        try:
            source = log.reader.open_own(self._file, log.wanted.key_names)
        except EmptyFile as error:
            raise _lost_alerts(error) from None
        known = [*log.wanted.key_names, log.decision]
        rows, is_alert = log.rows_of(source, [x for x in source.names if x not in known])
        if not (source.has(_BATCH) or (is_alert.all() and set(source.names) <= set(known))):
            raise UserError(
                f"{self._file} is not a state that apply wrote, and rewriting it would lose its "
                "rows. Pass it once as --earlier, and give --state a new name."
            )
        is_own = to_numpy(arrow("compute").equal(rows.column(_BATCH).fill_null(""), self._digest))
        log.refuse_repeats([(source, is_alert & ~is_own)] * (not is_own.any()))
        self._recorded = rows.take(is_own)
        return rows.take(is_alert & ~is_own)

    def check_retry(self, is_alert: Array) -> None:
        """Refuse a batch that was decided before, unless it has the same alerts again."""
        now, before = self._raised(is_alert), self._recorded
        names = (x for x in now.texts if x != self._score)
        if now.size != before.size or not all(now.texts[x].equals(before.column(x)) for x in names):
            raise UserError(
                f"{self._log.batch.shown} was decided before, and would now get other decisions, "
                f"since the policy or the alerts in {self._file} have changed. Use the output of "
                "that run."
            )

    def write(self, before: Alerts, is_alert: Array, draft: Path) -> None:
        """Write the earlier alerts that still matter, and then the batch's own."""
        log, alerts = self._log, Alerts.joined([before, self._raised(is_alert)])
        source = log.reader.in_memory(alerts.texts, self._file)
        scores = arrow("compute").replace_substring(alerts.texts[self._score], ",", ".")
        decisions = Decisions.of(
            np.ones(alerts.size, np.bool_),
            {log.decision: np.full(alerts.size, log.stored.alerts[0])},
            source.column(self._score),
            to_numpy(scores.cast("double").fill_null(np.nan)),
        )
        write_decisions(source, decisions, draft, self._format)

    def check_unchanged(self) -> None:
        """Refuse to replace a file that another run has written since it was read."""
        if _version_of(self._file) != self._seen:
            raise UserError(
                f"Another run changed {self._file} meanwhile, so both could give away the same "
                "places. Nothing was written. Run this one again, and run one at a time."
            )

    def _raised(self, is_alert: Array) -> Alerts:
        mask = self._is_decided.copy()
        mask[self._is_decided] = is_alert
        alerts, mark = (
            self._rows.take(mask),
            "," if self._log.reader.options.decimal == "comma" else ".",
        )
        added = {
            self._score: [repr(x).replace(".", mark) for x in self._scores[mask].tolist()],
            _BATCH: [self._digest] * alerts.size,
        }
        texts = {x: arrow().chunked_array([y], "string") for x, y in added.items()}
        return alerts._replace(texts=alerts.texts | texts)


def read_actions(stored: Stored, texts: Any, name: str) -> Array:
    """Read a column of a ladder's logged actions, as the ladder spells them."""
    distinct, of_row = dictionary_encode(unmarked(texts).fill_null(""))
    spelled, logged = {x.strip(): x for x in stored.actions}, distinct.to_pylist()
    if others := [x for x in logged if x.strip() not in spelled]:
        raise UserError(
            f"The column {quoted(name)} has the action {quoted(others[0])}, which this ladder does "
            "not take. Pass what apply wrote with the same ladder."
        )
    return np.array([spelled[x.strip()] for x in logged], object)[of_row]  # type: ignore[no-any-return]


def read_marks(table: Table, name: str, flag: str) -> Array:
    """Read a completed table's column of true and false as booleans. A blank is false."""
    column = table.keys[Role.GROUP, name]
    names = column.dictionary.to_pylist()
    marks = {x: _MARKS.get(meaning(x)) for x in names}
    if others := [x for x, mark in marks.items() if mark is None]:
        raise UserError(
            f"The column {quoted(name)} holds {quoted(others[0])}, but {flag} needs true or false, "
            "as apply writes them."
        )
    is_marked = np.array([marks[x] for x in names])[column.indices.to_numpy()]
    return np.asarray(is_marked & (table.gaps.get(name, 0) == 0))


def _lost_alerts(error: EmptyFile) -> UserError:
    return UserError(
        f"{error} Without its alerts, their places and snoozes would be given again. Get a new "
        "copy or, if there were no earlier rows, leave it out."
    )


def _version_of(file: str) -> tuple[int, ...] | None:
    """Return what changes whenever a file is replaced, or None if there is no such file."""
    if not os.path.exists(file):
        return None
    status = os.stat(file)
    return status.st_ino, status.st_mtime_ns, status.st_size


def _digest_of(scores: Array, columns: Sequence[Any]) -> str:
    """Return a name for a batch's rows. It starts with a letter, so that it stays text."""
    digest = hashlib.sha256(scores.astype("<f8").tobytes())
    for column in columns:
        cells = column.fill_null("").cast("large_binary").combine_chunks()
        whole = arrow().LargeListArray.from_arrays([0, len(cells)], cells)
        separator = arrow().scalar(b"\0", "large_binary")
        digest.update(arrow("compute").binary_join(whole, separator)[0].as_py())
    return f"x{digest.hexdigest()[:20]}"
