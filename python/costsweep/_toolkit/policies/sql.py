"""A policy's or a ladder's decisions as SQL."""

import datetime as dt
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from costsweep._core.errors import warn
from costsweep._core.input.times import describe_length, in_seconds
from costsweep._core.messages import Message
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._toolkit.calibration import Risks
from costsweep._toolkit.policies.actions import Action
from costsweep._toolkit.precision import least_that_reaches, rounded_threshold
from costsweep._toolkit.sql.arithmetic import (
    BREAK,
    at_least,
    case,
    number,
    risk_by_search,
    risk_of,
    rounded,
)
from costsweep._toolkit.sql.dialects import Dialect
from costsweep._toolkit.sql.query import Query

_MONEY = "which is money and not a score"


class Target(NamedTuple):
    """The arguments of ``to_sql``: the table, its columns and its database."""

    table: Any
    score: str
    names: Mapping[str, str] | None
    dialect: str


class Needs(NamedTuple):
    """What a policy or a ladder needs in order to decide, and what it adds."""

    output: str
    costs: Sequence[str]  # the columns
    rule: AlertRule | None
    precision: str | None  # of the validation scores
    local_offsets: bool  # whether periods were cut on a local clock that no zone names
    nested: Collection[str] = ()  # the columns that were parts of others


