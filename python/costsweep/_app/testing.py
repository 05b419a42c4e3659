"""The test and monitor commands, which judge frozen policies on new rows."""

import dataclasses
import json
import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app import report
from costsweep._app.arguments import number
from costsweep._app.errors import UserError, quoted, tell, warn
from costsweep._app.files.columns import meaning
from costsweep._app.files.joining import pooled
from costsweep._app.files.keys import BLANK_NAME
from costsweep._app.files.reader import reading
from costsweep._app.files.table import Role, Table
from costsweep._app.inputs import (
    ScenarioArgs,
    cost_columns,
    cost_data,
    decision_columns,
    options_of,
    origin_of,
    ranking_costs,
    read_policy,
    score_column,
)
from costsweep._core.formatting import Block, as_text, printable
from costsweep._toolkit import presentation


class Test:
    """Some policies' outcomes on the test rows. Any fixed threshold is first, as the baseline."""

    def __init__(self, given: Namespace) -> None:
        if not (given.policy or given.threshold):
            raise UserError("Say what to test, with --policy or --threshold.")
        stored = _stored_policies(given.policy)
        with reading(options_of(given, _positive_label(given, stored))) as reader:
            stated = ScenarioArgs(given, reader, [policy.scenario for policy in stored.values()])
            scenario = stated.scenario
            if given.as_observed and scenario.prevalence is None:
                raise UserError("--as-observed ignores a stated prevalence, and there is none.")
            self._policies = {x: _fixed_threshold(x, scenario) for x in given.threshold} | stored
            if len(self._policies) < len(given.threshold) + len(stored):
                raise UserError("--threshold states a threshold twice. Give each once.")
            columns = [str(policy.model) for policy in self._policies.values()]
            costs = [name for x in stored.values() for name in ranking_costs(x)]
            wanted = stated.wanted(columns, given.clusters, given.by, costs)
            table = pooled(reader, given.files, wanted)
        self._given, self._table, self._keywords = given, table, stated.keywords(table)
        self._origin = origin_of(given, given.files, len(table.positive), reader.dropped)
        self._applied = (
            dataclasses.replace(scenario, prevalence=None) if given.as_observed else scenario
        )
        scores = {x.model: table.numbers[str(x.model)] for x in self._policies.values()}
        options = {"by": stated.by(table), "as_observed": given.as_observed, "pos_label": True}
        options |= stated.resampling(table) | self._keywords
        (name, first), *others = self._policies.items()
        self._comparison: cs.PolicyComparison | None = None
        if others:
            self._comparison = cs.compare_policies(
                table.positive, scores, self._policies, scenario=scenario, **options
            )
            self._outcomes = self._comparison.held_out
        else:
            self._outcomes = {name: self._test_alone(name, first, scores, scenario, options)}
        rows = self._origin.weighed(self._applied.prevalence)
        self.verdict = presentation.verdict_on_several(self._outcomes, rows)

    def members(self) -> dict[str, Any]:
        """Return the result as strict JSON values."""
        return (self._comparison or self._outcomes[self.verdict.policy]).to_dict()

    def text(self) -> str:
        """Write the result for the terminal, with the verdict first."""
        parts = [as_text([printable(self.verdict.sentence)])]
        if self._comparison:
            parts.append(str(self._comparison))
        else:
            sentences = presentation.describe_outcome(self._outcomes[self.verdict.policy])
            parts.append("\n".join(as_text([printable(x)]) for x in sentences))
        for name, outcome in self._outcomes.items():
            if outcome.groups:
                heading: list[Block] = [f"The groups under {name!r}:"] if self._comparison else []
                parts.append(as_text([*heading, presentation.group_table(outcome)]))
        return "\n\n".join(parts)

    def page(self) -> str:
        """Write the report."""
        policy, table = self._policies[self.verdict.policy], self._table
        about = report.About(self._given.title, self._given.warnings)
        with report.quietly():
            rows = table.positive, table.numbers[str(policy.model)], self._applied, self._keywords
            sample = report.Sample.of_policy(policy, self._origin, *rows)
            return report.of_test(self._outcomes, self._comparison, sample, self.verdict, about)

    def _test_alone(
        self,
        name: str | int,
        policy: cs.Policy,
        scores: dict[Any, Any],
        scenario: cs.Scenario,
        options: dict[str, Any],
    ) -> cs.HeldOut:
        """Test one policy as select does, so that its own limit on a count keeps its share."""
        positive, weights = self._table.positive, options["sample_weight"]
        keeps_count = self._given.max_alerts is None
        if scenario == policy.scenario and keeps_count:
            outcome = policy.evaluate(positive, scores, **options)
            point = outcome.point
            if not (point.tp + point.fn and point.fp + point.tn):
                kind, winner = (
                    ("positive", "everybody") if point.tp + point.fn else ("negative", "nobody")
                )
                warn(
                    f"The test was made on rows of only one class: all are {kind}, so flagging "
                    f"{winner} looks perfect. Use rows of both classes."
                )
            return outcome
        count = report.stated_limits(scenario).get("max_alerts")
        if count and keeps_count and (chosen_on := json.loads(policy.to_json())["validation"]):
            size = len(positive) if weights is None else math.fsum(weights)
            count *= size / (chosen_on["positives"] + chosen_on["negatives"])
            scenario = dataclasses.replace(scenario, max_alerts=count)
        alone = cs.compare_policies(positive, scores, {name: policy}, scenario=scenario, **options)
        return alone.held_out[name]


def _stored_policies(files: list[str]) -> dict[str | int, cs.Policy]:
    """Read the policies, named by their files or, if those names clash, by their paths."""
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


def _fixed_threshold(text: str, scenario: cs.Scenario) -> cs.Policy:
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


def monitor_files(given: Namespace) -> tuple[cs.Monitoring, cs.Scenario, report.Origin]:
    """Monitor the stored policy on the files. Also return its scenario, and the rows' origin."""
    policy = read_policy(given.policy)
    if policy.scenario.episode is not None:
        policy.monitor([], [])  # refuses episodes, before any file is read
    score, costs = score_column(policy, given.score), cost_columns(policy.scenario)
    wanted = decision_columns(policy.scenario, [score], ranking_costs(policy))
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
    monitoring = policy.monitor(
        np.where(table.gaps.get(None, 0), np.nan, table.positive),
        table.numbers[score],
        audited=None if given.audited is None else _audited(table, given.audited),
        by=table.keys.get((Role.GROUP, given.by)),
        pos_label=1,
        cost_data=cost_data(table),
    )
    origin = origin_of(given, given.files, len(table.positive), reader.dropped)
    return monitoring, policy.scenario, origin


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
