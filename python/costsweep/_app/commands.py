"""The commands. Each returns what to print."""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import costsweep as cs
from costsweep._app import report
from costsweep._app.apply import apply_stored
from costsweep._app.arguments import check_join, check_resampling, check_select, check_title
from costsweep._app.demo import run_demo
from costsweep._app.errors import UserError, tell
from costsweep._app.files.formats import expand, refuse_logged_parts
from costsweep._app.files.joining import by_column, by_file, find_model, pooled
from costsweep._app.files.on_dask import on_scheduler
from costsweep._app.files.output import check_outputs, format_of, write_texts
from costsweep._app.files.reader import reading
from costsweep._app.inputs import (
    ScenarioArgs,
    options_of,
    origin_of,
    read_stored,
    reading_flags,
    score_column,
)
from costsweep._app.select import Selection, select_on_scheduler
from costsweep._app.testing import Test, monitor_files
from costsweep._core.engine import next_lower
from costsweep._core.formatting import as_text, printable
from costsweep._core.measures.evaluation import make_evaluation
from costsweep._core.measures.sweep import make_sweep
from costsweep._core.spec.scenario import refuse_rule
from costsweep._toolkit.dask.functions import merged_curve
from costsweep._toolkit.explorer import explorer_page
from costsweep._toolkit.policies.verdict import judge_monitoring


def demo(given: Namespace) -> str:
    _check_files(given, [given.report], [])
    return run_demo(given.report, given.title)


def evaluate(given: Namespace) -> str:
    if len(given.score) > 1:
        raise UserError("evaluate takes one --score. For several models, use compare.")
    _check_files(given, [given.report], given.files)
    (model,), options = given.score, options_of(given, given.pos_label)
    has_report, lower = given.report is not None, math.nan
    if given.scheduler is not None:
        stated = ScenarioArgs(given)
        refuse_rule(stated.scenario, "Dask")
        with on_scheduler(given.scheduler, given.files, stated.wanted([model]), options) as lazy:
            columns = lazy.positive, lazy.numbers[model], stated.scenario
            curve, resolved = merged_curve(*columns, lazy.weights, None, lazy.numbers)
            result, size, dropped = (
                make_evaluation(curve, resolved),
                len(lazy.positive),
                lazy.dropped,
            )
            if has_report and result.best is not None:
                lower = lazy.next_lower(model, result.best.threshold)
        origin = origin_of(given, given.files, size, dropped)
        sample: report.Sample | None = report.Sample(
            origin, make_sweep(curve, stated.scenario, threads=1)
        )
    else:
        with reading(options) as reader:
            stated = ScenarioArgs(given, reader)
            table, dropped = pooled(reader, given.files, stated.wanted([model])), reader.dropped
        rows, size = (table.positive, table.numbers[model], stated.scenario), len(table.positive)
        origin, keywords = origin_of(given, given.files, size, dropped), stated.keywords(table)
        sample = report.Sample.of(origin, *rows, keywords) if has_report else None
        result = cs.evaluate(*rows, **keywords) if sample is None else sample.sweep.evaluate()
        if has_report and result.best is not None:
            lower = next_lower(table.numbers[model], result.best.threshold)
    if has_report and sample is not None:
        whole = given.scheduler is None
        page = report.of_evaluation(model, result, sample, lower, _about(given), whole=whole)
        write_texts({given.report: page})
    return _json(result.to_dict()) if given.json else str(result)


def compare(given: Namespace) -> str:
    check_resampling(given)
    _check_files(given, [given.report], given.files)
    is_pooled = len(given.score) > 1 or len(given.files) == 1
    with reading(options_of(given, given.pos_label)) as reader:
        stated = ScenarioArgs(given, reader)
        wanted = stated.wanted(given.score, given.clusters, given.by)
        if is_pooled:
            table = pooled(reader, given.files, wanted)
            scores = by_column(table.numbers, given.score)
        else:
            table, scores = by_file(reader, given.files, wanted)
    result = cs.compare(
        table.positive,
        scores,
        stated.scenario,
        metric=given.metric,
        rank=given.rank,
        baseline=find_model(given.baseline, list(scores)),
        by=stated.by(table),
        **stated.resampling(table),
        **stated.keywords(table),
    )
    if given.report is not None:
        origin = origin_of(given, given.files, len(table.positive), reader.dropped)
        rows = table.positive, scores, stated.scenario, stated.keywords(table)
        page = report.of_compared_rows(
            result,
            origin._replace(is_pooled=is_pooled),
            *rows,
            stated.by(table),
            _about(given),
            given.rank,
        )
        write_texts({given.report: page})
    return _json(result.to_dict()) if given.json else str(result)