class DecisionQuery:
    """A writer of the query that makes a policy's or a ladder's decisions on one table."""

    def __init__(self, target: Target, needs: Needs) -> None:
        _, costs, rule, precision, *_ = needs
        if needs.local_offsets:
            raise ValueError(
                Message(
                    "The periods were cut on a local clock that no zone names, and a database "
                    "keeps times in UTC. Choose again with a `zone`."
                )
            )
        if rule and not rule.is_ranked and 0 < in_seconds(rule.snooze or 0) < math.inf:
            raise ValueError(
                f"One query cannot apply a snooze of {describe_length(rule.snooze or 0)}, because "
                "each alert depends on the whole chain of those before it. Use predict, or "
                "'costsweep apply', with the earlier alerts."
            )
        if rule and rule.queue == "arrival" and rule.snooze == math.inf and rule.carry_over:
            raise ValueError(
                Message(
                    "One query cannot carry an episode from period to period, because each "
                    "period's alerts depend on all the earlier ones. Use predict, or 'costsweep "
                    "apply'. If each period should start afresh, choose with `carry_over=False`."
                )
            )
        if rule and rule.per is None and rule.snooze != math.inf:
            rule = None  # every candidate fires
        self._dialect, self._rule, self._precision = Dialect(target.dialect), rule, precision
        self._score, self._costs = target.score, [*dict.fromkeys(costs)]
        self._dialect.identifier(target.score)
        read = [*dict.fromkeys([target.score, *costs, *(rule.columns if rule else ())])]
        inputs, output = _names_in_table(self._dialect, read, needs, dict(target.names or {}))
        keys = [*rule.period_columns, *filter(None, [rule.episode, rule.time])] if rule else []
        self._query = Query(self._dialect, target.table, inputs, output, keys)
        self._inputs: dict[str, str] = {}  # what the first step calls each input, by its role

    def of_policy(self, threshold: float, risks: Risks | None, costs: Any) -> str:
        """Write a policy's query. With ``risks``, it ranks rows by their expected saving."""
        ranked = f"expected saving, {_MONEY}," if risks else "score"
        about = f"A row qualifies if its {ranked} is {threshold!r} or more."
        about = "Adds whether each row is flagged. " + (
            about if threshold < math.inf else "None qualify."
        )
        if risks is None and self._rule is None:
            test = self._truth(self._reaches(threshold))
            return self._finish(about, lambda _: case([(self._has_all_inputs(), test)]))
        self._read_inputs()
        if risks is None:
            priority, test = self._inputs["score"], self._reaches(threshold)
        else:
            miss, alarm = self._difference(costs.fn, costs.tp), self._difference(costs.fp, costs.tn)
            risk = self._risk(risks)
            saving = f"{risk} * {miss} - (1 - {risk}) * {alarm}"
            (priority,) = self._query.step("savings", {"saving": saving})
            test = at_least(priority, threshold)
        return self._finish(about, self._truth, self._alerts(priority, test))

    def of_steps(self, actions: Sequence[str], thresholds: Sequence[float]) -> str:
        """Write the query of a ladder whose thresholds alone decide."""
        names = list(map(self._dialect.text, actions))
        steps = list(zip(map(self._reaches, thresholds), names, strict=True))
        action = case(steps[:0:-1], names[0]) if steps[1:] else names[0]
        about = "Adds each row's action: the strongest whose threshold its score reaches."
        return self._finish(about, lambda _: case([(self._has_all_inputs(), action)]))

    def of_actions(self, actions: Sequence[Action], risks: Risks, least_saving: float) -> str:
        """Write the query of a ladder that takes the action of least expected cost."""
        self._read_inputs()
        risk, text, step = self._risk(risks), self._dialect.text, self._query.step
        sums = {
            f"expected_{i}": f"{risk} * {self._cost(x.cost_if_positive)} "
            f"+ (1 - {risk}) * {self._cost(x.cost_if_negative)}"
            for i, x in enumerate(actions, 1)
        }
        expected = dict(zip(actions, step("expected_costs", sums), strict=True))
        limited = next((x for x in actions if x.limits), None)
        own = expected.pop(limited) if limited else None
        costs = list(expected.values())
        tests = [
            " AND ".join(f"{x} <= {y}" for y in costs[i + 1 :]) or f"{x} IS NOT NULL"
            for i, x in enumerate(costs)
        ]
        columns = {"cheapest": case(zip(tests, (text(x.name) for x in expected), strict=True))}
        about = "Adds each row's action: the one of least expected cost, at the risk for its score."
        if limited is None:
            return self._finish(about, lambda _, x: x, None, *step("choices", columns))
        columns["saving"] = f"{case(zip(tests, costs, strict=True))} - {own}"
        fallback, saving = step("choices", columns)
        about += (
            " One action has limits, and is left out of that choice. A row qualifies for it if it "
            f"would save {least_saving!r} or more, {_MONEY}."
        )
        alert, name = self._alerts(saving, at_least(saving, least_saving)), text(limited.name)
        return self._finish(about, lambda x, y: case([(x, name)], y), alert, fallback)

    def _has_all_inputs(self) -> str:
        """Return a test that no input of a row is null, and that its numbers are finite."""
        numbers = {self._score, *self._costs, self._rule and self._rule.budget}
        dialect, rule, inputs = self._dialect, self._rule, self._query.inputs
        tests = [
            dialect.is_finite(x) if name in numbers else f"{x} IS NOT NULL"
            for name, x in inputs.items()
        ]
        if rule and rule.time:
            zone = None if rule.period_length is None else rule.zone
            tests += filter(
                None, [dialect.fill(dialect.traits.is_readable, inputs[rule.time], zone)]
            )
        return f"{BREAK}  AND ".join(tests)

    def _read_inputs(self) -> None:
        """Add the first steps, which cast the inputs and round the score to its precision."""
        dialect, rule, inputs = self._dialect, self._rule, self._query.inputs
        columns = {"score": case([(self._has_all_inputs(), dialect.cast(inputs[self._score]))])}
        columns |= {f"cost_{i}": dialect.cast(inputs[x]) for i, x in enumerate(self._costs, 1)}
        if test := self._is_float32():
            columns["is_float32"] = test
        if rule:
            columns |= self._columns_of(rule)
        self._inputs = dict(zip(columns, self._query.step("inputs", columns), strict=True))
        if rule and rule.period_length is not None:
            period = dialect.period(
                self._inputs.get("clock", self._inputs["time"]), rule.period_length
            )
            (self._inputs["period"],) = self._query.step("periods", {"period": period})
        if self._precision in ("float16", "float32"):
            narrow = {self._precision: rounded(self._inputs["score"], self._precision)}
            (self._inputs["score"],) = self._query.step("precision", narrow)

    def _columns_of(self, rule: AlertRule) -> dict[str, str]:
        """Return the first step's columns for the alerting rule, by their roles."""
        dialect, traits, inputs = self._dialect, self._dialect.traits, self._query.inputs
        columns: dict[str, str | None] = {}
        keys = {f"period_{i}": x for i, x in enumerate(rule.period_columns, 1)}
        for role, name in (keys | ({"episode": rule.episode} if rule.episode else {})).items():
            columns[role] = None if traits.uses_only_exact_keys else inputs[name]
            columns[f"{role}_exactly"] = dialect.fill(traits.exact_key, inputs[name])
        if rule.time is not None:
            time = columns["time"] = inputs[rule.time]
            columns["instant"] = dialect.fill(traits.instant, time)
            if isinstance(rule.period_length, dt.timedelta):
                columns["clock"] = dialect.wall_clock(time, rule.zone)
        if isinstance(rule.budget, str):
            columns["budget"] = dialect.cast(inputs[rule.budget])
        if traits.numbers_rows:
            columns["position"] = "ROW_NUMBER() OVER ()"
        return {role: x for role, x in columns.items() if x}

    def _is_float32(self) -> str | None:
        """Return whether the score's column is narrower than the policy, if it could be."""
        dialect, score = self._dialect, self._query.inputs[self._score]
        template = dialect.traits.is_float32 if self._precision == "float64" else None
        return self._inputs.get("is_float32", dialect.fill(template, score))

    def _by_precision(self, write: Callable[[str], str]) -> str:
        """Write an expression for the narrower of the column's precision and the policy's."""
        own, test = write(self._precision or "float64"), self._is_float32()
        if not test or (narrow := write("float32")) == own:
            return own
        return case([(test if self._dialect.traits.has_booleans else f"{test} = 1", narrow)], own)

    def _reaches(self, threshold: float) -> str:
        """Return a test that the score reaches a threshold.

        A query with no steps does not round the score, so the threshold moves to make up for it.
        """
        score = self._inputs.get("score") or self._dialect.cast(self._query.inputs[self._score])
        if math.isinf(rounded_threshold(threshold, self._precision or "float64")):
            return at_least(score, threshold * math.inf)
        least = rounded_threshold if self._inputs else least_that_reaches
        return f"{score} >= {self._by_precision(lambda x: number(least(threshold, x)))}"

    def _risk(self, risks: Risks) -> str:
        write = risk_of if self._dialect.traits.has_long_cases else risk_by_search
        table = self._by_precision(lambda x: write(self._inputs["score"], risks, x))
        return self._query.step("risks", {"risk": self._dialect.cast(table)})[0]

    def _cost(self, cost: float | str) -> str:
        if isinstance(cost, str):
            return self._inputs[f"cost_{self._costs.index(cost) + 1}"]
        return number(cost)

    def _difference(self, wrong: float | str, right: float | str) -> str:
        if isinstance(wrong, float) and isinstance(right, float):
            return number(wrong - right)
        return f"({self._cost(wrong)} - {self._cost(right)})" if right else self._cost(wrong)

    def _alerts(self, priority: str, test: str) -> str:
        """Add the alerting rule's steps, and return the column that holds 1 for each alert."""
        rule, inputs, step = self._rule, self._inputs, self._query.step
        qualifies = case([(f"{priority} IS NOT NULL", case([(test, "1")], "0"))])
        (alert,) = step("candidates", {"qualifies": qualifies})
        if rule is None:
            return alert
        order = [f"{priority} DESC"] * rule.is_ranked
        order += [inputs[x] for x in ("instant", "time", "position") if x in inputs]

        def first(count: str, *within: str) -> str:
            groups = ", ".join([*(y for x, y in inputs.items() if x.startswith(within)), alert])
            place = f"ROW_NUMBER() OVER (PARTITION BY {groups} ORDER BY {', '.join(order)})"
            return case([(f"{alert} = 1 AND {place} > {count}", "0")], alert)

        if _alerts_each_episode_once(rule):
            (alert,) = step("episodes", {"fires": first("1", "period", "episode")})
        if rule.budget is not None:
            places = inputs.get("budget") or self._cost(rule.budget)
            (alert,) = step("queues", {"served": first(places, "period")})
        return alert

    def _truth(self, test: str) -> str:
        has_booleans = self._dialect.traits.has_booleans
        return test if has_booleans else case([(test, "1"), (f"NOT ({test})", "0")])

    def _finish(self, about: str, decide: Callable[..., str], *columns: Any) -> str:
        """Return the whole query. Its comment holds no user's text, and so cannot end early."""
        unknown = "It is null if a value that it needs is null or not finite"
        if rule := self._rule:
            about += _describe(rule)
            unknown += ", and the row then takes no place"
            _warn_of_ties(rule, self._dialect)
        about += f" {unknown}. The query fails if the table already has the new column."
        return self._query.text(about, decide, *columns)


