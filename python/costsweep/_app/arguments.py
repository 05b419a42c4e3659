"""The command's flags and help, and the checks that they make sense together."""

import argparse
import codecs
import contextlib
import textwrap
from argparse import Namespace
from typing import Any, NoReturn

import costsweep as cs
from costsweep._app.errors import UserError, flag_of, tell
from costsweep._app.files.numbers import written_number
from costsweep._toolkit.presentation import DIALECT_NAMES, LIMITS, METRIC_WORDS, RULE_KEYWORDS

MIN_CASES = 10
_COSTS = {
    "fp": "a false alarm",
    "fn": "a miss",
    "tp": "a true alarm (0)",
    "tn": "a true all-clear (0)",
}
_FILES = "CSV, Parquet, JSON, xlsx, Feather, npz or ARFF, perhaps compressed; - is standard input"
_EXAMPLES = {
    "demo": ["demo --report demo.html"],
    "evaluate": [
        "evaluate scores.csv --label sick --score risk --fp-cost 1 --fn-cost 9",
        "evaluate part-*.parquet --label fraud --score p --fp-cost 10 --fn-cost amount --json",
        "evaluate submission.csv --score target --join solution.csv --on id --label target",
        "evaluate year/ --label fraud --score p --fn-to-fp 20 50 --scheduler local",
    ],
    "compare": [
        "compare scores.csv --label sick --score old new --fn-to-fp 6 9 --report out.html",
        "compare tree.csv forest.csv --label y --score p --fn-to-fp 6 9 --max-alert-rate 0.2",
    ],
    "select": [
        "select valid.csv --label sick --score old new --fn-to-fp 6 9 \\\n"
        "      --min-precision 0.3 --output policy.json --test test.csv",
        "select payments.csv --label fraud --score p --fp-cost 5 --fn-cost amount \\\n"
        "      --max-alerts 30 --per 1d --time at --queue arrival --output policy.json",
    ],
    "explore": [
        "explore valid.csv --label sick --score old new --fn-to-fp 6 9 --output committee.html"
    ],
    "test": [
        "test march.csv --label fraud --policy policy.json --threshold old=0.5 --report out.html",
        "test stays.csv --events onsets.csv --event-time onset --window 12h --policy policy.json",
        "test year.csv --label sick --threshold news=5 --fp-cost 1 --fn-cost 9 --by ward",
    ],
    "monitor": [
        "monitor march.csv --policy policy.json --label fraud --audited audit --by week",
        "monitor decided.csv --policy policy.json --join checked.csv --on id --label fraud",
        "monitor decided.csv --policy policy.json --join chargebacks.csv --on id \\\n"
        "      --unmatched negative --settled-after 60d",
    ],
    "apply": [
        "apply policy.json today.csv --output decided.csv",
        "apply policy.json today.csv --audit 2% --priority saving --output decided.csv",
        "apply policy.json this_hour.csv --state alerts.csv --output decided.csv",
        "apply policy.json noon.csv --earlier decided_morning.csv --output decided_noon.csv",
    ],
    "sql": ["sql policy.json --table payments --dialect postgres"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if not self.prog.count(" ") and "COMMAND" in message:
            super().error(message)
        tell("error", f"{message}. See '{self.prog} --help'.")
        self.exit(2)


class _Once(argparse.Action):
    """A flag that refuses a second value, where argparse would silently keep the last."""

    def __call__(self, parser: Any, given: Any, value: Any, flag: str | None = None) -> None:
        if getattr(given, self.dest) not in (None, value):
            parser.error(f"{flag} takes one {self.metavar}, and was given two")
        setattr(given, self.dest, value)


def make_parser() -> argparse.ArgumentParser:
    """Make the parser of every command."""
    parser = _Parser(
        prog="costsweep",
        **_help(
            "Choose a binary classifier and its threshold from what mistakes cost.",
            [examples[0] for examples in _EXAMPLES.values()],
        ),
    )
    parser.add_argument("--version", action="version", version=f"costsweep {cs.__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(name, help=summary, **_help(description, _EXAMPLES[name]))

    _add_report(command("demo", "compare three models on a million simulated hospital alerts"))

    evaluate = command("evaluate", "find one model's best threshold and what it costs")
    _add_rows(evaluate, "their rows are pooled")
    evaluate.add_argument(
        "--score", required=True, metavar="COL", action="append", help="the scores"
    )

    compare = command("compare", "rank models, and say at which costs and how surely each wins")
    _add_rows(compare, "with one --score, each file is a model")
    _add_models(compare)
    compare.add_argument("--baseline", metavar="NAME", help="take differences from it (the best)")
    _add_by(compare, "also compare within each of these groups")

    select = command("select", "choose a model and a threshold, and store them as a policy")
    _add_rows(select, "their rows are pooled")
    _add_models(select)
    select.add_argument("--output", required=True, metavar="POLICY.json", help="the file to write")
    select.add_argument(
        "--test", action=_Once, metavar="FILE", help="other rows, on which to test the policy"
    )
    select.add_argument(
        "--as-observed", action="store_true", help="do not reweight the test rows to --prevalence"
    )
    select.add_argument(
        "--limit-confidence",
        type=number,
        metavar="C",
        help="keep the limits on like rows with this chance, such as 0.95. It heeds --clusters. "
        "It does not allow for drift: for that, give --prevalence a range",
    )

    for parser_on_dask in (evaluate, select):
        parser_on_dask.add_argument(
            "--scheduler",
            metavar="ADDRESS",
            help="for Parquet larger than memory: a Dask scheduler's address, or local",
        )

    explore = command("explore", "write a page on which people move the costs and limits")
    _add_rows(explore, "their rows are pooled")
    _add_models(explore, metric=False)
    explore.add_argument("--output", required=True, metavar="OUT.html", help="the page to write")
    explore.add_argument("--title", metavar="TEXT", help="its title")
    _add_page_flags(explore)
    _add_scenario(explore)
    _add_reading(explore)

    test = command("test", "judge stored policies and fixed thresholds on new rows")
    _add_rows(test, "their rows are pooled")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    test.add_argument(
        "--policy", metavar="POLICY.json", help="as select wrote it, or a ladder", **several
    )
    test.add_argument(
        "--score", dest="model", action=_Once, metavar="COL", help="the scores (the policy's model)"
    )
    test.add_argument(
        "--threshold",
        metavar="COL=VALUE",
        help="a threshold in use, such as news=5. The first is the baseline",
        **several,
    )
    _add_by(test, "also judge within each of these groups")
    test.add_argument(
        "--as-observed", action="store_true", help="do not reweight the rows to the prevalence"
    )

    monitor = command("monitor", "watch a policy in use, when only some rows have labels")
    _add_rows(monitor, "their rows are pooled", weights=False)
    monitor.add_argument(
        "--policy",
        required=True,
        action=_Once,
        metavar="POLICY.json",
        help="as select wrote it, or a ladder",
    )
    monitor.add_argument(
        "--decision", action=_Once, metavar="COL", help="the logged decisions (flagged, or action)"
    )
    monitor.add_argument(
        "--settled-after",
        action=_Once,
        metavar="LENGTH",
        help="with --unmatched: how long an event can take to be reported, such as 60d, or 0",
    )
    monitor.add_argument(
        "--time",
        action=_Once,
        metavar="COL",
        help="the times that give each row's age (the policy's)",
    )
    monitor.add_argument(
        "--audited", action=_Once, metavar="COL", help="true for the rows that apply --audit drew"
    )
    _add_by(monitor, "also judge each month, or each site")
    _add_report(monitor)

    apply = command("apply", "add a policy's decision to each row of a file")
    sql = command("sql", "write a query that makes a policy's decisions in a database")
    for each in (apply, sql):
        each.add_argument("policy", metavar="POLICY.json", help="as select wrote it, or a ladder")
    for each in (monitor, apply, sql):
        each.add_argument("--score", metavar="COL", help="the scores (the policy's model)")
    sql.add_argument("--table", required=True, metavar="NAME", help="or SCHEMA.NAME")
    sql.add_argument(
        "--dialect", default="duckdb", metavar="NAME", help=f"{', '.join(DIALECT_NAMES)} (duckdb)"
    )
    sql.add_argument(
        "--names",
        metavar="COL=NAME",
        help="the table's exact name for a column that the query reads or adds",
        **several,
    )
    apply.add_argument("file", metavar="FILE", help=_FILES)
    apply.add_argument(
        "--output", required=True, metavar="FILE", help=".csv, .tsv, .jsonl or .parquet"
    )
    apply.add_argument("--decision", metavar="COL", help="the new column (flagged, or action)")
    apply.add_argument(
        "--priority", metavar="COL", help="also write the score or saving to sort a queue by"
    )
    apply.add_argument(
        "--audit",
        type=number,
        metavar="RATE",
        help="also write a column audit, true for this share of the unflagged rows, at random",
    )
    apply.add_argument("--seed", type=int, metavar="N", help="to repeat that draw")
    apply.add_argument(
        "--earlier",
        metavar="FILE",
        help="an earlier output, whose alerts have used places and started snoozes",
        action="append",
        default=[],
    )
    apply.add_argument(
        "--state",
        action=_Once,
        metavar="FILE",
        help="keeps the alerts that still matter from run to run, in place of --earlier",
    )

    for each in (evaluate, compare, select, test):
        _add_report(each)
        _add_scenario(each)
    for each in (compare, select, test):
        _add_resampling(each)
    for each in (evaluate, compare, select, test, monitor, apply):
        each.add_argument("--json", action="store_true", help="print strict JSON, and nothing else")
        _add_reading(each)
    return parser


def number(text: str) -> float:
    """Read a fraction, such as 1/9, or a number as a file may hold it, such as 50% or $30."""
    above, slash, below = text.partition("/")
    if slash and not float(below):
        raise ValueError(text)
    with contextlib.suppress(ValueError):
        return float(above) / float(below) if slash else float(above)
    return written_number(text)


def prevalence(text: str) -> float | tuple[float, ...]:
    """Read a share, or a range such as 1%:5%."""
    return tuple(map(number, text.split(":"))) if ":" in text else number(text)


def encoding(name: str) -> str:
    """Check an encoding's name. UTF-8 may begin with a byte order mark."""
    try:
        "".encode(name)  # which refuses codecs that are not for text
    except LookupError:
        raise ValueError(name) from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _help(description: str, examples: list[str]) -> dict[str, Any]:
    return {
        "description": textwrap.fill(description, 78),
        "epilog": "\n  costsweep ".join(["examples:", *examples]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _add_rows(parser: argparse.ArgumentParser, several: str, *, weights: bool = True) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=f"{_FILES}. If several, {several}")
    parser.add_argument("--label", metavar="COL", help="the true classes")
    parser.add_argument("--pos-label", metavar="VALUE", help="the positive class (1, true or yes)")
    parser.add_argument(
        "--join",
        action=_Once,
        metavar="FILE",
        help="has the labels, and any column that is lacking",
    )
    parser.add_argument(
        "--on",
        nargs="+",
        action="extend",
        default=[],
        metavar="COL",
        help="what pairs its rows with the others (their position)",
    )
    parser.add_argument(
        "--unmatched", choices=["negative"], help="--join lists only events, and needs no --label"
    )
    parser.add_argument(
        "--events", action=_Once, metavar="FILE", help="each episode's events, in place of --label"
    )
    parser.add_argument("--event-time", action=_Once, metavar="COL", help="when each of them began")
    parser.add_argument(
        "--window",
        action=_Once,
        metavar="LENGTH[:LENGTH]",
        help="how long before an event an alert is of use, such as 12h, or 12h:1h to need an hour",
    )
    if weights:
        parser.add_argument(
            "--sample-weight", metavar="COL", help="how many rows each row counts as"
        )


def _add_by(parser: argparse.ArgumentParser, meaning: str) -> None:
    meaning += ". Repeat it to combine columns"
    parser.add_argument("--by", action="append", default=[], metavar="COL", help=meaning)


def _add_models(parser: argparse.ArgumentParser, *, metric: bool = True) -> None:
    parser.add_argument(
        "--score",
        required=True,
        nargs="+",
        action="extend",
        metavar="COL",
        help="each model's scores",
    )
    parser.add_argument(
        "--rank",
        choices=("score", "saving"),
        default="score",
        help="flag by score, or by expected saving (score)",
    )
    if metric:
        meaning = f"{', '.join(METRIC_WORDS)} (best_cost with known costs, else partial_voros)"
        parser.add_argument("--metric", choices=METRIC_WORDS, metavar="M", help=meaning)


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="OUT.html", help="also write a page for a manager")
    parser.add_argument("--title", metavar="TEXT", help="that page's title")
    _add_page_flags(parser)


def _add_page_flags(parser: argparse.ArgumentParser) -> None:
    meaning = f"the page pools groups, and rows' own costs, to at least so many cases ({MIN_CASES})"
    parser.add_argument("--min-cases", type=int, metavar="N", help=meaning)
    meaning = "what to call a case, or an episode, such as payment, stay or child/children"
    parser.add_argument("--case-name", action=_Once, metavar="WORD", help=meaning)
    meaning = "what to call the positive class, such as fraud or sepsis"
    parser.add_argument("--positive-name", action=_Once, metavar="WORD", help=meaning)


def _add_scenario(parser: argparse.ArgumentParser) -> None:
    costs = parser.add_argument_group(
        "costs",
        "Give --fp-cost and --fn-cost, or one range. X is a number or a column.\nWith none, all "
        "cost ratios count.",
    )
    for outcome, meaning in _COSTS.items():
        costs.add_argument(f"--{outcome}-cost", metavar="X", help=f"the cost of {meaning}")
    ends: dict[str, Any] = {"nargs": 2, "type": number, "metavar": ("LOW", "HIGH")}
    costs.add_argument("--fn-to-fp", help="a miss costs this many false alarms", **ends)
    costs.add_argument(
        "--fp-to-fn", help="a false alarm costs this many misses, such as 1/9 1/6", **ends
    )
    limits = parser.add_argument_group("limits")
    for name, limit in LIMITS.items():
        kind: dict[str, Any] = (
            {"metavar": "COUNT|COL"} if limit.is_count else {"type": number, "metavar": "SHARE"}
        )
        limits.add_argument(flag_of(name), help=limit.description, **kind)
    for name, keyword in RULE_KEYWORDS.items():
        if keyword.default is True:
            kind = {"action": "store_const", "const": False, "dest": name}
            limits.add_argument(flag_of(f"no_{name}"), help=keyword.help, **kind)
        else:
            kind = {"action": "append" if name == "per" else _Once, "metavar": keyword.metavar}
            limits.add_argument(flag_of(name), help=keyword.help, **kind)
    meaning = "the share of positives where the model will run, or a range for the limits"
    limits.add_argument("--prevalence", type=prevalence, metavar="SHARE|LOW:HIGH", help=meaning)


def _add_resampling(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("95% intervals")
    group.add_argument("--resamples", type=int, metavar="N", help="0 for none (1000)")
    group.add_argument("--seed", type=int, metavar="N", help="for resamples and folds (0)")
    group.add_argument(
        "--clusters",
        action=_Once,
        metavar="COL",
        help="rows that belong together, such as a patient's",
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--drop-missing",
        action="store_true",
        help="skip rows with a missing or unreadable value, unless that biases the result",
    )
    group.add_argument(
        "--decimal", choices=("point", "comma"), help="the decimal mark, if in doubt"
    )
    group.add_argument("--dates", choices=("dmy", "mdy"), help="day or month first, if in doubt")
    group.add_argument(
        "--encoding", type=encoding, metavar="NAME", help="such as cp1252 or gbk (detected)"
    )
    group.add_argument(
        "--no-header", action="store_true", help="the columns are named 1, 2, 3 and so on"
    )
    group.add_argument("--sheet", metavar="NAME", help="of an xlsx workbook, if in doubt")


def check_resampling(given: Namespace) -> None:
    """Refuse the flags for intervals if there will be none, not even a forecast's."""
    untested = given.command == "select" and given.test is None
    if untested and given.resamples:
        raise UserError("--resamples is for the intervals on test rows. Add --test, or drop it.")
    if given.command == "select" and given.scheduler is not None:
        reason = "with --scheduler, which makes no forecast"
    elif given.command == "test" and given.resamples == 0:
        reason = "with --resamples 0"
    else:
        return
    if given.clusters is not None:
        raise UserError(f"--clusters is for intervals, and there are none {reason}.")
    if given.seed is not None:
        _note("--seed", f"nothing is resampled {reason}")


def check_select(given: Namespace) -> None:
    """Refuse the flags of select that the others leave with nothing to do."""
    if given.scheduler is not None:
        _check_on_scheduler(given)
    if given.as_observed and (given.test is None or given.prevalence is None):
        raise UserError(
            "--as-observed judges the test rows without reweighting them, so it needs both --test "
            "and --prevalence."
        )
    if given.metric is not None and len(given.score) == 1:
        _note("--metric", "it picks a model, and there is only one")


def _check_on_scheduler(given: Namespace) -> None:
    for name in ("test", "report"):
        if getattr(given, name) is not None:
            raise UserError(
                f"With --scheduler, select only writes the policy. Drop --{name}, and then run "
                "'costsweep test' on rows that fit in memory."
            )
    if given.limit_confidence is not None or given.rank == "saving":
        flag = "--rank saving" if given.rank == "saving" else "--limit-confidence"
        raise UserError(f"{flag} needs the rows in memory. Drop it, or drop --scheduler.")


def check_page(given: Namespace) -> None:
    """Refuse the flags for a page if there is none."""
    for name in ("title", "min_cases"):
        if getattr(given, name, None) is not None and getattr(given, "report", "") is None:
            raise UserError(f"{flag_of(name)} is for the page. Add --report, or drop it.")
    if (fewest := getattr(given, "min_cases", None)) is not None and fewest < 1:
        raise UserError(f"--min-cases must be 1 or more, not {fewest}. 1 pools nothing.")


def check_join(given: Namespace) -> None:
    """Check that the flags say where the labels are, and how to pair them with the rows."""
    if (given.events, given.event_time, given.window) != (None, None, None):
        _check_events(given)
        return
    if given.unmatched is not None and (given.join is None or not given.on):
        raise UserError("--unmatched is for rows that a join by key leaves. Add --join and --on.")
    if given.label is None and (given.unmatched is None or given.pos_label is not None):
        raise UserError("Name the column of true classes, with --label.")
    if given.join is None:
        if given.on:
            raise UserError("--on pairs rows with those of a second file. Add --join, or drop it.")
    elif getattr(given, "scheduler", None) is not None:
        raise UserError("--join needs the rows in memory. Drop --scheduler, or join them first.")
    elif getattr(given, "test", None) is not None and not given.on:
        raise UserError("With --test, --join needs --on, to tell which labels are the test rows'.")


def _check_events(given: Namespace) -> None:
    if None in (given.events, given.event_time, given.window):
        raise UserError("--events, --event-time and --window go together. Give all three.")
    for name in ("label", "pos_label", "join", "on", "unmatched", "onset", "scheduler"):
        if getattr(given, name, None):
            raise UserError(
                f"--events gives the labels and the onsets, from rows in memory. "
                f"Drop {flag_of(name)}."
            )


def _note(flag: str, reason: str) -> None:
    """Say that a flag has no effect. The result is still the one that was asked for."""
    tell("note", f"{flag} has no effect: {reason}.")
