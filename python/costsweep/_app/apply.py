"""The apply command: a policy's or a ladder's decision on each row of a file."""

import json
import math
from argparse import Namespace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app.errors import UserError, quoted
from costsweep._app.files import Array
from costsweep._app.files.arrow import arrow, to_numpy, without_names
from costsweep._app.files.formats import may_be_empty
from costsweep._app.files.names import matches
from costsweep._app.files.output import Decisions, Format, replacing, write_decisions
from costsweep._app.files.reader import Reader, reading
from costsweep._app.files.repeats import refuse_repeated_alerts, refuse_repeated_files, unmarked
from costsweep._app.files.source import EmptyFile, Source
from costsweep._app.files.table import Role, Table, Wanted, stacked
from costsweep._app.inputs import (
    cost_data,
    decision_columns,
    options_of,
    ranking_costs,
    read_stored,
    score_column,
)


def apply_stored(given: Namespace, output_format: Format) -> dict[str, Any]:
    """Write a copy of the file with its decisions, and return the counts to report.

    They are the rows written, the rows with each decision, and the rows dropped.
    """
    stored = read_stored(given.policy)
    score = score_column(stored, given.score)
    if isinstance(stored, cs.Ladder):
        wanted, name = _ladder_columns(stored, score), "action"
    else:
        wanted, name = decision_columns(stored.scenario, [score], ranking_costs(stored)), "flagged"
    name = name if given.decision is None else given.decision
    wanted = wanted._replace(only_decides=True)
    if given.earlier and not wanted.keys:
        raise UserError("--earlier carries budgets and snoozes, and this policy has neither.")
    if given.audit is not None and isinstance(stored, cs.Ladder):
        raise UserError("--audit is for monitor, which takes a policy, and this is a ladder.")
    if given.audit is not None and not 0 < given.audit <= 1:
        raise UserError(f"--audit takes a share above 0, such as 0.02 or 2%, not {given.audit:g}.")
    if given.seed is not None and given.audit is None:
        raise UserError("--seed is for the audit's draw. Add --audit, or drop it.")
    with reading(options_of(given, None)) as reader:
        source = reader.open(given.file, wanted)
        _check_new_columns(source, name, given)
        if source.unread:
            raise UserError(
                f"The output would lack the array {quoted(source.unread[0])} of {source.shown}, "
                "which holds Python objects. Save it as text, with astype(str), or leave it out."
            )
        table, blank = reader.table(source, wanted)
        kept = np.ones_like(table.positive) if blank is None else ~blank
        if (dropped := reader.rows_to_drop([table], wanted)) is not None:
            kept[kept.copy()] = ~dropped
        before = _earlier_alerts(reader, given.earlier, stored, name, wanted, source)
        table, earlier = _read_together(reader, table, wanted, dropped, before)
        if not len(table.positive):
            table, earlier = _with_empty_times(table, stored), None
        scores, columns = table.numbers[score], cost_data(table)
        added = {name: stored.predict(scores, cost_data=columns, earlier=earlier)}
        if given.priority is not None:
            added[given.priority] = _priority(stored, scores, columns)
        if given.audit is not None:
            assert isinstance(stored, cs.Policy)
            added["audit"] = _draw_audit(stored, scores, added[name], given.audit, given.seed)
        with replacing(given.output) as draft:
            decisions = Decisions.of(kept, added, source.column(score), scores)
            write_decisions(source, decisions, draft, output_format)
    if isinstance(stored, cs.Ladder):
        counts: Any = {"actions": {x: int((added[name] == x).sum()) for x in stored.actions}}
    else:
        counts = {"flagged": int(added[name].sum())}
    if given.audit is not None:
        counts["audit"] = int(added["audit"].sum())
    return {"rows": len(scores), **counts, "dropped": reader.dropped}


def _offered_actions(ladder: cs.Ladder) -> list[dict[str, Any]]:
    """Return the actions that the ladder chose among, with their costs and limits, as JSON."""
    return list(json.loads(ladder.to_json())["offered"])


def _ladder_columns(ladder: cs.Ladder, score: str) -> Wanted:
    """Return the columns that a ladder needs in order to decide."""
    actions, scenario = _offered_actions(ladder), cs.Scenario()
    if limits := next((x["limits"] for x in actions if x["limits"]), None):
        parts = limits["per"] if isinstance(limits["per"], list) else [limits["per"]]
        per = limits["per"] and [timedelta(**x) if isinstance(x, dict) else x for x in parts]
        scenario = cs.Scenario(max_alerts=limits["max_alerts"], per=per, time=limits["time"])
    costs = (x[cost] for x in actions for cost in ("cost_if_negative", "cost_if_positive"))
    return decision_columns(
        scenario, [score], [x for x in dict.fromkeys(costs) if isinstance(x, str)]
    )


def _check_new_columns(source: Source, decision: str, given: Namespace) -> None:
    """Refuse a new column whose name the file, or another new column, already has."""
    taken = list(source.names)
    new = [
        (None if given.audit is None else "audit", "Rename that one, since --audit writes it"),
        (decision, "Name the new one with --decision"),
        (given.priority, "Name the new one with --priority"),
    ]
    for name, advice in new:
        if name is not None and matches(name, taken):
            raise UserError(
                f"{source.shown} already has a column {quoted(name)}, or is to get one. {advice}."
            )
        taken += filter(None, [name])


