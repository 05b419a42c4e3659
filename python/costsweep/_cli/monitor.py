"""The monitor command: a policy in use, on rows of which only some have labels."""

from argparse import Namespace
from typing import Any

import numpy as np

import costsweep as cs
from costsweep import _report as report
from costsweep._cli.scenario_args import cost_data, options_of, origin_of, to_decide
from costsweep._files.errors import UserError, quoted, tell
from costsweep._files.keys import BLANK_NAME
from costsweep._files.labels import meaning
from costsweep._files.models import pooled
from costsweep._files.reader import reading
from costsweep._files.stored import read_policy, score_column
from costsweep._files.table import Role, Table
from costsweep._spec.costs import cost_names
from costsweep._spec.scenario import refuse_rule

_MARKS = {1: True, "t": True, "y": True, 0: False, "f": False, "n": False, BLANK_NAME: False}


def monitor_files(given: Namespace) -> tuple[cs.Monitoring, report.Origin]:
    policy = read_policy(given.policy)
    refuse_rule(policy.scenario, "An audit", only_with="episode")
    score, costs = score_column(policy, given.score), cost_names(policy.scenario.costs)
    wanted = to_decide(policy.scenario, [score], policy._ranking_costs)
    spare = [x for x in (*costs, given.audited) if x not in (*wanted.names, given.by)]
    wanted = wanted._replace(
        label=given.label,
        numbers=[*wanted.numbers, *costs],
        keys=[*wanted.keys, *((Role.GROUP, x) for x in (given.by, given.audited) if x is not None)],
        optional={None, *spare},
    )
    stored = None if policy.pos_label is None or given.label is None else str(policy.pos_label)
    with reading(options_of(given, given.pos_label or stored)) as reader:
        if given.audited is None and reader.has_column("audit", given.files[0], wanted.names):
            tell("note", "The column 'audit' is not used. To estimate the misses, pass --audited.")
        table = pooled(reader, given.files, wanted)
    found = policy.monitor(
        np.where(table.gaps.get(None, 0), np.nan, table.positive),
        table.numbers[score],
        audited=None if given.audited is None else _audited(table, given.audited),
        by=table.keys.get((Role.GROUP, given.by)),
        pos_label=1,
        cost_data=cost_data(table),
    )
    return found, origin_of(given, given.files, len(table.positive), reader.dropped)


def _audited(table: Table, name: str) -> Any:
    column = table.keys[Role.GROUP, name]
    marks = {x: _MARKS.get(meaning(str(x))) for x in column.names}
    if others := [x for x, mark in marks.items() if mark is None]:
        raise UserError(
            f"The column {quoted(name)} holds {quoted(str(others[0]))}, but --audited needs true "
            "or false, as 'apply --audit' writes them."
        )
    return np.array(list(marks.values()))[column.of_row] & (table.gaps.get(name, 0) == 0)
