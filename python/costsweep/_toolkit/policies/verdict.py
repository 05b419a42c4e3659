"""Whether a policy passed its test, failed it, or is too close to call.

Each check sets a figure against a bound. It has failed if the figure's whole interval is on the
wrong side, has passed if the estimate is on the right side, and is otherwise too close to call.
"""

import enum
import math
from collections.abc import Collection, Mapping
from statistics import NormalDist
from typing import NamedTuple

from costsweep._core.engine import LIMITS, TOLERANCE
from costsweep._core.formatting import describe_broken, format_percent, listing, short_listing
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._core.spec.scenario import prevalence_midpoint
from costsweep._toolkit.policies.held_out import (
    HeldOut,
    describe_breach_of,
    describe_no_threshold,
    limit_as_share,
)
from costsweep._toolkit.policies.monitoring import (
    Monitoring,
    best_case,
    describe_against_forecast,
    estimate_of,
    is_off_forecast,
    saving_margin,
)

_Z = NormalDist().inv_cdf(0.975)
# Weights that are not counts say nothing of chance, so with them this relative gap stands for it.
_UNLIKE_SHARES = 0.1


class Grade(enum.IntEnum):
    """The three verdicts, from the best to the worst."""

    PASSED = 0
    TOO_CLOSE = 1
    FAILED = 2


class Verdict(NamedTuple):
    """The result of a test, and the sentences that give it."""

    grade: Grade
    sentence: str
    policy: str | int = ""  # which one it is about

    @property
    def failed(self) -> bool:
        """Whether the test failed beyond what chance explains."""
        return self.grade is Grade.FAILED


class Tested(NamedTuple):
    """A policy's outcome on the test rows, and without reweighting if it must pass that too."""

    outcome: HeldOut
    as_observed: HeldOut | None = None


def must_pass_as_observed(outcome: HeldOut) -> bool:
    """Tell whether reweighting could hide a change in the share of positives.

    A stated prevalence corrects for how the validation rows were sampled. It says nothing of rows
    whose share differs from theirs by more than chance.
    """
    if not (outcome._observed and (validation := outcome._validation)):
        return False
    point = outcome._observed[0]
    positives, negatives = point.tp + point.fn, point.fp + point.tn
    before = validation.observed or (validation.positives, validation.negatives)
    size, size_before = positives + negatives, sum(before)
    gap = abs(positives / size - before[0] / size_before)
    if any(abs(x - round(x)) > 1e-6 for x in (positives, negatives, *(validation.observed or ()))):
        return gap > _UNLIKE_SHARES * min(before) / size_before
    pooled = (positives + before[0]) / (size + size_before)
    return gap > _Z * math.sqrt(pooled * (1 - pooled) * (1 / size + 1 / size_before))


def needs_intervals(outcome: HeldOut) -> bool:
    """Tell whether a figure is on the wrong side, with no interval to say if that is chance."""
    return outcome._intervals is None and _check(outcome, "It")[0] is not Grade.PASSED


def verdict_on(tested: Tested, test: str) -> Verdict:
    """Check a policy's limits, and that no permitted policy without a model costs less.

    ``test`` names the rows.
    """
    grade, faults = _check(tested.outcome, "It")
    if tested.as_observed is not None:
        observed_grade, observed_faults = _check(tested.as_observed, "As the rows are, it")
        if observed_grade is not Grade.PASSED:
            faults += [_describe_shift(tested.outcome), *observed_faults]
        grade = max(grade, observed_grade)
    if any(x and needs_intervals(x) for x in tested):
        faults.append(
            f"These rows cannot be resampled, so each {NOUNS.case} counts as independent."
        )
    opening = {
        Grade.PASSED: f"The policy passed its test on {test}.",
        Grade.TOO_CLOSE: f"The policy's test on {test} is too close to call.",
        Grade.FAILED: f"The policy failed its test on {test}.",
    }
    return Verdict(grade, " ".join([opening[grade], *faults]))


