"""The test command, which judges frozen policies and ladders on new rows."""

import contextlib
import dataclasses
import functools
import json
import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import costsweep as cs
from costsweep._app import report
from costsweep._app.arguments import number
from costsweep._app.errors import UserError, quoted
from costsweep._app.files.columns import meaning
from costsweep._app.files.joining import pooled
from costsweep._app.files.names import short_names
from costsweep._app.files.reader import reading
from costsweep._app.files.table import Table
from costsweep._app.inputs import (
    ScenarioArgs,
    about,
    by_group,
    cost_data,
    first_rows,
    options_of,
    origin_of,
    ranking_costs,
)
from costsweep._app.stored import Stored, read_stored
from costsweep._core.formatting import Block, as_text, listing, printable
from costsweep._toolkit import presentation


class _Results(NamedTuple):
    """The outcomes of the policies, cheapest first, and their comparison if there are several."""

    outcomes: dict[str | int, cs.HeldOut]
    comparison: cs.PolicyComparison | None
    of_ladder: cs.LadderOutcome | None = None  # if a ladder is tested alone


class Test:
    """Some policies' outcomes on the test rows. Any fixed threshold is first, as the baseline."""

    def __init__(self, given: Namespace) -> None:
        if not (given.policy or given.threshold):
            raise UserError("Say what to test, with --policy or --threshold.")
        every = _stored_policies(given.policy, given.model)
        stored = {x: y.decider for x, y in every.items() if isinstance(y.decider, cs.Policy)}
        ladders = {x: y for x, y in every.items() if x not in stored}
        with reading(options_of(given, _positive_label(given, every))) as reader:
            stated = ScenarioArgs(given, reader, [policy.scenario for policy in stored.values()])
            if not (stored or given.threshold) and stated.scenario != cs.Scenario():
                raise UserError("A ladder has its own costs and limits. Drop the flags for those.")
            if given.as_observed and stated.scenario.prevalence is None:
                raise UserError("--as-observed ignores a stated prevalence, and there is none.")
            stored = {
                name: dataclasses.replace(x, scenario=stated.with_onset(x.scenario))
                for name, x in stored.items()
            }
            fixed = {x: _fixed_threshold(x, stated.scenario) for x in given.threshold}
            self._policies: dict[str | int, cs.Policy | cs.Ladder] = {
                **fixed,
                **{name: stored.get(name, x.decider) for name, x in every.items()},
            }
            if len(self._policies) < len(given.threshold) + len(every):
                raise UserError("--threshold states a threshold twice. Give each once.")
            columns = [str(policy.model) for policy in self._policies.values()]
            costs = [name for x in stored.values() for name in ranking_costs(x)]
            of_ladders = [x.wanted(x.score_column(None)) for x in ladders.values()]
            wanted = stated.wanted(columns, given.clusters, given.by, costs, of_ladders)
            table = pooled(reader, given.files, wanted)
        self._given, self._stated, self._table = given, stated, table
        self._scenarios = dict.fromkeys([*fixed, *stored], stated.scenario)
        self._scenarios.update(zip(stored, stated.scenarios, strict=False))
        self._origin = origin_of(given, given.files, len(table.positive), reader.dropped, reader)
        check_both_classes(table, stated.keywords(table)["sample_weight"])
        judge = functools.partial(self._judge, as_observed=given.as_observed)
        firsts = first_rows(given, stated.scenario, table)
        self._results, self._shown, _ = by_group(given, table, firsts, judge)
        self.verdict = self._verdict(list(every or fixed))

    def members(self) -> dict[str, Any]:
        """Return the result as strict JSON values."""
        outcomes, comparison, of_ladder = self._results
        return (comparison or of_ladder or outcomes[self.verdict.policy]).to_dict()

    def text(self) -> str:
        """Write the result for the terminal, with the verdict first."""
        outcomes, comparison, of_ladder = self._results
        parts = [as_text([printable(self.verdict.sentence)])]
        if comparison:
            parts.append(str(comparison))
        elif of_ladder:
            return f"{parts[0]}\n\n{of_ladder}"
        else:
            sentences = presentation.describe_outcome(outcomes[self.verdict.policy])
            parts.append("\n".join(as_text([printable(x)]) for x in sentences))
        parts += (as_text([x]) for x in self._origin.events)
        for name, outcome in outcomes.items():
            if outcome.groups:
                heading: list[Block] = [f"The groups under {name!r}:"] if comparison else []
                parts.append(as_text([*heading, *presentation.group_blocks(outcome)]))
        return "\n\n".join(parts)

    def page(self) -> str:
        """Write the report."""
        (outcomes, comparison, _), table = self._shown, self._table
        # The page has room for the policy that the verdict is about, and the baseline.
        names = dict.fromkeys([next(iter(self._policies)), self.verdict.policy])
        with report.quietly():
            samples = {x: self._sample(x) for x in names if x in self._scenarios}
            parts = self.verdict, self._stated.resampling(table), about(self._given)
            ladder = self._policies[self.verdict.policy]
            tested = report.Tested(outcomes, comparison, samples, self._origin, self._days())
            return report.of_test(tested, ladder if isinstance(ladder, cs.Ladder) else None, *parts)

    def _sample(self, name: str | int) -> report.Sample:
        policy, scenario, table = self._policies[name], self._scenarios[name], self._table
        assert isinstance(policy, cs.Policy)
        if self._given.as_observed:
            scenario = dataclasses.replace(scenario, prevalence=None)
        rows = table.positive, table.numbers[str(policy.model)], scenario
        return report.Sample.of_policy(policy, self._origin, *rows, self._stated.keywords(table))

    def _days(self) -> float | None:
        scenario = Stored.of(self._policies[self.verdict.policy]).scenario
        scenario = self._scenarios.get(self.verdict.policy, scenario)
        return presentation.days_in(scenario, cost_data(self._table))

    def _verdict(self, candidates: list[str | int]) -> presentation.Verdict:
        def judge(as_observed: bool, needs_intervals: bool) -> dict[str | int, cs.HeldOut]:
            return self._judge(None, as_observed=as_observed, needed=needs_intervals).outcomes

        outcomes = self._results.outcomes
        tested = for_verdicts(outcomes, judge, as_observed=self._given.as_observed)
        prevalence = None if self._given.as_observed else self._stated.scenario.prevalence
        rows = self._origin.weighed(prevalence)
        verdict = presentation.verdict_on_several(tested, rows, candidates)
        seen = [x for x in candidates if self._was_chosen_on_these_rows(self._policies[x])]
        if verdict.failed or not seen:
            return verdict
        whose = listing(list(map(repr, seen))) if len(outcomes) > 1 else "the policy"
        sentence = f"This is no test of {whose}: the rows of {rows} chose it, and so flatter it."
        return verdict._replace(grade=presentation.Grade.TOO_CLOSE, sentence=sentence)

    def _was_chosen_on_these_rows(self, policy: cs.Policy | cs.Ladder) -> bool:
        """Tell by the classes' sizes and the scores' ends, unless those are round numbers."""
        if (chosen_on := _validation_of(policy)) is None or not chosen_on["scores"]:
            return False
        positive, scores = self._table.positive, self._table.numbers[str(policy.model)]
        weights = self._stated.keywords(self._table)["sample_weight"]
        sizes = chosen_on["observed"] or [chosen_on.get(x, -1) for x in ("positives", "negatives")]
        return (
            np.allclose([scores.min(), scores.max()], chosen_on["scores"], rtol=1e-7, atol=0)
            and np.allclose(np.bincount(~positive, weights, 2), sizes, rtol=1e-9, atol=0)
            and all(float(f"{x:.3g}") != x for x in chosen_on["scores"])
        )

    def _judge(self, by: Any, *, as_observed: bool, needed: bool = False) -> _Results:
        stated, table = self._stated, self._table
        scores = {x.model: table.numbers[str(x.model)] for x in self._policies.values()}
        options = {"by": by, "as_observed": as_observed, "pos_label": True}
        options |= stated.resampling(table, needed=needed) | stated.keywords(table)
        (name, first), *others = self._policies.items()
        scenario, policies = stated.scenario, self._policies
        if not self._scenarios:  # since they are all ladders
            del options["as_observed"]
            if others:
                found = cs.compare_policies(table.positive, scores, policies, **options)
                return _Results(found.held_out, found)
            outcome = first.evaluate(table.positive, scores, **options)
            assert isinstance(outcome, cs.LadderOutcome)
            return _Results({name: presentation.held_out_of(outcome)}, None, outcome)
        if (
            isinstance(first, cs.Policy)
            and not others
            and scenario == first.scenario
            and self._given.max_alerts is None
        ):
            return _Results({name: first.evaluate(table.positive, scores, **options)}, None)
        if isinstance(first, cs.Policy) and not others:
            scenario = self._keeping_share(first, scenario, options["sample_weight"])
        elif len(set(self._scenarios.values())) > 1:
            scenario, policies = self._with_own_rules()
        found = cs.compare_policies(table.positive, scores, policies, scenario=scenario, **options)
        return _Results(found.held_out, found if others else None)

    def _keeping_share(self, policy: cs.Policy, scenario: cs.Scenario, weights: Any) -> cs.Scenario:
        """Scale a lone policy's own limit on a count to these rows, as its evaluate does."""
        count, chosen_on = report.stated_limits(scenario).get("max_alerts"), _validation_of(policy)
        if not (count and chosen_on and self._given.max_alerts is None):
            return scenario
        size = len(self._table.positive) if weights is None else float(weights.sum())
        count *= size / (chosen_on["positives"] + chosen_on["negatives"])
        return dataclasses.replace(scenario, max_alerts=count)

    def _with_own_rules(self) -> tuple[cs.Scenario, dict[str | int, cs.Policy | cs.Ladder]]:
        """Return the shared costs and limits, and the policies with any flags in their rules."""
        policies, count = dict(self._policies), None
        for name, scenario in self._scenarios.items():
            policy = policies[name]
            assert isinstance(policy, cs.Policy)
            rule = {x: getattr(scenario, x) for x in ("max_alerts", *presentation.RULE_KEYWORDS)}
            own = dataclasses.replace(policy.scenario, **rule)
            forecast = policy.forecast if own == policy.scenario else None
            policies[name] = dataclasses.replace(policy, scenario=own, forecast=forecast)
            count = report.stated_limits(scenario).get("max_alerts", count)
        no_rule: dict[str, Any] = {
            name: x.default for name, x in presentation.RULE_KEYWORDS.items()
        }
        return dataclasses.replace(scenario, max_alerts=count, **no_rule), policies