def _priority(stored: cs.Policy | cs.Ladder, scores: Array, columns: dict[str, Any]) -> Any:
    """Return the values by which a queue of these rows is sorted."""
    if isinstance(stored, cs.Policy):
        return stored.priority(scores, cost_data=columns).astype(np.float64)
    # A ladder has no public counterpart of Policy.priority.
    savings = stored._priority(scores, columns)  # noqa: SLF001
    if savings is None:
        raise UserError("--priority orders a limited action's queue, and this ladder has none.")
    return savings


def _draw_audit(
    policy: cs.Policy, scores: Array, flagged: Array, rate: float, seed: int | None
) -> Any:
    """Draw the rows that ``policy.audit`` would, without deciding on them again.

    Each row has a random number of its own, so a policy that flags nobody draws the same ones.
    """
    if policy.scenario.episode is not None:
        return policy.audit(scores, rate, seed=seed)  # which refuses, and says why
    return cs.Policy.at(math.inf).audit(scores, rate, seed=seed) & ~flagged


def _earlier_alerts(
    reader: Reader,
    files: list[str],
    stored: cs.Policy | cs.Ladder,
    name: str,
    wanted: Wanted,
    batch: Source,
) -> Table | None:
    """Read the keys of the alerts in the ``--earlier`` files, whose decisions are in ``name``."""
    if isinstance(stored, cs.Ladder):
        alert_columns = Wanted(None, [], [*wanted.keys, (Role.ID, name)], deciding=[name])
    else:
        alert_columns = Wanted(name, [], wanted.keys, deciding=[name])
    refuse_repeated_files(files)
    try:
        parts = [x for some in reader.parts(files, alert_columns) for x in some] if files else []
    except EmptyFile as error:
        if not all(may_be_empty(x) or Path(x).is_dir() for x in files):
            raise UserError(
                f"{error} Without its alerts, their places and snoozes would be given again. Get a "
                "new copy or, if there were no earlier rows, leave it out."
            ) from None
        return None
    if not parts:
        return None
    table = stacked([x for _, x in parts])
    reader.rows_to_drop([table], alert_columns)
    keys = {x: unmarked(texts) for x, texts in table.keys.items()}
    alerts = table.positive
    if isinstance(stored, cs.Ladder):
        alerts = _had_limited_action(stored, keys.pop(name))
    masks = np.split(alerts, np.cumsum([len(x.positive) for _, x in parts])[:-1])
    logs = [(source, mask) for (source, _), mask in zip(parts, masks, strict=True)]
    refuse_repeated_alerts(reader, logs, batch, wanted)
    return Table(alerts, {}, keys, {}).take(alerts)


def _had_limited_action(ladder: cs.Ladder, actions: Any) -> Any:
    """Mark the rows whose earlier decision was the ladder's limited action."""
    names = [x.strip() for x in ladder.actions]
    if others := set(actions.fill_null("").unique().to_pylist()) - set(names):
        raise UserError(
            f"--earlier has the action {quoted(min(others))}, which this ladder does not take. "
            "Pass what apply wrote with the same ladder."
        )
    limited = (x["name"] for x in _offered_actions(ladder) if x["limits"])
    name = next((x for x in limited if x in ladder.actions), ladder.actions[0])
    return to_numpy(arrow("compute").equal(actions, name.strip()))


def _read_together(
    reader: Reader, table: Table, wanted: Wanted, dropped: Any, before: Table | None
) -> tuple[Table, Any]:
    """Return the completed table, and the earlier alerts' columns for ``earlier=``.

    The keys of both are read as one column, so that equal keys get equal numbers.
    """
    if before is None:
        return reader.complete(table, wanted, dropped), None
    batch = reader.complete(table, wanted._replace(keys=()), dropped)
    texts = (table if dropped is None else table.take(~dropped))._replace(numbers={}, gaps={})
    both, size = reader.complete(stacked([texts, before]), wanted, None), len(batch.positive)
    keys = {name: without_names(key) for name, key in both.keys.items()}
    batch_keys, earlier_keys = (
        {name: _slice_key(key, rows) for name, key in keys.items()}
        for rows in (slice(size), slice(size, None))
    )
    return batch._replace(keys=batch_keys), cost_data(both._replace(keys=earlier_keys))


def _with_empty_times(table: Table, stored: cs.Policy | cs.Ladder) -> Table:
    """Give a table with no rows the kind of times that the policy needs, since none shows it."""
    has_length = isinstance(stored, cs.Policy) and isinstance(stored.scenario.snooze, timedelta)
    roles = {Role.LOCAL_TIME, Role.TIME} if has_length else {Role.LOCAL_TIME}
    times = {key: np.empty(0, "M8[us]") for key in table.keys if key[0] in roles}
    return table._replace(keys=table.keys | times)


def _slice_key(key: Any, rows: slice) -> Any:
    """Slice a key column. An empty slice of ISO text needs a type that says it holds times."""
    part = key[rows]
    return part if len(part) or isinstance(part, np.ndarray) else np.empty(0, "M8[us]")
