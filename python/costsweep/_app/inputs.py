"""What the flags describe: a scenario or a stored policy, and the columns that it needs."""

import contextlib
import dataclasses
import math
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import costsweep as cs
from costsweep._app.arguments import MIN_CASES, number
from costsweep._app.errors import UserError, flag_of, quoted
from costsweep._app.files.arrow import arrow, comparable, dense_ranks, ordered_categorical, to_numpy
from costsweep._app.files.names import short_names
from costsweep._app.files.options import Options
from costsweep._app.files.reader import Reader
from costsweep._app.files.table import ONSET, Events, Role, Table, Wanted
from costsweep._app.report import About, Origin, for_report
from costsweep._core.nouns import name_episodes
from costsweep._toolkit.presentation import RULE_KEYWORDS

_T = TypeVar("_T")
_OUTCOMES, _OUTCOMES_OF_POSITIVES = ("tp", "fp", "fn", "tn"), ("tp", "fn")
# Each of these has a flag of the same name.
_SCENARIO_KEYWORDS = [x.name for x in dataclasses.fields(cs.Scenario) if x.name != "costs"]
_RESAMPLES = 1000
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
LENGTH_FORMS = "a length such as 30m, 6h, 1d or 1w, a number in the unit of --time"


class ScenarioArgs:
    """The scenario that the flags state, and the columns and keywords that go with it.

    What no flag states comes from the ``stored`` scenarios. They must agree on the costs and the
    limits, and each keeps its own alerting rule, so there is one of ``scenarios`` for each. The
    ``reader`` tells whether a flag's value is the name of a column.
    """

    def __init__(
        self, given: Namespace, reader: Reader | None = None, stored: Sequence[cs.Scenario] = ()
    ) -> None:
        self._given, self._reader = given, reader
        typed = {x: text for x in _OUTCOMES if (text := getattr(given, f"{x}_cost")) is not None}
        costs = {outcome: self._number_or_name(text) for outcome, text in typed.items()}
        self._amounts = [typed[x] for x, cost in costs.items() if isinstance(cost, float)]
        parts = {name: getattr(given, name) for name in _SCENARIO_KEYWORDS}
        parts["costs"] = _stated_costs(costs, given)
        if given.max_alerts is not None:
            parts["max_alerts"] = self._number_or_name(given.max_alerts)
        parts["per"] = given.per and self._periods(given.per)
        parts["snooze"] = given.snooze and parse_length(given.snooze)
        if given.snooze and parts["snooze"] is None:
            raise UserError(
                f"--snooze takes {LENGTH_FORMS}, or inf. It was given {quoted(given.snooze)}."
            )
        parts = {name: x for name, x in parts.items() if x is not None}
        each = [vars(scenario) | parts for scenario in stored] or [parts]
        for name in ("costs", *_SCENARIO_KEYWORDS):
            if name not in RULE_KEYWORDS:
                _check_shared(name, each)
        if isinstance(parts.get("max_alerts"), str) and any(x.get("per") is None for x in each):
            raise UserError(
                f"--max-alerts takes a number or, with --per, a column. It was given "
                f"{quoted(parts['max_alerts'])}."
            )
        self.scenarios = [self.with_onset(cs.Scenario(**x)) for x in each]
        self.scenario = self.scenarios[0]
        if self.scenario.episode is not None:
            name_episodes()

    def wanted(
        self,
        scores: list[str],
        clusters: str | None = None,
        by: Sequence[str] = (),
        ranking: Sequence[str] = (),
        ladders: Sequence[Wanted] = (),
    ) -> Wanted:
        """Return the columns to read, in order to evaluate these scores under the scenario.

        ``ranking`` names the costs that a rank by saving needs in every row, and ``ladders``
        has the columns of any ladders.
        """
        given, scenario, costs = self._given, self.scenario, cost_columns(self.scenario)
        ranking = costs if getattr(given, "rank", None) == "saving" else ranking
        wanted, *for_other_rules = (decision_columns(x, scores, ranking) for x in self.scenarios)
        for other in (*for_other_rules, *ladders):
            wanted = wanted.plus(other)
        keys = [(Role.GROUP, x) for x in by] + [(Role.ID, x) for x in [clusters] if x is not None]
        onsets = {x.onset for x in self.scenarios if x.onset is not None and not given.events}
        keys += [(Role.ONSET, x) for x in sorted(onsets)]
        others = [*wanted.numbers, *filter(None, [given.sample_weight])]
        classes = {
            (x, outcome in _OUTCOMES_OF_POSITIVES)
            for outcome in _OUTCOMES
            if (x := getattr(scenario.costs, outcome, None)) in costs
        }
        if scenario.episode is not None:  # a repeat on a positive row is a false alarm
            classes |= {(x, True) for x, _ in classes}
        return wanted._replace(
            label=given.label,
            numbers=[*others, *costs],
            keys=[*wanted.keys, *keys],
            weight=given.sample_weight,
            amounts=self._amounts,
            events=events_of(given, scenario),
            class_costs=[
                (x, y) for x, y in classes if (x, not y) not in classes and x not in others
            ],
        )

    def keywords(self, table: Table) -> dict[str, Any]:
        """Return the keywords that the library needs besides labels, scores and the scenario."""
        weight = self._given.sample_weight
        weights, columns = None if weight is None else table.numbers[weight], cost_data(table)
        if ONSET in columns:
            columns[str(self.scenario.onset)] = columns.pop(ONSET)
        return {"sample_weight": weights, "cost_data": columns}

    def with_onset(self, scenario: cs.Scenario) -> cs.Scenario:
        """Return the scenario with the onsets that these rows have, which a stored one may not."""
        given, onset = self._given, scenario.onset
        if given.events is not None and scenario.episode is not None:
            # The events' own column may have the name of one that the rows need.
            taken = decision_columns(scenario, [], cost_columns(scenario)).names
            onset = (
                f"{given.event_time} of the event"
                if given.event_time in taken
                else given.event_time
            )
        elif onset is not None and given.onset is None and not self._is_column(onset):
            onset = None
        return dataclasses.replace(scenario, onset=onset)

    def clusters(self, table: Table) -> Any:
        """Return the column that ``--clusters`` names, or None."""
        return table.keys.get((Role.ID, self._given.clusters))

    def resampling(self, table: Table, *, needed: bool = False) -> dict[str, Any]:
        """Return the library's keywords for intervals. If ``needed``, they cannot be left out."""
        given = self._given
        resamples = _RESAMPLES if given.resamples is None or needed else given.resamples
        return {"resamples": resamples, "seed": given.seed or 0, "clusters": self.clusters(table)}

    def _periods(self, texts: Sequence[str]) -> Any:
        """Read each ``--per`` as a length, or keep it as a column's name."""
        parts = [
            x if (length := parse_length(x)) is None or self._is_column(x) else length
            for x in dict.fromkeys(texts)
        ]
        if sum(not isinstance(x, str) for x in parts) > 1:
            raise UserError("--per takes any number of columns, but only one length.")
        return tuple(parts) if len(parts) > 1 else parts[0]

    def _is_column(self, text: str) -> bool:
        given = self._given
        named = [x for x in (given.label, given.time, *getattr(given, "score", ())) if x]
        return self._reader is not None and self._reader.has_column(text, given.files[0], named)

    def _number_or_name(self, text: str) -> float | str:
        """Read a flag's value as a number, or keep it as a column's name.

        A formatted number, such as $5, is a name if the file has such a column.
        """
        is_formatted = re.search(r"\d", text) and not re.fullmatch(r"[-+\d\s._/eE]+", text)
        if not (is_formatted and self._is_column(text)):
            with contextlib.suppress(ValueError):
                if math.isfinite(value := number(text)) or text == self._given.max_alerts:
                    return value
        return text


