"""Flags that the rest of a command line leaves with nothing to do."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from costsweep._cli.errors import UserError, tell
from costsweep._cli.files.staging import PARQUET, ZIP, start_of
from costsweep._engine import LIMITS

_GZIP = b"\x1f\x8b"


def check_resampling(given: Namespace) -> None:
    """For commands with intervals. A flag that asks for what will not happen is an error."""
    is_select = given.command == "select"
    untested = is_select and given.test is None
    has_intervals = given.resamples != 0 and not untested
    reason = "without --test" if untested else "with --resamples 0"
    if untested and given.resamples:
        raise UserError("--resamples is for the intervals on test rows. Add --test, or drop it.")
    has_margin = is_select and given.limit_confidence is not None
    if given.clusters is not None and not (has_intervals or has_margin):
        other = "--limit-confidence and for " if is_select else ""
        raise UserError(f"--clusters is for {other}intervals, and there are none {reason}.")
    if given.seed is not None and not has_intervals:
        _note("--seed", f"nothing is resampled {reason}")


def check_select(given: Namespace) -> None:
    if given.scheduler is not None:
        _check_on_scheduler(given)
    limits = [name for name in LIMITS if getattr(given, name) is not None]
    if given.limit_confidence is not None and limits == ["max_alerts"] * bool(given.per):
        raise UserError("--limit-confidence needs a limit to keep, such as --max-alert-rate.")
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


def check_title(given: Namespace) -> None:
    if getattr(given, "title", None) is not None and given.report is None:
        raise UserError("--title is for the page. Add --report, or drop it.")


def check_reading(given: Namespace, files: Sequence[str]) -> None:
    if given.sheet is None and given.encoding is None:
        return
    if not all(name != "-" and Path(name).is_file() for name in files):
        return  # a pipe can be read only once
    starts = set(map(start_of, files))
    if given.sheet is not None and not any(x.startswith((ZIP, _GZIP)) for x in starts):
        _note("--sheet", "no file is a workbook")
    if given.encoding is not None and starts <= {PARQUET, ZIP}:
        _note("--encoding", "no file is text")


def _note(flag: str, reason: str) -> None:
    """The result is what was asked for, so a script that passes the flag may go on."""
    tell("note", f"{flag} has no effect: {reason}.")
