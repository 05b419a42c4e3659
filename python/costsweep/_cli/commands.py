"""The commands. Each returns what to print."""

import dataclasses
import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._cli import report
from costsweep._cli.cluster import evaluate_on_dask
from costsweep._cli.demo import run_demo
from costsweep._cli.errors import UserError, quoted
from costsweep._cli.files.decisions import Decisions, format_of, write_decisions
from costsweep._cli.files.formats import expand
from costsweep._cli.files.names import matches
from costsweep._cli.files.output import check_outputs, replacing, write_texts
from costsweep._cli.files.reader import Wanted, any_of, reading
from costsweep._cli.models import by_column, by_file, find_model, pooled
from costsweep._cli.scenario_args import ScenarioArgs, options_of
from costsweep._display.tables import format_table, printable
from costsweep._measure.sweep import make_sweep

_LARGEST_POLICY = 1 << 24


def demo(given: Namespace) -> str:
    _check_files([given.report], [])
    return run_demo(given.report)


def evaluate(given: Namespace) -> str:
    if len(given.score) > 1:
        raise UserError("evaluate takes one --score. For several models, use compare.")
    stated, (model,) = ScenarioArgs(given), given.score
    _check_files([given.report], given.files)
    wanted, options = stated.wanted([model]), options_of(given, given.pos_label)
    if given.scheduler is not None:
        result, curve, dropped = evaluate_on_dask(
            given.scheduler, given.files, wanted, stated.scenario, options
        )
        sweep: cs.Sweep | None = make_sweep(curve, stated.scenario, threads=1)
    else:
        with reading(options) as reader:
            table, dropped = pooled(reader, given.files, wanted), reader.dropped
        rows = table.positive, table.numbers[model], stated.scenario
        sweep = None if given.report is None else cs.sweep(*rows, **stated.keywords(table))
        result = cs.evaluate(*rows, **stated.keywords(table)) if sweep is None else sweep.evaluate()
    if given.report is not None and sweep is not None:
        origin, whole = _origin(given, dropped), given.scheduler is None
        write_texts({given.report: report.of_evaluation(model, result, sweep, origin, whole)})
    return _json(result.to_dict()) if given.json else str(result)


def compare(given: Namespace) -> str:
    stated = ScenarioArgs(given)
    _check_files([given.report], given.files)
    wanted = stated.wanted(given.score, given.by, given.clusters)
    with reading(options_of(given, given.pos_label)) as reader:
        if len(given.score) == 1 and len(given.files) > 1:
            table, scores = by_file(reader, given.files, wanted)
        else:
            table = pooled(reader, given.files, wanted)
            scores = by_column(table, given.score)
    result = cs.compare(
        table.positive,
        scores,
        stated.scenario,
        metric=given.metric,
        baseline=find_model(given.baseline, list(scores)),
        by=table.groups.get(given.by),
        **stated.resampling(table),
        **stated.keywords(table),
    )
    if given.report is not None:
        best = scores[str(result.model[0])]
        sweep = cs.sweep(table.positive, best, stated.scenario, **stated.keywords(table))
        page = report.of_comparison(result, sweep, _origin(given, reader.dropped))
        write_texts({given.report: page})
    return _json(result.to_dict()) if given.json else str(result)


def select(given: Namespace) -> str:
    stated, tests = ScenarioArgs(given), [] if given.test is None else [given.test]
    _check_files([given.output, given.report], [*given.files, *tests])
    with reading(options_of(given, given.pos_label)) as reader:
        table = pooled(reader, given.files, stated.wanted(given.score))
        scores = by_column(table, given.score)
        policy = cs.select(
            table.positive,
            scores,
            stated.scenario,
            metric=given.metric,
            limit_confidence=given.limit_confidence,
            **stated.keywords(table),
        )
        model, judged, resampling = str(policy.model), table, {}
        if tests:
            judged = pooled(reader, tests, stated.wanted([model], given.clusters))
            resampling = stated.resampling(judged)
    outcome = policy.evaluate(
        judged.positive, judged.numbers[model], **resampling, **stated.keywords(judged)
    )
    policy = dataclasses.replace(policy, pos_label=reader.labels.pos_label())
    texts = {given.output: policy.to_json()}
    if given.report is not None:
        sweep = cs.sweep(table.positive, scores[model], stated.scenario, **stated.keywords(table))
        origin = _origin(given, reader.dropped)
        texts[given.report] = report.of_policy(policy, outcome, sweep, origin, given.test)
    write_texts(texts)
    if given.json:
        return _json({"policy": policy.to_dict(), "held_out": outcome.to_dict() if tests else None})
    facts = {"Model": model, "Threshold": repr(policy.threshold), "Written to": given.output}
    where = given.test if tests else "the rows that it was chosen on, which flatter it (see --test)"
    table_text = format_table({name: printable(fact) for name, fact in facts.items()})
    return f"{table_text}\n\nOn {printable(where)}:\n{outcome.explain()}"


def apply(given: Namespace) -> str:
    form = format_of(given.output)
    if given.file != "-" and Path(given.file).is_dir():
        raise UserError(f"{given.file} is a folder, and apply takes one file.")
    _check_files([given.output], [given.policy, given.file])
    policy = _read_policy(given.policy)
    if given.score is None and policy.model is None:
        raise UserError("The policy does not name its model. Name the column, with --score.")
    wanted = Wanted(None, [str(policy.model) if given.score is None else given.score])
    with reading(options_of(given, None)) as reader:
        source = reader.open(given.file, wanted)
        if matches(given.decision, source.names):
            raise UserError(
                f"{source.shown} already has a column {quoted(given.decision)}. "
                "Name the new one with --decision."
            )
        columns, score = reader.columns(source, wanted), source.column(wanted.numbers[0])
        if columns.missing:
            blank = 0 if columns.blank is None else int(columns.blank.sum())
            reader.note_dropped(int(columns.missing[score].sum()), columns.size - blank)
        unusable = any_of([columns.blank, columns.missing.get(score)])
        kept = np.ones(columns.size, dtype=np.bool_) if unusable is None else ~unusable
        scores = np.where(kept, columns.numbers[score], 0)
        flagged = policy.predict(scores) & kept
        with replacing(given.output) as draft:
            write_decisions(
                source, Decisions(given.decision, flagged, kept, score, scores), draft, form
            )
    rows, alerts = int(kept.sum()), int(flagged.sum())
    if given.json:
        return _json({"rows": rows, "flagged": alerts, "dropped": reader.dropped})
    return f"Flagged {alerts:,} of {rows:,} rows, and wrote them all to {printable(given.output)}."


def _read_policy(name: str) -> cs.Policy:
    with open(name, "rb") as file:
        text = file.read(_LARGEST_POLICY)
    try:
        return cs.Policy.from_json(text)
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None


def _check_files(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    if inputs.count("-") > 1:
        raise UserError("Standard input can be read only once. Name a file for the other.")
    files = [file for name in inputs for file in expand(name)]
    check_outputs([name for name in outputs if name is not None], files)


def _origin(given: Namespace, dropped: int) -> report.Origin:
    files = ["standard input" if name == "-" else Path(name).name for name in given.files]
    return report.Origin(files, given.label, given.sample_weight, dropped)


def _json(members: dict[str, Any]) -> str:
    return json.dumps(members, allow_nan=False)


COMMANDS: dict[str, Callable[[Namespace], str]] = {
    command.__name__: command for command in (demo, evaluate, compare, select, apply)
}
