"""The test command: frozen policies on new rows."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import costsweep as cs
from costsweep import _report as report
from costsweep._cli.arguments import number
from costsweep._cli.scenario_args import ScenarioArgs, options_of, origin_of
from costsweep._compare.policies import compare_on
from costsweep._decide import explain
from costsweep._decide.judge import Terms
from costsweep._display.tables import Block, as_text, printable
from costsweep._engine import rows_under
from costsweep._files.errors import UserError, quoted
from costsweep._files.labels import meaning
from costsweep._files.models import pooled
from costsweep._files.reader import reading
from costsweep._files.stored import read_policy
from costsweep._report.verdict import judge_several
from costsweep._resample.options import read_resampling
from costsweep._spec.scenario import replace
from costsweep._support.errors import muted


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
        rows = rows_under(
            self._applied, table.positive, pos_label=None, **self._keywords
        ).for_a_policy()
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
