"""The select command: choose a policy, test it, and say how that went."""

import dataclasses
import math
from argparse import Namespace
from typing import NamedTuple

import numpy as np

import costsweep as cs
from costsweep import dask as on_dask
from costsweep._app import report
from costsweep._app.errors import UserError, warn
from costsweep._app.files.joining import Join, by_column, pooled
from costsweep._app.files.on_dask import on_scheduler
from costsweep._app.files.reader import reading
from costsweep._app.files.table import Table
from costsweep._app.inputs import ScenarioArgs, options_of, origin_of
from costsweep._core.formatting import as_text, format_table, format_threshold, printable
from costsweep._toolkit import presentation


class JudgedRows(NamedTuple):
    """Some rows, and the policy's outcome on them."""

    table: Table
    origin: report.Origin
    outcome: cs.HeldOut


class Selection:
    """A policy, with its outcomes on the rows that chose it and on any test rows."""

    def __init__(self, given: Namespace) -> None:
        clusters = None if given.limit_confidence is None else given.clusters
        with reading(options_of(given, given.pos_label)) as reader:
            self._given, self._stated = given, (stated := ScenarioArgs(given, reader))
            if given.limit_confidence is not None and not report.stated_limits(stated.scenario):
                raise UserError(
                    "--limit-confidence needs a limit to keep, such as --max-alert-rate."
                )
            wanted = stated.wanted(given.score, clusters)
            join = None if None in (given.join, given.test) else Join(reader, wanted)
            table = pooled(reader, given.files, wanted, join)
            origin = origin_of(given, given.files, len(table.positive), reader.dropped)
            policy = cs.select(
                table.positive,
                by_column(table.numbers, given.score),
                stated.scenario,
                metric=given.metric,
                rank=given.rank,
                limit_confidence=given.limit_confidence,
                clusters=None if clusters is None else stated.clusters(table),
                **stated.keywords(table),
            )
            self._model = model = str(policy.model)
            outcome = policy.evaluate(
                table.positive, table.numbers[model], **stated.keywords(table)
            )
            self._valid = JudgedRows(table, origin, outcome)
            self.test: JudgedRows | None = None
            self.verdict: presentation.Verdict | None = None
            if given.test is not None:
                clusters = None if given.resamples == 0 else given.clusters
                rows = pooled(reader, [given.test], stated.wanted([model], clusters), join)
                if join is not None:
                    join.check_all_used()
                self.test = self._test(policy, rows, reader.dropped - origin.dropped)
                where = self.test.origin.weighed(self._test_scenario().prevalence)
                self.verdict = presentation.verdict_on(self.test.outcome, where)
        self.policy = dataclasses.replace(policy, pos_label=reader.labels.pos_label())
        self._next_lower = max(
            presentation.next_lower_in(x.outcome) for x in (self._valid, self.test) if x
        )

    def text(self) -> str:
        """Write the result for the terminal, with the verdict first."""
        origin = self._valid.origin.weighed(self._stated.scenario.prevalence)
        if self.test is None:
            where = "the rows that it was chosen on, which flatter it (see --test)"
        else:
            where = str(self.test.origin)
        sentences = presentation.describe_outcome(
            (self.test or self._valid).outcome, f"On {where}:"
        )
        parts = [
            *([] if self.verdict is None else [_fill(self.verdict.sentence)]),
            _facts(self.policy, self._next_lower, origin, self._given.output),
            "\n".join(map(_fill, sentences)),
        ]
        return "\n\n".join(parts)

    def page(self) -> str:
        """Write the report."""
        given, stated, table = self._given, self._stated, self._valid.table
        rivals = trial = None
        with report.quietly():  # the warnings that bear on the policy have been given
            if len(given.score) > 1:
                rivals = cs.compare(
                    table.positive,
                    by_column(table.numbers, given.score),
                    stated.scenario,
                    metric=given.metric,
                    rank=given.rank,
                    baseline=self._model,
                    resamples=0,
                    **stated.keywords(table),
                )
            if self.test is not None and self.verdict is not None:
                sample = self._sample(self.test, self._test_scenario())
                trial = report.Trial(sample, self.test.outcome, self.verdict)
            sample, outcome = self._sample(self._valid, stated.scenario), self._valid.outcome
            choice = report.Choice(self.policy, sample, outcome, rivals, given.limit_confidence)
            return report.of_policy(
                choice, trial, self._next_lower, report.About(given.title, given.warnings)
            )

    def _test(self, policy: cs.Policy, table: Table, dropped: int) -> JudgedRows:
        stated, scores, seen = self._stated, table.numbers[self._model], self._valid.table
        if np.array_equal(scores, seen.numbers[self._model]) and np.array_equal(
            table.positive, seen.positive
        ):
            warn("The test rows are those that the policy was chosen on, so they test nothing.")
        outcome = policy.evaluate(
            table.positive,
            scores,
            as_observed=self._given.as_observed,
            **stated.resampling(table),
            **stated.keywords(table),
        )
        return JudgedRows(
            table, origin_of(self._given, [self._given.test], len(scores), dropped), outcome
        )

    def _test_scenario(self) -> cs.Scenario:
        scenario = self._stated.scenario
        return (
            dataclasses.replace(scenario, prevalence=None) if self._given.as_observed else scenario
        )

    def _sample(self, judged: JudgedRows, scenario: cs.Scenario) -> report.Sample:
        table = judged.table
        rows = table.positive, table.numbers[self._model], scenario
        return report.Sample.of_policy(
            self.policy, judged.origin, *rows, self._stated.keywords(table)
        )


def select_on_scheduler(given: Namespace) -> tuple[cs.Policy, str]:
    """Choose a policy on Dask. Return it, and what to print."""
    check_scenario_on_dask((stated := ScenarioArgs(given)).scenario)
    wanted, options = stated.wanted(given.score), options_of(given, given.pos_label)
    with on_scheduler(given.scheduler, given.files, wanted, options) as table:
        policy = on_dask.select(
            table.positive,
            by_column(table.numbers, given.score),
            stated.scenario,
            metric=given.metric,
            sample_weight=table.weights,
            cost_data=table.numbers,
        )
    policy = dataclasses.replace(policy, pos_label=table.labels.pos_label())
    origin = origin_of(given, given.files, len(table.positive), table.dropped)
    just_below = math.nextafter(policy.threshold, -math.inf)  # so that every digit is printed
    facts = _facts(policy, just_below, origin.weighed(stated.scenario.prevalence), given.output)
    return policy, f"{facts}\n\nTo see what it flags and costs, run 'costsweep test' on other rows."


def check_scenario_on_dask(scenario: cs.Scenario) -> None:
    """Refuse an alerting rule before any file is read, as `costsweep.dask` would after."""
    if scenario.per is not None or scenario.episode is not None:
        raise UserError(
            "With --scheduler, rows are divided by score and not by period or episode, so it "
            "cannot apply --per or --episode. Use some whole periods or episodes in memory."
        )


def _facts(policy: cs.Policy, next_lower: float, origin: str, output: str) -> str:
    facts = {
        "Model": str(policy.model),
        "Threshold": format_threshold(policy.threshold, next_lower)
        + " (flag nobody)" * (policy.threshold == math.inf)
        + " (of expected saving: money, not a score)"
        * (policy.rank == "saving" and policy.threshold < math.inf),
        "Chosen on": origin,
        "Written to": output,
    }
    return format_table({name: printable(fact) for name, fact in facts.items()})


def _fill(sentence: str) -> str:
    return as_text([printable(sentence)])
