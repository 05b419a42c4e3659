"""The apply command: a policy's or a ladder's decision on each row of a file."""

import contextlib
from argparse import Namespace
from typing import Any

import numpy as np

import costsweep as cs
from costsweep._app.errors import UserError, quoted
from costsweep._app.files.arrow import arrow, to_numpy
from costsweep._app.files.names import matches
from costsweep._app.files.output import Decisions, Format, replacing, write_decisions
from costsweep._app.files.reader import Reader, reading
from costsweep._app.files.source import EmptyFile, Source
from costsweep._app.files.table import Role, Table, Wanted, stacked
from costsweep._app.inputs import cost_data, options_of, read_stored, score_column, to_decide
from costsweep._core.engine import Groups
from costsweep._core.input.columns import Array
from costsweep._core.input.times import Times
from costsweep._core.spec.scenario import refuse_rule
from costsweep._toolkit.policies.actions import named_costs
from costsweep._toolkit.policies.monitoring import draw_audit


def apply_stored(given: Namespace, form: Format) -> dict[str, Any]:
    """How many rows it wrote, how many got what, and how many it dropped."""
    stored = read_stored(given.policy)
    score = score_column(stored, given.score)
    if isinstance(stored, cs.Ladder):
        wanted, name = to_decide(stored._limits, [score], named_costs(stored._offered)), "action"
    else:
        wanted, name = to_decide(stored.scenario, [score], stored._ranking_costs), "flagged"
    name = name if given.decision is None else given.decision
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
        _check_new_names(source, name, given)
        table, blank = reader.table(source, wanted)
        kept = np.ones_like(table.positive) if blank is None else ~blank
        if (dropped := reader.rows_to_drop([table], wanted)) is not None:
            kept[kept.copy()] = ~dropped
        before = _earlier_alerts(reader, given.earlier, stored, name, wanted)
        table, earlier = _read_together(reader, table, wanted, dropped, before)
        scores, columns = table.numbers[score], cost_data(table)
        added = {name: stored.predict(scores, cost_data=columns, earlier=earlier)}
        if given.priority is not None:
            added[given.priority] = _priority(stored, scores, columns)
        if given.audit is not None:
            assert isinstance(stored, cs.Policy)
            refuse_rule(stored.scenario, "An audit", only_with="episode")
            added["audit"] = draw_audit(added[name], given.audit, given.seed)
        with replacing(given.output) as draft:
            decisions = Decisions.of(kept, added, source.column(score), scores)
            write_decisions(source, decisions, draft, form)
    if isinstance(stored, cs.Ladder):
        counts: Any = {"actions": {x: int((added[name] == x).sum()) for x in stored.actions}}
    else:
        counts = {"flagged": int(added[name].sum())}
    if given.audit is not None:
        counts["audit"] = int(added["audit"].sum())
    return {"rows": len(scores), **counts, "dropped": reader.dropped}


def _check_new_names(source: Source, decision: str, given: Namespace) -> None:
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
    if isinstance(stored, cs.Policy):
        return stored.priority(scores, cost_data=columns).astype(np.float64)
    savings = stored._fallbacks(scores, columns)[1]
    if savings is None:
        raise UserError("--priority orders a limited action's queue, and this ladder has none.")
    return savings


def _earlier_alerts(
    reader: Reader, files: list[str], stored: cs.Policy | cs.Ladder, name: str, wanted: Wanted
) -> Table | None:
    if isinstance(stored, cs.Ladder):
        of_alerts = Wanted(None, [], [*wanted.keys, (Role.ID, name)], deciding=[name])
    else:
        of_alerts = Wanted(name, [], wanted.keys, deciding=[name])
    with contextlib.suppress(EmptyFile):
        if files:
            table = stacked(reader.each(files, of_alerts))
            reader.rows_to_drop([table], of_alerts)
            # In CSV, what looked like a formula was written with a mark before it.
            unmarked = arrow("compute").replace_substring_regex
            keys = {x: unmarked(texts, "^'([-+=@])", r"\1") for x, texts in table.keys.items()}
            alerts = table.positive
            if isinstance(stored, cs.Ladder):
                alerts = _had_limited_action(stored, keys.pop(name))
            return Table(alerts, {}, keys, {}).take(alerts)
    return None


def _had_limited_action(ladder: cs.Ladder, actions: Any) -> Any:
    names = [x.strip() for x in ladder.actions]
    if others := set(actions.unique().to_pylist()) - set(names):
        raise UserError(
            f"--earlier has the action {quoted(min(others))}, which this ladder does not take. "
            "Pass what apply wrote with the same ladder."
        )
    return to_numpy(arrow("compute").equal(actions, names[ladder._limited or 0]))


def _read_together(
    reader: Reader, table: Table, wanted: Wanted, dropped: Any, before: Table | None
) -> tuple[Table, Any]:
    """So that the rows and the earlier alerts have the same numbers for the same keys."""
    if before is None:
        return reader.complete(table, wanted, dropped), None
    now = reader.complete(table, wanted._replace(keys=()), dropped)
    texts = (table if dropped is None else table.take(~dropped))._replace(numbers={}, gaps={})
    both, size = reader.complete(stacked([texts, before]), wanted, None), len(now.positive)
    own, earlier = (
        {name: _part(key, rows) for name, key in both.keys.items()}
        for rows in (slice(size), slice(size, None))
    )
    return now._replace(keys=own), cost_data(both._replace(keys=earlier))


def _part(key: Any, rows: slice) -> Any:
    if isinstance(key, Times):
        return Times(key.values[rows], None if key.clock is None else key.clock[rows])
    return (key.of_row if isinstance(key, Groups) else key)[rows]
