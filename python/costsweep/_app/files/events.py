"""Labels and onsets from the file that ``--events`` names."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app.errors import UserError, quoted, tell
from costsweep._app.files.arrow import stacked_texts, to_numpy
from costsweep._app.files.ids import refuse_near_misses
from costsweep._app.files.reader import Reader
from costsweep._app.files.table import ONSET, Events, Role, Table, Wanted, stacked
from costsweep._toolkit import presentation


class EventFile:
    """The events, which label each table of rows that the command reads."""

    def __init__(self, reader: Reader, events: Events) -> None:
        self._reader, self._events = reader, events
        self._file, self._time = str(reader.options.events), str(reader.options.event_time)
        wanted = Wanted(None, [], [(Role.ID, events.episode), (Role.TIME, self._time)])
        self._table = stacked([x for _, x in reader.parts([self._file], wanted)[0]])
        if lacking := reader.lacking(self._table, wanted):
            raise UserError(
                f"{lacking.gap.finding} Each event needs its episode and its time. Fill that in, "
                "or leave out the rows that are no events."
            )
        if not len(self._table.positive):
            raise UserError(f"There are no events in {self._file}.")
        self._times = reader.key(self._time, self._table.keys[self._time], Role.TIME)
        self.sentences: dict[tuple[str, ...], list[str]] = {}  # on the labels of each set of files

    @classmethod
    def of(cls, reader: Reader, events: Events) -> "EventFile":
        """Return the reader's file of events, which is read only once."""
        reader.events = reader.events or cls(reader, events)
        return reader.events  # type: ignore[no-any-return]

    def label(self, table: Table, files: Sequence[str]) -> Table:
        """Return the table with its labels and onsets, and without the rows that come too late.

        Rows that lack an episode or a time stay, to be refused or dropped like any others.
        """
        episode, time, window, zone = self._events
        keys = table.keys
        is_known = to_numpy(keys[episode].is_valid()) & to_numpy(keys[time].is_valid())
        known = table if is_known.all() else table.take(is_known)
        if not len(known.positive):
            return table
        ours, theirs = self._episode_numbers(known, ", ".join(files))
        rows = {episode: ours, time: self._reader.key(time, known.keys[time], Role.TIME)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the sentences below say the same
            labels = cs.event_labels(
                rows,
                {episode: theirs, self._time: self._times},
                episode=episode,
                time=time,
                event_time=self._time,
                window=window,
                zone=zone,
            )
        self.sentences[tuple(files)] = [presentation.describe_window(labels)]
        if labels.uncatchable:
            self.sentences[tuple(files)].append(presentation.describe_uncatchable(labels))
            tell("note", f"{', '.join(files)}: {presentation.describe_uncatchable(labels)}")
        places = (is_known.cumsum() - 1).clip(0)
        numbers = table.numbers | {ONSET: labels.onset[places]}
        labelled = table._replace(positive=labels.label[places] & is_known, numbers=numbers)
        return labelled.take(labels.keep[places] | ~is_known)

    def _episode_numbers(self, rows: Table, shown: str) -> list[Any]:
        """Return numbers for the rows and for the events that are equal where their ids are."""
        name, tables = self._events.episode, (rows, self._table)
        codes = self._reader.key(name, stacked_texts([x.keys[name] for x in tables]), Role.PARTNER)
        ours, theirs = np.split(codes, [len(rows.positive)])
        if (is_unused := ~np.isin(theirs, ours)).any():
            unpaired = rows.take(
                np.setdiff1d(
                    np.unique(ours, return_index=True)[1], np.flatnonzero(np.isin(ours, theirs))
                )
            )
            refuse_near_misses((shown, unpaired), (self._file, self._table.take(is_unused)), [name])
        if is_unused.all():
            own, other = (quoted(x.keys[name][0].as_py()) for x in tables)
            raise UserError(
                f"No event is of an episode in {shown}, which has ids such as {own}, while "
                f"{self._file} has {other}. Check that both have the same ids in {quoted(name)}."
            )
        return [ours, theirs]