def cost_columns(scenario: cs.Scenario) -> list[str]:
    """Return the columns that a scenario's costs name."""
    if not isinstance(scenario.costs, cs.Costs):
        return []
    costs = (getattr(scenario.costs, outcome) for outcome in _OUTCOMES)
    return [cost for cost in costs if isinstance(cost, str)]


def ranking_costs(policy: cs.Policy) -> list[str]:
    """Return the columns of costs that a policy needs in order to decide."""
    return cost_columns(policy.scenario) if policy.rank == "saving" else []


def decision_columns(scenario: cs.Scenario, scores: Sequence[str], costs: Sequence[str]) -> Wanted:
    """Return the columns that it takes to decide on rows, given the costs that rank them."""
    per = scenario.per if isinstance(scenario.per, tuple) else [scenario.per]
    time = Role.LOCAL_TIME if any(isinstance(x, timedelta) for x in per) else Role.TIME
    roles = [*((Role.PERIOD, x) for x in per), (Role.ID, scenario.episode), (time, scenario.time)]
    keys = [(role, name) for role, name in roles if isinstance(name, str)]
    budgets = [x for x in [scenario.max_alerts] if isinstance(x, str)]
    wanted = Wanted(None, [*scores, *costs, *budgets], keys, scores=scores)
    return wanted._replace(deciding=wanted.names if keys else ())


