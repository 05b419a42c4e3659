"""The select command: choose a policy, test it, and say how that went."""

import dataclasses
import math
from argparse import Namespace
from typing import NamedTuple

import numpy as np

import costsweep as cs
from costsweep import dask as on_dask
from costsweep._app import report
from costsweep._app.errors import UserError
from costsweep._app.files import Array
from costsweep._app.files.joining import Join, by_column, pooled
from costsweep._app.files.on_dask import on_scheduler
from costsweep._app.files.reader import reading
from costsweep._app.files.table import Table
from costsweep._app.inputs import ScenarioArgs, about, cost_columns, options_of, origin_of
from costsweep._app.testing import check_both_classes, for_verdicts
from costsweep._core.formatting import (
    as_text,
    format_amount,
    format_table,
    format_threshold,
    printable,
)
from costsweep._core.nouns import NOUNS
from costsweep._toolkit import presentation

_WORTH_SAYING = 0.02  # of a policy's saving
_ROWS_TO_SAMPLE, _ROWS_TO_BE_SURE, _FEW_SHARED = 2000, 30, 0.1


class JudgedRows(NamedTuple):
    """Some rows, and the policy's outcome on them."""

    table: Table
    origin: report.Origin
    outcome: cs.HeldOut


class Selection:
    """A policy, with its outcomes on the rows that chose it and on any test rows."""

    def __init__(self, given: Namespace) -> None:
        with reading(options_of(given, given.pos_label)) as reader:
            self._given, self._stated = given, (stated := ScenarioArgs(given, reader))
            if given.limit_confidence is not None and not report.stated_limits(stated.scenario):
                raise UserError(
                    "--limit-confidence needs a limit to keep, such as --max-alert-rate."
                )
            wanted = stated.wanted(given.score, given.clusters)
            join = None if None in (given.join, given.test) else Join(reader, wanted)
            table = pooled(reader, given.files, wanted, join)
            origin = origin_of(given, given.files, len(table.positive), reader.dropped, reader)
            policy = self._select(table, given.score, given.rank)
            self._model = model = str(policy.model)
            outcome = policy.evaluate(
                table.positive, table.numbers[model], **stated.keywords(table)
            )
            self._valid = JudgedRows(table, origin, outcome)
            self.test: JudgedRows | None = None
            self.verdict: presentation.Verdict | None = None
            if given.test is not None:
                rows = pooled(reader, [given.test], stated.wanted([model], given.clusters), join)
                if join is not None:
                    join.check_all_used()
                dropped = reader.dropped - origin.dropped
                tested_on = origin_of(given, [given.test], len(rows.positive), dropped, reader)
                self.test = self._test(policy, rows, tested_on)
                self.verdict = self._verdict(policy, self.test)
        self.failed = self.verdict is not None and self.verdict.failed
        self.advice = self._advise_saving()
        policy = dataclasses.replace(policy, pos_label=reader.labels.pos_label())
        self.policy = presentation.with_nested(policy, reader.nested)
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
            (self.test or self._valid).outcome, f"On {where}:", is_new=self.test is not None
        )
        sentences += (self.test or self._valid).origin.events
        written = "nowhere, since it failed" if self.failed else self._given.output
        parts = [
            *([] if self.verdict is None else [_fill(self.verdict.sentence)]),
            _facts(self.policy, self._next_lower, origin, written),
            *map(_fill, presentation.describe_forecast(self.policy.forecast, self.policy.scenario)),
            "\n".join(map(_fill, sentences)),
            *([_fill(self.advice)] if self.advice else []),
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
                resampling = stated.resampling(self.test.table)
                trial = report.Trial(sample, self.test.outcome, self.verdict, resampling)
            sample, outcome = self._sample(self._valid, stated.scenario), self._valid.outcome
            margin = given.limit_confidence
            choice = report.Choice(self.policy, sample, outcome, rivals, margin, self.advice)
            return report.of_policy(choice, trial, self._next_lower, about(given))

    def _select(self, table: Table, models: list[str], rank: str) -> cs.Policy:
        given, stated = self._given, self._stated
        return cs.select(
            table.positive,
            by_column(table.numbers, models),
            stated.scenario,
            metric=given.metric,
            rank=rank,
            limit_confidence=given.limit_confidence,
            clusters=stated.clusters(table),
            seed=given.seed or 0,
            **stated.keywords(table),
        )

    def _test(self, policy: cs.Policy, table: Table, origin: report.Origin) -> JudgedRows:
        given, scores, seen = self._given, table.numbers[self._model], self._valid.table
        _check_other_rows(seen.positive, seen.numbers[self._model], table.positive, scores)
        check_both_classes(table, self._stated.keywords(table)["sample_weight"])
        outcome = self._evaluate(policy, table, as_observed=given.as_observed)
        return JudgedRows(table, origin, outcome)

    def _evaluate(
        self, policy: cs.Policy, table: Table, *, as_observed: bool, needed: bool = False
    ) -> cs.HeldOut:
        options = self._stated.resampling(table, needed=needed) | self._stated.keywords(table)
        scores = table.numbers[self._model]
        return policy.evaluate(table.positive, scores, as_observed=as_observed, **options)

    def _verdict(self, policy: cs.Policy, test: JudgedRows) -> presentation.Verdict:
        def judge(as_observed: bool, needed: bool) -> dict[str | int, cs.HeldOut]:
            return {0: self._evaluate(policy, test.table, as_observed=as_observed, needed=needed)}

        tested = for_verdicts({0: test.outcome}, judge, as_observed=self._given.as_observed)
        rows = test.origin.weighed(self._test_scenario().prevalence)
        return presentation.verdict_on(tested[0], rows)

    def _advise_saving(self) -> str | None:
        """Say how much more ranking by saving would save, if it is allowed and would pay."""
        given, judged = self._given, self.test or self._valid
        if given.rank == "saving" or not cost_columns(self._stated.scenario):
            return None
        table, own = judged.table, judged.outcome.point
        try:
            with report.quietly():
                rival = self._select(self._valid.table, [self._model], "saving")
                options = {"as_observed": given.as_observed, **self._stated.keywords(table)}
                other = rival.evaluate(table.positive, table.numbers[self._model], **options).point
        except ValueError:  # as for a margin, or for costs that are not known before the label
            return None
        assert own.total_saving is not None
        assert other.total_saving is not None
        gain = other.total_saving - own.total_saving
        if gain <= _WORTH_SAYING * abs(own.total_saving) or {*other.violated} - {*own.violated}:
            return None
        where = judged.origin.name if self.test else "the rows that it was chosen on"
        return (
            f"Ranking {NOUNS.cases} by their expected saving would save {format_amount(gain)} "
            f"more on {where}: {format_amount(other.total_saving)} against "
            f"{format_amount(own.total_saving)}. If the costs are known when each {NOUNS.case} is "
            "decided, select again with --rank saving."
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


def _check_other_rows(labels: Array, scores: Array, test_labels: Array, test_scores: Array) -> None:
    """Refuse test rows that are the validation rows in any order, or that share many of them."""
    seen, new = np.sort(scores), np.sort(test_scores)
    if np.array_equal(seen, new) and np.array_equal(
        np.sort(scores[labels]), np.sort(test_scores[test_labels])
    ):
        raise UserError(
            "The test rows are those that the policy was chosen on, so they test nothing. Give "
            "--test other rows, or drop it."
        )
    for these, others in ((new, seen), (seen, new)):
        sample = these[:: len(these) // _ROWS_TO_SAMPLE + 1]
        shared = others[np.searchsorted(others, sample).clip(max=len(others) - 1)] == sample
        # Separate rows share a score about as often as rows of one file do.
        by_chance = 3 * np.mean(others[1:] == others[:-1]) if len(others) >= _ROWS_TO_BE_SURE else 1
        if shared.sum() >= _ROWS_TO_BE_SURE and shared.mean() > _FEW_SHARED + by_chance:
            whose = "test rows are among those that" if these is new else "rows that"
            where = "" if these is new else " are among the test rows"
            raise UserError(
                f"By their scores, about {shared.mean():.0%} of the {whose} the policy was chosen "
                f"on{where}, which would flatter it. Give --test only other rows."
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
