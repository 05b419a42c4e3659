"""The test and monitor commands, which judge frozen policies on new rows."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app import report
from costsweep._app.arguments import number
from costsweep._app.errors import UserError, quoted, tell
from costsweep._app.files.columns import meaning
from costsweep._app.files.joining import pooled
from costsweep._app.files.keys import BLANK_NAME
from costsweep._app.files.reader import reading
from costsweep._app.files.table import Role, Table
from costsweep._app.inputs import (
    ScenarioArgs,
    cost_data,
    options_of,
    origin_of,
    read_policy,
    score_column,
    to_decide,
)
from costsweep._core.engine import Rows
from costsweep._core.errors import muted
from costsweep._core.formatting import Block, as_text, printable
from costsweep._core.spec.costs import cost_names
from costsweep._core.spec.scenario import refuse_rule, replace
from costsweep._toolkit.comparisons.policies import compare_on
from costsweep._toolkit.intervals.resampling import read_resampling
from costsweep._toolkit.policies import held_out as explain
from costsweep._toolkit.policies.judge import Terms
from costsweep._toolkit.policies.verdict import judge_several


class Test:
    """Thresholds come before policies, so that a rule in use is the baseline."""

    def __init__(self, given: Namespace) -> None:
        if not (given.policy or given.threshold):
            raise UserError("Say what to test, with --policy or --threshold.")
        stored = _stored_policies(given.policy)
        with reading(options_of(given, _positive_label(given, stored))) as reader:
            stated = ScenarioArgs(given, reader, [policy.scenario for policy in stored.values()])
            scenario = stated.scenario
            if given.as_observed and scenario.prevalence is None:
                raise UserError("--as-observed ignores a stated prevalence, and there is none.")
            self._policies = {x: _rule(x, scenario) for x in given.threshold} | stored
            if len(self._policies) < len(given.threshold) + len(stored):
                raise UserError("--threshold states a rule twice. Give each once.")
            columns = [str(policy.model) for policy in self._policies.values()]
            costs = [name for x in stored.values() for name in x._ranking_costs]
            wanted = stated.wanted(columns, given.clusters, given.by, costs)
            table = pooled(reader, given.files, wanted)
        self._given, self._table, self._keywords = given, table, stated.keywords(table)
        self._origin = origin_of(given, given.files, len(table.positive), reader.dropped)
        self._applied = replace(scenario, prevalence=None) if given.as_observed else scenario
        rows = Rows(
            table.positive, self._applied, pos_label=None, **self._keywords
        ).with_whole_budgets()
        resampling = read_resampling(
            rows, confidence=0.95, optional=True, **stated.resampling(table)
        )
        groups = None if given.by is None else rows.groups(stated.by(table), "by")
        scores = {x.model: table.numbers[str(x.model)] for x in self._policies.values()}
        # A lone policy is tested as select tests it. A table's terms are no one policy's.
        first, *others = self._policies.values()
        size, odds = (None, None) if others else first._stated_for(scenario)
        terms = Terms(
            scenario, given.as_observed, resampling, None, None if given.max_alerts else size, odds
        )
        self.result = compare_on(
            rows, scores, self._policies, terms, None, self._keywords["cost_data"], groups
        )
        self.verdict = judge_several(self.result, self._origin.weighed(self._applied.prevalence))

    def members(self) -> dict[str, Any]:
        first, *others = self.result.held_out.values()
        return self.result.to_dict() if others else first.to_dict()

    def text(self) -> str:
        """For the terminal, with the verdict first."""
        first, *others = self.result.held_out.values()
        parts = [as_text([printable(self.verdict.sentence)])]
        if others:
            parts.append(str(self.result))
        else:
            parts.append("\n".join(as_text([printable(x)]) for x in explain.sentences(first)))
        for name, outcome in self.result.held_out.items():
            heading: list[Block] = [f"The groups under {name!r}:"] if others else []
            parts += [as_text([*heading, outcome._by_group()])] if outcome.groups else []
        return "\n\n".join(parts)

    def page(self) -> str:
        policy, table = self._policies[self.verdict.policy], self._table
        with muted():  # the warnings that bear on the policies have been given
            scores = table.numbers[str(policy.model)]
            sample = report.Sample.under(
                policy, self._origin, table.positive, scores, self._applied, self._keywords
            )
            about = report.About(self._given.title, self._given.warnings)
            return report.of_test(self.result, policy, sample, self.verdict, about)


def _stored_policies(files: list[str]) -> dict[str | int, cs.Policy]:
    """By their files' own names or, if those clash, their paths."""
    stems = [Path(file).stem for file in files]
    names = stems if len(set(stems)) == len(files) else files
    if len(set(names)) < len(files):
        raise UserError("--policy names a file twice. Name each once.")
    policies: dict[str | int, cs.Policy] = {}
    for name, file in zip(names, files, strict=True):
        policies[name] = policy = read_policy(file)
        if policy.model is None:
            raise UserError(
                f"{file} does not name its model, so it has no column. Choose it from scores by "
                f"name."
            )
    return policies