def events_of(given: Namespace, scenario: cs.Scenario) -> Events | None:
    """Return how ``--events`` labels the rows, or None without that flag."""
    if given.events is None:
        return None
    if scenario.episode is None or scenario.time is None:
        raise UserError("--events needs --episode and --time, to find the rows before each event.")
    lengths = list(map(parse_length, given.window.split(":")))
    if None in lengths or len(lengths) > 2:
        raise UserError(
            f"--window takes {LENGTH_FORMS}, or two such as 12h:1h. "
            f"It was given {quoted(given.window)}."
        )
    window = tuple(lengths) if len(lengths) > 1 else lengths[0]
    return Events(scenario.episode, scenario.time, window, scenario.zone)


def moments_of(table: Table, name: str) -> Any:
    """Return a completed table's column of times as NumPy's numbers, durations or times in UTC."""
    times: Any = table.keys.get((Role.TIME, name), table.keys.get((Role.LOCAL_TIME, name)))
    if isinstance(times, np.ndarray):
        return times
    if str(times.type).endswith("string"):
        times = times.cast(arrow().timestamp("ns", "UTC"))
    return comparable(times).view(f"M8[{times.type.unit}]")


def first_rows(given: Namespace, scenario: cs.Scenario, table: Table) -> Any:
    """Return each episode's earliest row, or None if there are no episodes or no groups."""
    if scenario.episode is None or not given.by:
        return None
    order = np.argsort(moments_of(table, str(scenario.time)), kind="stable")
    return order[np.unique(table.keys[Role.ID, scenario.episode][order], return_index=True)[1]]


def groups_of(given: Namespace, table: Table) -> Any:
    """Return the groups that the columns of ``--by`` make together, or None if there are none."""
    columns = [table.keys[Role.GROUP, x] for x in dict.fromkeys(given.by)]
    if len(columns) < 2:
        return columns[0] if columns else None
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes = dense_ranks(codes * len(column.dictionary) + to_numpy(column.indices))
    examples = np.unique(codes, return_index=True)[1]
    names = zip(*(x.take(examples).to_pylist() for x in columns), strict=True)
    return ordered_categorical(codes, list(map(", ".join, names)))


def cost_data(table: Table) -> dict[str, Any]:
    """Return a completed table's columns by name, for the library's ``cost_data``.

    A column that was read in several ways is given as numbers, or else in its last `Role`.
    """
    keys = sorted(table.keys.items(), key=lambda item: item[0][0].value)
    return {name: x for (_, name), x in keys} | table.numbers