def verdict_on_several(
    tested: Mapping[str | int, Tested], test: str, candidates: Collection[str | int]
) -> Verdict:
    """Name the cheapest policy that did not fail, given the outcomes with the cheapest first.

    The test as a whole has the best verdict among the ``candidates``. Any others are baselines.
    """
    verdicts = {name: verdict_on(x, test)._replace(policy=name) for name, x in tested.items()}
    first = next(iter(tested))
    if len(verdicts) == 1:
        return verdicts[first]
    if not (standing := [name for name, verdict in verdicts.items() if not verdict.failed]):
        fault = "breaks a limit, or costs more than flagging nobody or everybody"
        sentence = f"Every policy failed its test on {test}: each {fault}."
        return Verdict(Grade.FAILED, sentence, first)
    best = tested[standing[0]].outcome.point
    equal = [repr(x) for x in standing if not _costs_less(best, tested[x].outcome.point)]
    among = "" if len(standing) == len(verdicts) else "Of the policies that did not fail, "
    sentences = [f"{among}{listing(equal)} cost{'s' * (len(equal) == 1)} least on {test}."]
    for grade, words in ((Grade.FAILED, "failed"), (Grade.TOO_CLOSE, "is too close to call")):
        if names := [repr(name) for name, x in verdicts.items() if x.grade is grade]:
            sentences.append(f"The test of {listing(names)} {words}.")
    return Verdict(min(verdicts[x].grade for x in candidates), " ".join(sentences), standing[0])


def verdict_on_monitoring(monitoring: Monitoring, rows: str) -> Verdict:
    """Check a policy in use against its forecast and its limits. ``rows`` names the rows.

    It fails only on what the labels show, and chance does not explain. Being off its forecast is no
    failure, but it is no pass either.
    """
    grade, on_limits, _ = _verdict_on_limits(monitoring, rows)
    on_forecast = describe_against_forecast(monitoring)
    if grade is Grade.FAILED or monitoring._terms.expected is None:
        return Verdict(grade, f"{on_limits} {on_forecast}")
    grade = Grade.TOO_CLOSE if is_off_forecast(monitoring) else grade
    return Verdict(grade, f"{on_forecast} {on_limits}")


def _verdict_on_limits(monitoring: Monitoring, rows: str) -> Verdict:
    failed = _failed_limits(monitoring)
    faults = [f"broke its limit on {describe_broken(failed)}"] * bool(failed)
    narrowly = tuple(x for x in monitoring.violated if x not in failed)
    doubts = [f"broke its limit on {describe_broken(narrowly)}"] * bool(narrowly)
    if (saving := monitoring.total_saving) and saving.high < 0:
        is_sure = saving.high + saving_margin(monitoring) < 0
        (faults if is_sure else doubts).append("cost more than flagging nobody")
    broken = [str(name) for name, x in monitoring.groups.items() if _failed_limits(x)]
    in_groups = f" A limit broke in {short_listing(broken, 5)}." if broken else ""
    if faults:
        return Verdict(Grade.FAILED, f"On {rows}, the policy {listing(faults)}.{in_groups}")
    if doubts:
        doubt = f"it is too close to call: the policy {listing(doubts)}, but that could be chance"
        return Verdict(Grade.TOO_CLOSE, f"On {rows}, {doubt}.{in_groups}")
    if untold := tuple(x for x in monitoring.undecided if not _is_kept(monitoring, x)):
        doubt = f"the labels cannot tell if the policy kept its limit on {describe_broken(untold)}"
        return Verdict(Grade.TOO_CLOSE, f"On {rows}, it is too close to call: {doubt}.{in_groups}")
    has_limits = monitoring._terms.limits or monitoring._terms.scenario.per is not None
    kept = f"kept its limits{' overall' * bool(broken)}" if has_limits else "had no limits"
    kept += ", by the audit's estimate" * bool(monitoring.undecided)
    return Verdict(Grade.PASSED, f"On {rows}, the policy {kept}.{in_groups}")


def _check(outcome: HeldOut, subject: str) -> tuple[Grade, list[str]]:
    """Return the worst grade of an outcome's checks, and a sentence for each that it missed."""
    missed = {
        f"broke {describe_breach_of(outcome, name)}": _surely_breaks(outcome, name)
        for name in outcome.point.violated
    }
    rule, blankets = outcome._rule, {"saving": ("flagging nobody", outcome._nobody)}
    if not (rule and rule.is_ranked):  # a ranked queue needs a model even with no threshold
        blankets["saving_over_everybody"] = describe_no_threshold(rule), outcome._everybody
    cheaper: dict[bool, list[str]] = {}
    for saving, (name, blanket) in blankets.items():
        if not blanket.violated and _costs_less(blanket, outcome.point):
            interval = getattr(outcome._intervals, saving, None)
            is_sure = interval.high < 0 if interval else _surely_costs_more(outcome, blanket)
            cheaper.setdefault(is_sure, []).append(name)
    missed |= {f"cost more than {listing(names)}": is_sure for is_sure, names in cheaper.items()}
    sentences = [
        f"{subject} {fault}{'' if is_sure else ', but that could be chance'}."
        for fault, is_sure in missed.items()
    ]
    grade = Grade.FAILED if any(missed.values()) else Grade.TOO_CLOSE if missed else Grade.PASSED
    return grade, sentences


