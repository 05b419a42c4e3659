"""Flags that the rest of a command line leaves with nothing to do."""

from argparse import Namespace

from costsweep._files.errors import UserError, tell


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
    if getattr(given, "title", None) is not None and getattr(given, "report", "") is None:
        raise UserError("--title is for the page. Add --report, or drop it.")


def check_join(given: Namespace) -> None:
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


def _note(flag: str, reason: str) -> None:
    """The result is what was asked for, so a script that passes the flag may go on."""
    tell("note", f"{flag} has no effect: {reason}.")