def origin_of(
    given: Namespace, files: Sequence[str], rows: int, dropped: int, reader: Reader | None = None
) -> Origin:
    """Describe where the rows came from, for a report or a verdict.

    Folders are left out of the names, unless they tell two of the command's files apart.
    """
    every = list(dict.fromkeys([*given.files, *filter(None, [getattr(given, "test", None)])]))
    names = dict(zip(every, short_names(every), strict=True))
    shown = ["standard input" if file == "-" else names[file] for file in files]
    joined, weight = given.join and Path(given.join).name, getattr(given, "sample_weight", None)
    events = reader.events.sentences[tuple(files)] if reader and reader.events else ()
    return Origin(shown, rows, dropped, given.label, weight, label_file=joined, events=events)


def about(given: Namespace) -> About:
    """Return what a page takes from the command line."""
    return About(given.title, given.warnings, given.min_cases or MIN_CASES)


def by_group(
    given: Namespace, table: Table, first_rows: Any, compute: Callable[[Any], _T]
) -> tuple[_T, _T, Any]:
    """Compute a result by group. Also return the one for any report, and that one's groups."""
    by = groups_of(given, table)
    if given.report is None:
        return (result := compute(by)), result, by
    return for_report(about(given), by, first_rows, compute)


def options_of(given: Namespace, pos_label: str | None) -> Options:
    """Return the options for reading files that the flags state."""
    stated = {name: getattr(given, name) for name in Options._fields if hasattr(given, name)}
    return Options(**stated)._replace(pos_label=pos_label)


def reading_flags(given: Namespace) -> list[str]:
    """Return the arguments with which another command would read the same rows, without folders."""
    flags = [Path(file).name or file for file in given.files]
    for name in ("label", "sample_weight", *Options._fields):
        value = getattr(given, name)
        value = Path(value).name if name in ("join", "events") and value else value
        for x in value if isinstance(value, list) else filter(None, [value]):
            flags.append(flag_of(name) if x is True else f"{flag_of(name)}={x}")
    return flags


def _check_shared(name: str, each: Sequence[dict[str, Any]]) -> None:
    """Refuse scenarios that differ in their costs or in a limit. A budget is not a limit."""
    limited = [x for x in each if name != "max_alerts" or x.get("per") is None]
    if len({x.get(name) for x in limited}) > 1:
        flag = "--fp-cost and --fn-cost, or a range" if name == "costs" else flag_of(name)
        raise UserError(f"The policies differ in their {name}. To judge them alike, give {flag}.")


def parse_length(text: str) -> timedelta | float | None:
    """Parse a length such as 6h, or a plain number. Return None for any other text."""
    if match := re.fullmatch(rf"(\d*\.?\d+) ?({'|'.join(_SECONDS)})", text.strip(), re.IGNORECASE):
        # 1M is refused, since it would be a month to pandas.
        return (
            None if match[2] == "M" else timedelta(0, float(match[1]) * _SECONDS[match[2].lower()])
        )
    with contextlib.suppress(ValueError):
        return float(text)
    return None


def _stated_costs(costs: dict[str, Any], given: Namespace) -> cs.Costs | cs.CostRange | None:
    """Return the costs or the range that the flags state, or None if they state neither."""
    ranges = {x: tuple(ends) for x in ("fn_to_fp", "fp_to_fn") if (ends := getattr(given, x))}
    if bool(costs) + len(ranges) > 1:
        raise UserError(
            "Give the costs one way: --fp-cost with --fn-cost, --fn-to-fp or --fp-to-fn."
        )
    if not costs:
        return cs.CostRange(**ranges) if ranges else None
    if not {"fp", "fn"} <= set(costs):
        raise UserError("Give both --fp-cost and --fn-cost, or a range such as --fn-to-fp 6 9.")
    return cs.Costs(**costs)