def _rule(text: str, scenario: cs.Scenario) -> cs.Policy:
    column, _, value = text.rpartition("=")
    try:
        if column := column.removesuffix(">").strip():
            return cs.Policy.at(number(value), scenario, model=column)
    except ValueError:
        pass
    raise UserError(
        f"--threshold takes a column and its least flagged value, such as news=5, not "
        f"{quoted(text)}."
    )


def _positive_label(given: Namespace, policies: dict[str | int, cs.Policy]) -> str | None:
    labels = [str(x.pos_label) for x in policies.values() if x.pos_label is not None]
    if given.pos_label is not None or not labels:
        return given.pos_label  # type: ignore[no-any-return]
    if (
        len({meaning(str(1 if x.pos_label is None else x.pos_label)) for x in policies.values()})
        > 1
    ):
        raise UserError("The policies differ in their positive label. Give --pos-label.")
    return labels[0]


_MARKS = {1: True, "t": True, "y": True, 0: False, "f": False, "n": False, BLANK_NAME: False}


def monitor_files(given: Namespace) -> tuple[cs.Monitoring, report.Origin]:
    policy = read_policy(given.policy)
    refuse_rule(policy.scenario, "An audit", only_with="episode")
    score, costs = score_column(policy, given.score), cost_names(policy.scenario.costs)
    wanted = to_decide(policy.scenario, [score], policy._ranking_costs)
    spare = [x for x in (*costs, given.audited) if x not in (*wanted.names, given.by)]
    wanted = wanted._replace(
        label=given.label,
        numbers=[*wanted.numbers, *costs],
        keys=[*wanted.keys, *((Role.GROUP, x) for x in (given.by, given.audited) if x is not None)],
        optional={None, *spare},
    )
    stored = None if policy.pos_label is None or given.label is None else str(policy.pos_label)
    with reading(options_of(given, given.pos_label or stored)) as reader:
        if given.audited is None and reader.has_column("audit", given.files[0], wanted.names):
            tell("note", "The column 'audit' is not used. To estimate the misses, pass --audited.")
        table = pooled(reader, given.files, wanted)
    found = policy.monitor(
        np.where(table.gaps.get(None, 0), np.nan, table.positive),
        table.numbers[score],
        audited=None if given.audited is None else _audited(table, given.audited),
        by=table.keys.get((Role.GROUP, given.by)),
        pos_label=1,
        cost_data=cost_data(table),
    )
    return found, origin_of(given, given.files, len(table.positive), reader.dropped)


def _audited(table: Table, name: str) -> Any:
    """Read the column that marks the audited rows as booleans. A blank is false."""
    column = table.keys[Role.GROUP, name]
    names = column.dictionary.to_pylist()
    marks = {x: _MARKS.get(meaning(x)) for x in names}
    if others := [x for x, mark in marks.items() if mark is None]:
        raise UserError(
            f"The column {quoted(name)} holds {quoted(others[0])}, but --audited needs true "
            "or false, as 'apply --audit' writes them."
        )
    is_marked = np.array([marks[x] for x in names])[column.indices.to_numpy()]
    return is_marked & (table.gaps.get(name, 0) == 0)