def for_verdicts(
    outcomes: dict[str | int, cs.HeldOut],
    judge: Callable[[bool, bool], dict[str | int, cs.HeldOut]],
    *,
    as_observed: bool,
) -> dict[str | int, presentation.Tested]:
    """Add what verdicts need: intervals even under ``--resamples 0``, and the rows as they are.

    ``judge`` gives the outcomes again. It is told whether as observed, and whether with intervals.
    """

    def with_intervals(
        found: dict[str | int, cs.HeldOut], as_observed: bool
    ) -> dict[str | int, cs.HeldOut]:
        if any(map(presentation.needs_intervals, found.values())):
            with contextlib.suppress(ValueError):  # as when all the rows are of one period
                return judge(as_observed, True)
        return found

    with report.quietly():
        outcomes, observed = with_intervals(outcomes, as_observed), {}
        if doubtful := [x for x in outcomes if presentation.must_pass_as_observed(outcomes[x])]:
            every = with_intervals(judge(True, False), True)
            observed = {name: every[name] for name in doubtful}
    return {name: presentation.Tested(x, observed.get(name)) for name, x in outcomes.items()}


def check_both_classes(table: Table, weights: Any) -> None:
    """Refuse test rows of one class, on which a policy without a model is perfect."""
    negatives, positives = np.bincount(table.positive, weights, 2)
    if bool(negatives) != bool(positives):
        kind, winner = ("positive", "everybody") if positives else ("negative", "nobody")
        raise UserError(
            f"The test rows are all {kind}, so flagging {winner} would look perfect. Test on rows "
            "of both classes, and check --pos-label."
        )