def _surely_breaks(outcome: HeldOut, name: str) -> bool:
    """Tell whether the whole interval of a broken limit's figure is on the wrong side."""
    limit, bound = LIMITS[name], limit_as_share(name, outcome.point, outcome._limits)
    intervals = outcome._intervals
    if intervals is None or (interval := getattr(intervals, limit.measure)) is None:
        seen = _as_counted(outcome)
        among = {
            "precision": seen.tp + seen.fp,
            "alert_rate": seen.tp + seen.fp + seen.fn + seen.tn,
            "recall": seen.tp + seen.fn,
            "fpr": seen.fp + seen.tn,
        }[limit.measure]
        return _differs(getattr(outcome.point, limit.measure), bound, among, _Z)
    hopeful: float = interval.high if limit.is_minimum else interval.low
    ends, recall, fpr = outcome._prevalence_ends, intervals.recall, intervals.fpr
    if ends and limit.measure == "precision":  # whose odds are in proportion to the prevalence's
        middle = prevalence_midpoint(ends)
        real = hopeful * ends[0] * (1 - middle)
        hopeful = real / (real + (1 - hopeful) * (1 - ends[0]) * middle)
    elif ends and limit.measure == "alert_rate" and recall and fpr:
        hopeful = max(x * recall.low + (1 - x) * fpr.low for x in ends)
    return hopeful < bound if limit.is_minimum else hopeful > bound


def _surely_costs_more(outcome: HeldOut, blanket: OperatingPoint) -> bool:
    """Tell whether chance cannot explain a greater cost, if the cases are independent."""
    point, seen = outcome.point, _as_counted(outcome)
    of_misses = outcome._nobody.normalized_cost
    variance = dearest = 0.0
    for part, size, gap in (
        (of_misses, seen.tp + seen.fn, point.recall - blanket.recall),
        (1 - of_misses, seen.fp + seen.tn, point.fpr - blanket.fpr),
    ):
        if size:  # each case on which the two differ adds its own price
            variance += abs(gap) * part * part / size
            dearest = max(dearest, part / size)
    margin = dearest + _Z * math.sqrt(variance + dearest * dearest)
    return point.normalized_cost - blanket.normalized_cost > margin


def _as_counted(outcome: HeldOut) -> OperatingPoint:
    """Return the outcome before any reweighting, since chance acts on the cases themselves."""
    return outcome._observed[0] if outcome._observed else outcome.point


def _differs(share: float, bound: float, among: float, z: float) -> bool:
    """Apply the score test to a share, with half a case to allow for counts being whole."""
    return abs(share - bound) * among - 0.5 > z * math.sqrt(bound * (1 - bound) * among)


def _describe_shift(outcome: HeldOut) -> str:
    """Say why the rows were also judged without reweighting."""
    assert outcome._observed
    assert outcome._validation
    point, validation = outcome._observed[0], outcome._validation
    share = (point.tp + point.fn) / (point.tp + point.fn + point.fp + point.tn)
    before = (validation.observed or validation)[0] / validation.size
    where = "where it was chosen" if validation.observed else "that it was chosen for"
    return (
        f"{capitalized(NOUNS.real_cases)} are {format_percent(share, 3)} of these rows, against "
        f"the {format_percent(before, 3)} {where}, so it must also pass without reweighting."
    )


def _failed_limits(monitoring: Monitoring) -> tuple[str, ...]:
    """Return the broken limits that chance does not explain, even at the most hopeful labels."""
    z, failed = NormalDist().inv_cdf((1 + monitoring._terms.confidence) / 2), []
    for name in monitoring.violated:
        if (
            name not in monitoring._terms.limits
        ):  # an overspent budget, which is no matter of chance
            failed.append(name)
            continue
        share, among = best_case(monitoring, name)
        if _differs(share, monitoring._terms.limits[name], among, z):
            failed.append(name)
    return tuple(failed)


def _is_kept(monitoring: Monitoring, name: str) -> bool:
    """Tell whether an audit's estimate is on the right side of a limit."""
    estimate, bound = estimate_of(monitoring, name), monitoring._terms.limits[name]
    return estimate >= bound if LIMITS[name].is_minimum else estimate <= bound


def _costs_less(a: OperatingPoint, b: OperatingPoint) -> bool:
    if a.cost is None or b.cost is None:
        return a.normalized_cost < b.normalized_cost - TOLERANCE
    return a.cost < b.cost - TOLERANCE * max(abs(a.cost), abs(b.cost))
