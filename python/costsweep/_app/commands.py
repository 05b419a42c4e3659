"""The commands."""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import costsweep as cs
from costsweep import dask as on_dask
from costsweep._app import report
from costsweep._app.apply import apply_stored
from costsweep._app.arguments import check_join, check_page, check_resampling, check_select
from costsweep._app.demo import run_demo
from costsweep._app.errors import UserError, quoted, tell
from costsweep._app.files.formats import expand, refuse_logged_parts
from costsweep._app.files.joining import by_column, by_file, find_model, pooled
from costsweep._app.files.on_dask import on_scheduler
from costsweep._app.files.output import check_outputs, format_of, write_texts
from costsweep._app.files.reader import reading
from costsweep._app.inputs import (
    ScenarioArgs,
    about,
    by_group,
    first_rows,
    options_of,
    origin_of,
    reading_flags,
)
from costsweep._app.monitor import monitor_files
from costsweep._app.select import Selection, check_scenario_on_dask, select_on_scheduler
from costsweep._app.stored import read_stored
from costsweep._app.testing import Test
from costsweep._core.formatting import as_text, printable
from costsweep._toolkit import presentation


class Output(NamedTuple):
    """What a command prints, and whether a policy failed its test."""

    text: str
    failed: bool = False


def demo(given: Namespace) -> Output:
    """Compare three models on simulated alerts."""
    _check_files(given, [given.report], [])
    return Output(run_demo(given.report, about(given)))


def evaluate(given: Namespace) -> Output:
    """Find one model's best threshold, and what it costs."""
    if len(given.score) > 1:
        raise UserError("evaluate takes one --score. For several models, use compare.")
    _check_files(given, [given.report], given.files)
    measure = _evaluate_in_memory if given.scheduler is None else _evaluate_on_dask
    result, sample, next_lower = measure(given, model := given.score[0])
    if sample is not None:
        whole = given.scheduler is None
        page = report.of_evaluation(model, result, sample, next_lower, about(given), whole=whole)
        write_texts({given.report: page})
    return Output(_json(result.to_dict()) if given.json else str(result))


def compare(given: Namespace) -> Output:
    """Rank several models on the same rows."""
    check_resampling(given)
    is_pooled = len(given.score) > 1 or len(given.files) == 1
    if pairs_files := bool(given.on) and not (given.join or is_pooled or given.unmatched):
        given.join = next((x for x in given.files if x != "-"), None)
    _check_files(given, [given.report], given.files)
    with reading(options_of(given, given.pos_label)) as reader:
        stated = ScenarioArgs(given, reader)
        wanted = stated.wanted(given.score, given.clusters, given.by)
        if is_pooled:
            table = pooled(reader, given.files, wanted)
            scores = by_column(table.numbers, given.score)
        else:
            table, scores = by_file(reader, given.files, wanted, checks_labels=pairs_files)

    def compute(by: Any) -> cs.Comparison:
        return cs.compare(
            table.positive,
            scores,
            stated.scenario,
            metric=given.metric,
            rank=given.rank,
            baseline=find_model(given.baseline, list(scores)),
            by=by,
            **stated.resampling(table),
            **stated.keywords(table),
        )

    firsts = first_rows(given, stated.scenario, table)
    result, shown, groups = by_group(given, table, firsts, compute)
    if given.report is not None:
        origin = origin_of(given, given.files, len(table.positive), reader.dropped, reader)
        rows = table.positive, scores, stated.scenario, stated.keywords(table)
        page = report.of_compared_rows(
            shown,
            origin._replace(is_pooled=is_pooled),
            *rows,
            groups,
            about(given),
            given.rank,
            stated.resampling(table),
        )
        write_texts({given.report: page})
    return Output(_json(result.to_dict()) if given.json else str(result))


def select(given: Namespace) -> Output:
    """Choose a policy, test it if there are test rows, and store it."""
    tests = [] if given.test is None else [given.test]
    check_resampling(given)
    check_select(given)
    _check_files(given, [given.output, given.report], [*given.files, *tests])
    if given.scheduler is not None:
        policy, text = select_on_scheduler(given)
        write_texts({given.output: policy.to_json()})
        return _judged(given, None, {"policy": policy.to_dict(), "held_out": None}, text)
    chosen = Selection(given)
    # A policy that failed must not take the place of the one in use.
    texts = {} if chosen.failed else {given.output: chosen.policy.to_json()}
    if given.report is not None:
        texts[given.report] = chosen.page()
    write_texts(texts)
    if given.json and chosen.advice:
        tell("note", chosen.advice)
    held_out = None if chosen.test is None else chosen.test.outcome.to_dict()
    members = {"policy": chosen.policy.to_dict(), "held_out": held_out}
    return _judged(given, chosen.verdict, members, chosen.text())


def explore(given: Namespace) -> Output:
    """Write the page on which people move the costs and limits."""
    _check_files(given, [given.output], given.files)
    with reading(options_of(given, given.pos_label)) as reader:
        stated = ScenarioArgs(given, reader)
        table = pooled(reader, given.files, stated.wanted(given.score))
    scores, keywords = by_column(table.numbers, given.score), stated.keywords(table)
    explorer = cs.explore(
        table.positive,
        scores,
        stated.scenario,
        title=given.title,
        rank=given.rank,
        min_cases=about(given).min_cases,
        **keywords,
    )
    page = presentation.explorer_page(explorer, reading_flags(given))
    write_texts({given.output: page})
    care = "It holds scores of real cases, so share it with care."
    return Output(f"Wrote {printable(given.output)}. {care}")


