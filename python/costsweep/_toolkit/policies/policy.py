"""A frozen choice of model and threshold."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core.docstrings import documented
from costsweep._core.engine import LIMITS, TOLERANCE, Rows, ratio_distribution, read_columns
from costsweep._core.engine.labels import read_marks
from costsweep._core.engine.log import FLAGGED, read_earlier
from costsweep._core.input.columns import Alignment, as_python_scalar, pandas_index
from costsweep._core.input.labels import positive_label
from costsweep._core.input.models import ModelName, argument_name, as_model_name, scores_of
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.result import Result, to_json_value, with_records, without_records
from costsweep._core.scalars import as_float, is_number
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.costs import (
    Costs,
    aligned_costs,
    cost_names,
    fixed_costs,
    refuse_array_costs,
)
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    pooled_alerts,
    replace,
    rule_of,
)
from costsweep._toolkit.calibration import Risks
from costsweep._toolkit.forecast.result import Forecast
from costsweep._toolkit.intervals.resampling import read_resampling
from costsweep._toolkit.policies.audit import draw_audit, draw_episodes
from costsweep._toolkit.policies.decisions import Conditions, Decisions, judge, single_row
from costsweep._toolkit.policies.held_out import HeldOut
from costsweep._toolkit.policies.monitoring import Monitoring, monitor_decisions
from costsweep._toolkit.policies.off_forecast import Expected
from costsweep._toolkit.policies.schedule import Step, mean_normalized_cost, threshold_at
from costsweep._toolkit.policies.sql import DecisionQuery, Needs, Target
from costsweep._toolkit.policies.stored import Validation, read_policy, write_policy, write_scenario
from costsweep._toolkit.policies.stream import Decider, RowChoice, Stream, costs_in_row
from costsweep._toolkit.policies.tallies import Done, Labelled, logged_column
from costsweep._toolkit.precision import (
    PRECISIONS,
    Priorities,
    as_priorities,
    as_priority,
    refuse_if_rescaled,
    rounded_threshold,
)


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Result):
    """A model and a threshold, frozen: chosen by `select`, or stated with `Policy.at`.

    Its methods take the model's scores, or a mapping or data frame that holds them by name. If it
    was chosen from a matrix, they also take a matrix with the same columns.

    Attributes
    ----------
    model : str, int or None
        The model's name. None if its scores came without one.
    threshold : float
        ``inf`` flags nobody. If the rank is by saving, it is money, and must be compared with
        `priority` and not with a score.
    rank : {"score", "saving"}
        What is set against the threshold: the score, or what flagging the row is expected to save.
    scenario : Scenario
        The costs and limits that it was chosen under.
    pos_label : str, number, bool or None
        As it was given to `select`.
    schedule : tuple or None
        Under a `CostRange`, rows of (least ``fp_to_fn``, greatest, best threshold) that cover it.
    forecast : Forecast or None
        What it will do on new rows, allowing for how it was chosen. None for `Policy.at`, on Dask,
        and if a class is in fewer than five rows or clusters. It takes no part in equality.
    """

    model: ModelName
    threshold: float
    scenario: Scenario
    pos_label: Any
    schedule: tuple[Step, ...] | None
    _validation: Validation | None
    rank: str
    _risks: Risks | None
    _precision: str | None  # of the validation scores. If unknown, it compares in float64
    forecast: Forecast | None = field(compare=False)

    @classmethod
    @documented()
    def at(
        cls,
        threshold: float,
        scenario: ScenarioLike | None = None,
        *,
        model: str | int | None = None,
        pos_label: Any = None,
    ) -> Policy:
        """Make a policy from a fixed threshold, such as today's "a score of 5 or more".

        It has no validation rows, so ``max_alerts`` applies to the rows at hand as it stands.

        Parameters
        ----------
        threshold : float
            The least score that is flagged.
        $optional_scenario
        model : str or int, optional
            The name of its scores' column.
        $pos_label

        Returns
        -------
        Policy
            The threshold as a policy, to judge like any other.

        Examples
        --------
        >>> Policy.at(5, Costs(fp=1, fn=9)).evaluate([1, 0, 1, 0], [7, 5, 4, 1]).point.total_saving
        8.0
        """
        scenario = as_scenario(scenario)
        refuse_array_costs(scenario.costs, "A policy")
        positive_label(pos_label)
        name = None if model is None else as_model_name(model)
        threshold = as_float(threshold, "threshold")
        return cls(
            name,
            threshold,
            scenario,
            as_python_scalar(pos_label),
            None,
            None,
            "score",
            None,
            "float64",
            None,
        )

    def predict(self, scores: Any, *, cost_data: Any = None, earlier: Any = None) -> Any:
        """Decide whether to flag each row, or a single score.

        Under a budget or a snooze, pass the log so far as ``earlier``, or use `stream`. Otherwise
        every call starts afresh. Of rows that tie for a period's last places, the earlier get them.

        Parameters
        ----------
        scores : array-like, mapping or data frame
            The model's scores, or several models' by name.
        cost_data : mapping or data frame, optional
            The columns that the alerting rule names and, if the rank is by saving, the costs.
        earlier : mapping or data frame, optional
            The log so far, with the rule's times, periods and episodes, and the decisions as a
            column ``flagged``. Without that column, every row must be an alert. A single score
            under a rule needs it, but it may be empty.

        Returns
        -------
        ndarray or bool
            True means flagged.
        """
        column = self._own_scores(scores)
        if is_number(column):
            row = single_row(rule_of(self.scenario), self._ranking_costs, cost_data, earlier)
            return bool(self.predict(np.atleast_1d(column), cost_data=row, earlier=earlier)[0])
        decisions = self._decide(column, cost_data)
        return decisions.alerts(rule_of(self.scenario), cost_data, earlier)

    def stream(self, earlier: Any = None) -> Stream:
        """Start deciding on rows as they come, with the budget and the snoozes kept in memory.

        Parameters
        ----------
        earlier : mapping or data frame, optional
            The log so far, as for `predict`, or an earlier stream's ``alerts``.

        Returns
        -------
        Stream
            Its ``decide`` takes one row, and its ``predict`` a batch.

        Examples
        --------
        >>> live = Policy.at(0.5, Scenario(max_alerts=1, per="day")).stream()
        >>> [live.decide(0.9, {"day": day}) for day in (1, 1, 2)]
        [True, False, True]
        """

        def on_batch(scores: Any, cost_data: Any) -> tuple[Decisions, Callable[[Any], Any]]:
            return self._decide(self._own_scores(scores), cost_data), np.asarray

        is_local = bool(self._validation and self._validation.local_offsets)
        rule, on_row = rule_of(self.scenario), self._row_decider()
        return Stream(Decider(rule, self._ranking_costs, None, is_local, on_batch, on_row), earlier)

    def priority(self, scores: Any, *, cost_data: Any = None) -> Any:
        """Return what is compared with ``threshold``: each row's score, or its expected saving.

        Sort a queue by it, greatest first.

        Parameters
        ----------
        scores : array-like, mapping or data frame
            The model's scores, or several models' by name, or a single score.
        cost_data : mapping or data frame, optional
            If the rank is by saving, the columns that the costs name.

        Returns
        -------
        ndarray or float
            A score is rounded to the precision in which the policy compares it.
        """
        column = self._own_scores(scores)
        if is_number(column):
            row = single_row(None, self._ranking_costs, cost_data, None)
            return self.priority(np.atleast_1d(column), cost_data=row)[0]
        values, precision = self._decide(column, cost_data).priorities
        return values.astype(precision)

    def threshold_for(self, costs: Costs | CostRange) -> float:
        """Return the threshold to use once the costs are known. It must have been chosen for them.

        Parameters
        ----------
        costs : Costs or CostRange
            What each outcome costs, or a range whose two ends are the same.

        Returns
        -------
        float
            The cheapest threshold at those costs, whichever criterion chose the policy's own. For
            `Policy.at`, which knows no other, its own.
        """
        cheapest = self._validation.cheapest if self._validation else None
        threshold = self.threshold if cheapest is None else cheapest
        if self.schedule is None and costs == self.scenario.costs:
            return threshold
        ratio = self._ratio_of(costs)
        if self.schedule is not None:
            if (scheduled := threshold_at(self.schedule, ratio)) is not None:
                return scheduled
        elif (
            self.rank == "score"
            and fixed_costs(own := self.scenario.costs)
            and math.isclose(ratio, self._ratio_of(own), rel_tol=TOLERANCE)
        ):
            return threshold
        raise ValueError(
            f"The policy was chosen for {self.scenario.costs!r}, which does not include "
            f"fp_to_fn={ratio:g}. Select again with a CostRange that does."
        )

    @documented()
    def evaluate(
        self,
        y_true: ArrayLike,
        scores: Any,
        *,
        by: ArrayLike | None = None,
        as_observed: bool = False,
        resamples: int = 0,
        confidence: float = 0.95,
        clusters: ArrayLike | None = None,
        seed: int | np.random.Generator | None = None,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> HeldOut:
        """Find what the policy costs on new rows, and which limits it breaks there.

        The alerts are those of `predict`. A pooled ``max_alerts`` applies as the share of the
        validation rows that it was.

        Parameters
        ----------
        $y_true
        scores : array-like, mapping or data frame
            The model's scores, or several models' by name.
        by : array-like or data frame, optional
            A group for each row, such as its ward or its month. Each is also judged by itself, at
            the same threshold. A budget for each period is spent before rows are split, and an
            episode is in the group of its first row.
        as_observed : bool
            Ignore the scenario's ``prevalence``, and judge the rows as they are.
        resamples : int
            Such as 1000, for confidence intervals.
        $confidence $clusters $seed $interval_weight
        pos_label : str, number or bool, optional
            The positive label. By default it is the policy's.
        $cost_data $threads

        Returns
        -------
        HeldOut
            The outcome. Its ``explain()`` puts it in words.
        """
        pos_label = self.pos_label if pos_label is None else pos_label
        applied = replace(self.scenario, prevalence=None) if as_observed else self.scenario
        rows = Rows(y_true, applied, sample_weight, pos_label, cost_data, threads)
        rows = rows.as_predicted()
        resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=True)
        groups = rows.read_by(by)
        size = odds = None
        if self._validation:
            size, odds = self._validation.size, self._validation.odds if self.schedule else None
        conditions, decisions = Conditions(self.scenario, size, odds), self._decide_on(rows, scores)
        return judge([(decisions, rows, conditions)], resampling, groups, threads)[0]

    def audit(
        self,
        scores: Any,
        rate: float,
        *,
        seed: int | np.random.Generator | None = None,
        cost_data: Any = None,
        earlier: Any = None,
    ) -> Any:
        """Draw the unflagged rows to label, so that `monitor` can estimate the misses.

        Each has the same chance, so batches that were drawn at one rate can be pooled. With
        episodes, it draws whole episodes that have raised no alert. Their names and the seed decide
        which, so an episode that spans batches is drawn in all or none if the seed stays the same.

        Parameters
        ----------
        scores : array-like, mapping or data frame
            As for `predict`.
        rate : float
            The chance that an unflagged row is drawn, such as 0.02.
        seed : int or Generator, optional
            To repeat a draw. Without episodes, one number draws the same positions, so give each
            batch its own.
        cost_data, earlier : mapping or data frame, optional
            As for `predict`.

        Returns
        -------
        ndarray or bool
            True for the rows to label, none of which is flagged.
        """
        flagged, rule = (
            self.predict(scores, cost_data=cost_data, earlier=earlier),
            rule_of(self.scenario),
        )
        if rule is None or rule.episode is None:
            return draw_audit(flagged, rate, seed)
        if is_single := isinstance(flagged, bool):
            cost_data = single_row(rule, [], cost_data, earlier)
        batch = read_columns(rule, cost_data, is_batch=True)
        before = read_earlier(rule, earlier, None, batch)
        drawn = draw_episodes(np.atleast_1d(flagged), rate, seed, batch, before)
        return bool(drawn[0]) if is_single else drawn

    @documented()
    def monitor(
        self,
        y_true: ArrayLike,
        scores: Any,
        *,
        flagged: ArrayLike | None = None,
        audited: ArrayLike | None = None,
        by: ArrayLike | None = None,
        confidence: float = 0.95,
        pos_label: Any = None,
        cost_data: Any = None,
    ) -> Monitoring:
        """Find what can be told of a policy in use, from rows of which only some have labels.

        It judges what was really done, and compares that with the forecast. Pass all the rows. They
        are taken as they are, whatever the scenario's ``prevalence``. A pooled ``max_alerts``
        applies as in `evaluate`.

        Parameters
        ----------
        y_true : array-like
            The labels. None, NaN, a null, a masked value and empty text are no label.
        scores : array-like, mapping or data frame
            The model's scores, or several models' by name.
        flagged : array-like of bool, optional
            The logged decisions. By default they are the column ``flagged`` of ``scores`` or
            ``cost_data``. With no such column, the policy decides again.
        audited : array-like of bool, optional
            The rows that `audit` drew, whether or not they got a label. They must be a random
            sample of the unflagged rows, and so not those that drew complaints.
        by : array-like or data frame, optional
            A group for each row, such as its month or its site. Each is also judged by itself.
        confidence : float
            The least chance that an audit's interval holds the true misses among these rows.
        pos_label : str, number or bool, optional
            The positive label. By default it is the policy's.
        $cost_data

        Returns
        -------
        Monitoring
            The figures and their bounds. Its ``explain()`` puts them in words.
        """
        flagged, scenario = logged_column(flagged, FLAGGED, scores, cost_data), self.scenario
        # With a log, scores on another scale are trouble to report, and no reason to stop.
        decisions = self._decide(self._own_scores(scores), cost_data, checks_scale=flagged is None)
        alerts = own = decisions.alerts(rule_of(scenario), cost_data)
        rows, validation = decisions.alignment, self._validation
        if flagged is not None:
            alerts = np.ascontiguousarray(read_marks(flagged, FLAGGED))
            rows.add(FLAGGED, len(alerts), pandas_index(flagged))
        costs = (
            aligned_costs(scenario.costs, cost_data, rows)
            if isinstance(scenario.costs, Costs)
            else {}
        )
        done = Done(alerts, None if flagged is None else alerts != own, alerts, costs)
        size = validation.size if validation else None
        expected = Expected.of(
            self.forecast, size, validation.candidate_rate if validation else None
        )
        pos_label = self.pos_label if pos_label is None else pos_label
        labelled = Labelled(y_true, pos_label, audited, by, cost_data)
        return monitor_decisions(decisions, done, scenario, size, expected, labelled, confidence)

    @documented()
    def to_sql(
        self,
        table: str | tuple[str, ...],
        *,
        score: str | None = None,
        dialect: str = "duckdb",
        names: Mapping[str, str] | None = None,
    ) -> str:
        """Write a query that makes `predict`'s decisions. It needs the ``sql`` extra.

        Parameters
        ----------
        $table
        score : str, optional
            The column of scores. By default it is the model's name.
        $dialect $names

        Returns
        -------
        str
            One ``SELECT`` of the table's columns and ``flagged``.
        """
        if score is None and self.model is None:
            raise ValueError("The policy does not name its model. Name the column, with score=.")
        score, rule = str(self.model) if score is None else score, rule_of(self.scenario)
        seen = self._validation
        chosen_on = (seen.local_offsets, seen.nested) if seen else (False, ())
        needs = Needs(FLAGGED, self._ranking_costs, rule, self._precision, *chosen_on)
        query = DecisionQuery(Target(table, score, names, dialect), needs)
        return query.of_policy(self.threshold, self._risks, self.scenario.costs)

    def to_dict(self) -> dict[str, Any]:
        """Return the members as strict JSON values."""
        members = {**self._members(), "scenario": write_scenario(self.scenario)}
        return {name: to_json_value(value) for name, value in members.items()}

    def to_json(self) -> str:
        """Write the policy as text that every later release can read. It holds no row's data."""
        return write_policy(self.to_dict(), self._validation, self._risks, self._precision)

    @classmethod
    def from_json(cls, text: str | bytes) -> Policy:
        """Read what `to_json` wrote. It executes nothing, and refuses a damaged or newer policy.

        Parameters
        ----------
        text : str or bytes
            The JSON.

        Returns
        -------
        Policy
            The policy, as it was stored.
        """
        return cls(**read_policy(text))

    def __getstate__(self) -> dict[str, Any]:
        schedule = None if self.schedule is None else [tuple(step) for step in self.schedule]
        return without_records(vars(self)) | {"schedule": schedule}

    def __setstate__(self, state: dict[str, Any]) -> None:
        schedule = state["schedule"] and tuple(map(Step._make, state["schedule"]))
        state = with_records(state, _validation=Validation, _risks=Risks)
        super().__setstate__(state | {"schedule": schedule})

    def __repr__(self) -> str:
        money, rank = (" (money, not a score)", ", rank='saving'") if self._risks else ("", "")
        threshold = f"threshold={self.threshold!r}{money}"
        return f"Policy(model={self.model!r}, {threshold}, scenario={self.scenario!r}{rank})"

    def _decides_by(self) -> object:
        # A policy that was stored with no precision decides as one of float64 does.
        return self._risks, self._precision or "float64"

    def _own_scores(self, scores: Any) -> Any:
        return scores_of(self.model, scores, self._validation and self._validation.columns)

    def _decide(self, column: Any, cost_data: Any, *, checks_scale: bool = True) -> Decisions:
        """Turn the model's scores into priorities, to compare with the threshold."""
        name, validation = argument_name(self.model), self._validation
        priorities = as_priorities(column, name, self._precision, [self.threshold])
        if checks_scale and validation and validation.scores and self.threshold < math.inf:
            refuse_if_rescaled(priorities.values, validation.scores)
        rows = Alignment(name, len(priorities.values), pandas_index(column))
        if self._risks is not None:
            assert isinstance(self.scenario.costs, Costs)
            savings = self._risks.savings(*priorities, self.scenario.costs, cost_data, rows)
            priorities = Priorities(savings, "float64")
        others = [step.threshold for step in self.schedule or ()]
        if validation and validation.at_middle is not None:
            others.append(validation.at_middle)
        is_local = bool(validation and validation.local_offsets)
        return Decisions(priorities, self.threshold, rows, None, others, self._details, is_local)

    def _row_decider(self) -> Callable[[Any, Any], RowChoice | None]:
        """Return a function that does for one plain row what `_decide` does for many."""
        chosen_in, threshold, risks = self._precision, self.threshold, self._risks
        cuts = {x: rounded_threshold(threshold, x) for x in PRECISIONS}
        steps = {x: risks.in_kernel(x) for x in PRECISIONS} if risks else None
        stated = [getattr(self.scenario.costs, x, 0.0) for x in ("tp", "fp", "fn", "tn")]

        def decide(score: Any, row: Any) -> RowChoice | None:
            if (read := as_priority(score, chosen_in)) is None:
                return None
            if steps is None:
                return read[0] >= cuts[read[1]], True, False
            if (costs := costs_in_row(stated, row)) is None:
                return None
            return steps[read[1]].saving(read[0], *costs) >= threshold, True, False

        return decide

    def _decide_on(self, rows: Rows, scores: Any) -> Decisions:
        """Find the model's scores, check them against labelled rows, and decide."""
        column = self._own_scores(scores)
        rows.check_scores(column, argument_name(self.model))
        return self._decide(column, rows.cost_data)

    def _details(
        self, conditions: Conditions, point_at: Callable[[float], OperatingPoint]
    ) -> dict[str, Any]:
        """Return the members of a `HeldOut` that depend on how the policy was chosen."""
        members: dict[str, Any] = {"_model": self.model, "_rank": self.rank}
        if (validation := self._validation) is None:
            return members
        members["_validation"], members["_chosen_on"] = validation, validation.observed
        if self._was_chosen_under(conditions, validation):
            members["_binding"], members["_forecast"] = validation.binding, self.forecast
            if validation.at_middle is not None:
                members["_at_middle"] = point_at(validation.at_middle)
        costs = self.scenario.costs
        if self.schedule and isinstance(costs, CostRange) and costs == conditions.scenario.costs:
            points = [point_at(step.threshold) for step in self.schedule]
            ratios = ratio_distribution(costs, conditions.odds or validation.odds)
            broken = tuple(name for name in LIMITS if any(name in x.violated for x in points))
            members["retuned_normalized_cost"] = mean_normalized_cost(self.schedule, points, ratios)
            members["retuned_violated"] = broken
        return members

    def _was_chosen_under(self, conditions: Conditions, validation: Validation) -> bool:
        """Tell whether the limits and the cost ratios are those of the validation rows."""
        scenario, size, odds = conditions
        return (
            scenario == self.scenario
            and (pooled_alerts(scenario) is None or size == validation.size)
            and (getattr(scenario.costs, "t", None) is None or odds == validation.odds)
        )

    @property
    def _ranking_costs(self) -> list[str]:
        """The columns of costs that it needs in order to decide."""
        return cost_names(self.scenario.costs) * (self.rank == "saving")

    def _ratio_of(self, costs: Costs | CostRange) -> float:
        """Return the one ``fp_to_fn`` that these costs state."""
        if not isinstance(costs, Costs | CostRange):
            raise TypeError(f"costs must be a Costs, such as Costs(fp=1, fn=7), not {costs!r}.")
        if fixed := fixed_costs(costs):
            return fixed.fp_cost / fixed.fn_cost if fixed.fn_cost else math.inf
        if isinstance(costs, CostRange) and self._validation and all(self._validation[:2]):
            low, high = ratio_distribution(costs, self._validation.odds).support
            if low == high:
                return low
        raise ValueError(
            f"threshold_for needs one cost ratio, such as Costs(fp=1, fn=7), not {costs!r}."
        )