def select(given: Namespace) -> str:
    tests = [] if given.test is None else [given.test]
    check_resampling(given)
    check_select(given)
    _check_files(given, [given.output, given.report], [*given.files, *tests])
    if given.scheduler is not None:
        policy, text = select_on_scheduler(given)
        write_texts({given.output: policy.to_json()})
        return _json({"policy": policy.to_dict(), "held_out": None}) if given.json else text
    chosen = Selection(given)
    texts = {given.output: chosen.policy.to_json()}
    if given.report is not None:
        texts[given.report] = chosen.page()
    write_texts(texts)
    if not given.json:
        return chosen.text()
    if chosen.verdict is not None and chosen.verdict.failed:
        tell("warning", chosen.verdict.sentence)
    held_out = None if chosen.test is None else chosen.test.outcome.to_dict()
    return _json({"policy": chosen.policy.to_dict(), "held_out": held_out})


def explore(given: Namespace) -> str:
    _check_files(given, [given.output], given.files)
    with reading(options_of(given, given.pos_label)) as reader:
        stated = ScenarioArgs(given, reader)
        table = pooled(reader, given.files, stated.wanted(given.score))
    page = explorer_page(
        table.positive,
        by_column(table.numbers, given.score),
        stated.scenario,
        given.title,
        given.rank,
        reading=reading_flags(given),
        **stated.keywords(table),
    )
    write_texts({given.output: page})
    return f"Wrote {printable(given.output)}. It holds scores of real cases, so share it with care."


def test(given: Namespace) -> str:
    check_resampling(given)
    _check_files(given, [given.report], given.files, given.policy)
    tested = Test(given)
    if given.report is not None:
        write_texts({given.report: tested.page()})
    if given.json and tested.verdict.failed:
        tell("warning", tested.verdict.sentence)
    return _json(tested.members()) if given.json else tested.text()


def monitor(given: Namespace) -> str:
    _check_files(given, [given.report], given.files, [given.policy])
    found, origin = monitor_files(given)
    verdict = judge_monitoring(found, str(origin))
    if given.report is not None:
        page = report.of_monitoring(found, origin, verdict, given.by, _about(given))
        write_texts({given.report: page})
    if given.json and verdict.failed:
        tell("warning", verdict.sentence)
    if given.json:
        return _json(found.to_dict())
    return f"{as_text([printable(verdict.sentence)])}\n\n{found.explain()}"


def apply(given: Namespace) -> str:
    form = format_of(given.output)
    if given.file != "-" and Path(given.file).is_dir():
        raise UserError(f"{given.file} is a folder, and apply takes one file.")
    _check_files(given, [given.output], [given.file, *given.earlier], [given.policy])
    counts = apply_stored(given, form)
    if given.json:
        return _json(counts)
    done = f"Flagged {counts.get('flagged', 0):,} of {counts['rows']:,} rows"
    if "audit" in counts:
        done += f", drew {counts['audit']:,} of the others to audit"
    if "actions" in counts:
        each = ", ".join(f"{name!r} for {x:,}" for name, x in counts["actions"].items())
        done = f"Chose {each} of {counts['rows']:,} rows"
    return f"{done}, and wrote them all to {printable(given.output)}."


def sql(given: Namespace) -> str:
    stored = read_stored(given.policy)
    score = score_column(stored, given.score)
    return stored.to_sql(given.table, score=score, dialect=given.dialect)


def _check_files(
    given: Namespace,
    outputs: Sequence[str | None],
    inputs: Sequence[str],
    policies: Sequence[str] = (),
) -> None:
    check_title(given)
    if hasattr(given, "join"):
        check_join(given)
        inputs = [*inputs, *filter(None, [given.join])]
    if inputs.count("-") > 1:
        raise UserError("Standard input can be read only once. Name a file for the other.")
    refuse_logged_parts(inputs)
    files = [file for name in inputs for file in expand(name)]
    check_outputs([name for name in outputs if name is not None], [*files, *policies])


def _about(given: Namespace) -> report.About:
    return report.About(given.title, given.warnings)


def _json(members: dict[str, Any]) -> str:
    return json.dumps(members, allow_nan=False)


COMMANDS: dict[str, Callable[[Namespace], str]] = {
    command.__name__: command
    for command in (demo, evaluate, compare, select, explore, test, monitor, apply, sql)
}