def test(given: Namespace) -> Output:
    """Judge stored policies and fixed thresholds on new rows."""
    check_resampling(given)
    _check_files(given, [given.report], given.files, given.policy)
    tested = Test(given)
    if given.report is not None:
        write_texts({given.report: tested.page()})
    return _judged(given, tested.verdict, tested.members(), tested.text())


def monitor(given: Namespace) -> Output:
    """Say what some labels show of a policy in use."""
    _check_files(given, [given.report], given.files, [given.policy])
    monitoring, shown, stored, origin, days = monitor_files(given)
    verdict = presentation.verdict_on_monitoring(monitoring, str(origin))
    if given.report is not None:
        headline = presentation.verdict_on_monitoring(shown, str(origin))
        page = report.of_monitoring(
            shown,
            stored.scenario,
            stored.decider.forecast,
            origin,
            days,
            headline,
            ", ".join(given.by),
            about(given),
        )
        write_texts({given.report: page})
    parts = [as_text([printable(verdict.sentence)]), presentation.monitoring_text(monitoring)]
    text = "\n\n".join([*parts, *(as_text([x]) for x in origin.events)])
    return _judged(given, verdict, monitoring.to_dict() if given.json else {}, text)


def apply(given: Namespace) -> Output:
    """Write a copy of a file with a decision on each row."""
    form = format_of(given.output)
    if given.file != "-" and Path(given.file).is_dir():
        raise UserError(f"{given.file} is a folder, and apply takes one file.")
    _check_files(given, [given.output, given.state], [given.file, *given.earlier], [given.policy])
    counts = apply_stored(given, form)
    if given.json:
        return Output(_json(counts))
    done = f"Flagged {counts.get('flagged', 0):,} of {counts['rows']:,} rows"
    if "actions" in counts:
        each = ", ".join(f"{name!r} for {x:,}" for name, x in counts["actions"].items())
        done = f"Chose {each} of {counts['rows']:,} rows"
    if "audit" in counts:
        done += f", drew {counts['audit']:,} of the others to audit"
    return Output(f"{done}, and wrote them all to {printable(given.output)}.")


def sql(given: Namespace) -> Output:
    """Write the query that makes a stored policy's or ladder's decisions."""
    stored = read_stored(given.policy)
    score = stored.score_column(given.score)
    if odd := [x for x in given.names if "=" not in x]:
        raise UserError(f"--names takes pairs such as amount=AMOUNT_EUR, not {quoted(odd[0])}.")
    options = {"dialect": given.dialect, "names": dict(x.split("=", 1) for x in given.names)}
    return Output(stored.decider.to_sql(given.table, score=score, **options))


def _evaluate_in_memory(
    given: Namespace, model: str
) -> tuple[cs.Evaluation, report.Sample | None, float]:
    """Return the evaluation and, for a report, its sample and the score below its threshold."""
    with reading(options_of(given, given.pos_label)) as reader:
        stated = ScenarioArgs(given, reader)
        table = pooled(reader, given.files, stated.wanted([model]))
    scores, keywords = table.numbers[model], stated.keywords(table)
    if given.report is None:
        return cs.evaluate(table.positive, scores, stated.scenario, **keywords), None, math.nan
    origin = origin_of(given, given.files, len(scores), reader.dropped, reader)
    sample = report.Sample.of(origin, table.positive, scores, stated.scenario, keywords)
    best = (result := sample.sweep.evaluate()).best
    return result, sample, presentation.next_lower(scores, best.threshold) if best else math.nan


def _evaluate_on_dask(
    given: Namespace, model: str
) -> tuple[cs.Evaluation, report.Sample | None, float]:
    """Return the same from Parquet files that are read a part at a time."""
    check_scenario_on_dask(scenario := (stated := ScenarioArgs(given)).scenario)
    wanted, options = stated.wanted([model]), options_of(given, given.pos_label)
    with on_scheduler(given.scheduler, given.files, wanted, options) as table:
        rows = table.positive, table.numbers[model], scenario
        keywords: dict[str, Any] = {"sample_weight": table.weights, "cost_data": table.numbers}
        result = on_dask.evaluate(*rows, **keywords)
        if given.report is None:
            return result, None, math.nan
        origin = origin_of(given, given.files, len(table.positive), table.dropped)
        return result, *report.Sample.of_partitions(origin, *rows, keywords, result)


def _check_files(
    given: Namespace,
    outputs: Sequence[str | None],
    inputs: Sequence[str],
    policies: Sequence[str] = (),
) -> None:
    """Check the files that the flags name, before any is read or written."""
    check_page(given)
    if hasattr(given, "join"):
        check_join(given)
        inputs = [*inputs, *filter(None, [given.join, given.events])]
    if inputs.count("-") > 1:
        raise UserError("Standard input can be read only once. Name a file for the other.")
    refuse_logged_parts(inputs)
    files = [file for name in inputs for file in expand(name)]
    check_outputs([name for name in outputs if name is not None], [*files, *policies])


def _judged(
    given: Namespace, verdict: presentation.Verdict | None, members: dict[str, Any], text: str
) -> Output:
    """Return the output of a test. JSON holds no verdict, so any but a pass goes beside it."""
    if given.json and verdict and verdict.grade is not presentation.Grade.PASSED:
        tell("warning", verdict.sentence)
    return Output(_json(members) if given.json else text, bool(verdict and verdict.failed))


def _json(members: dict[str, Any]) -> str:
    return json.dumps(members, allow_nan=False)


COMMANDS: dict[str, Callable[[Namespace], Output]] = {
    command.__name__: command
    for command in (demo, evaluate, compare, select, explore, test, monitor, apply, sql)
}