def _validation_of(policy: cs.Policy | cs.Ladder) -> Any:
    """Return what the stored format holds of the rows that a policy was chosen on."""
    document = json.loads(policy.to_json())
    return document["validation"] if isinstance(policy, cs.Policy) else document


def _stored_policies(files: list[str], score: str | None) -> dict[str | int, Stored]:
    """Read the policies, each under its file's name. ``score`` is the value of ``--score``."""
    if len(set(map(os.path.realpath, files))) < len(files):
        raise UserError("--policy names a file twice. Name each once.")
    stems = [Path(file).stem for file in files]
    names = stems if len(set(stems)) == len(files) else short_names(files)
    policies: dict[str | int, Stored] = dict(zip(names, map(read_stored, files), strict=True))
    unnamed = [name for name, x in policies.items() if x.decider.model is None]
    if score is None and unnamed:
        file = files[names.index(str(unnamed[0]))]
        raise UserError(f"{file} does not name its model. Name the column, with --score.")
    if score is not None and not unnamed and len(files) != 1:
        raise UserError("--score is for one policy, or for those that name no model. Drop it.")
    for name in (unnamed or names) if score is not None else ():
        policies[name] = Stored.of(dataclasses.replace(policies[name].decider, model=score))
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


def _positive_label(given: Namespace, policies: dict[str | int, Stored]) -> str | None:
    labels = [str(x.pos_label) for x in policies.values() if x.pos_label is not None]
    if given.pos_label is not None or not labels:
        return given.pos_label  # type: ignore[no-any-return]
    if (
        len({meaning(str(1 if x.pos_label is None else x.pos_label)) for x in policies.values()})
        > 1
    ):
        raise UserError("The policies differ in their positive label. Give --pos-label.")
    return labels[0]