def _names_in_table(
    dialect: Dialect, read: Sequence[str], needs: Needs, names: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """Return what SQL calls each column that is read, and the one that is added."""
    output = needs.output
    if unknown := [x for x in names if x not in (*read, output)]:
        raise ValueError(
            Message(
                "`names` has {name!r}, but the query's columns are {known}.",
                name=unknown[0],
                known=[*read, output],
            )
        )
    if nested := [x for x in read if x in needs.nested and x not in names]:
        raise ValueError(
            Message(
                "{name!r} was a part of a nested column, and a query reads only whole ones. Make a "
                "view that has it as a column, and give that column's name in `names`.",
                name=nested[0],
            )
        )
    quoted = {x: dialect.identifier(names.get(x, x), exact=x in names) for x in (*read, output)}
    if names.get(output, output).casefold() in (names.get(x, x).casefold() for x in read):
        raise ValueError(
            f"The query adds a column {names.get(output, output)!r}, and so cannot read one. "
            "Rename it."
        )
    return {x: quoted[x] for x in read}, quoted[output] if output in names else output


def _alerts_each_episode_once(rule: AlertRule) -> bool:
    return rule.episode is not None and (rule.is_ranked or rule.snooze == math.inf)


def _describe(rule: AlertRule) -> str:
    best = "highest" if rule.is_ranked else "first"
    words = (
        f" Of the rows of an episode that qualify, only the {best} counts."
        * _alerts_each_episode_once(rule)
    )
    if rule.budget is not None:
        most = (
            "the number on its rota" if isinstance(rule.budget, str) else f"{rule.budget // 1:.0f}"
        )
        words += f" Each period serves the {best} that qualify, up to {most}."
        if isinstance(rule.period_length, dt.timedelta):
            zone = rule.zone or "its own offset if it has one, and otherwise in UTC"
            words += f" A time with a zone is cut in {zone}."
    return words


def _warn_of_ties(rule: AlertRule, dialect: Dialect) -> None:
    start = "A table's rows have no order, so the query may split rows that tie"
    if rule.time is None:
        advice = Message(
            "for a period's last places in any way. Give the scenario a `time` column."
        )
        warn(Message.of(start, " ", advice))
    elif not dialect.traits.numbers_rows:
        warn(f"{start} in time in any way. Give each row its own time.")
