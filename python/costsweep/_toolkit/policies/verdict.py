"""Whether a policy passed its test, in one sentence for a terminal or a page."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from costsweep._core.engine import TOLERANCE
from costsweep._core.formatting import describe_broken, listing, short_listing
from costsweep._core.measures.point import OperatingPoint
from costsweep._toolkit.policies.held_out import HeldOut, describe_breaches, describe_no_threshold
from costsweep._toolkit.policies.monitoring import Monitoring


class Verdict(NamedTuple):
    """The result of a test, and the sentence that gives it."""

    failed: bool
    sentence: str
    policy: str | int = ""  # which one it is about


def verdict_on(outcome: HeldOut, test: str) -> Verdict:
    """Fail a policy if it breaks a limit, or if a permitted one that needs no model costs less.

    ``test`` names the rows.
    """
    point, rule = outcome.point, outcome._rule
    faults = [f"It broke {x}." for x in describe_breaches(outcome)]
    blankets = {"flagging nobody": outcome._nobody}
    if not (rule and rule.is_ranked):  # a ranked queue needs a model even with no threshold
        blankets[describe_no_threshold(rule)] = outcome._everybody
    cheaper = [name for name, x in blankets.items() if not x.violated and _costs_less(x, point)]
    if cheaper:
        faults.append(f"It cost more than {listing(cheaper)}.")
    result = "failed" if faults else "passed"
    return Verdict(bool(faults), " ".join([f"The policy {result} its test on {test}.", *faults]))


def verdict_on_several(outcomes: Mapping[str | int, HeldOut], test: str) -> Verdict:
    """Name the cheapest policy that passes, given the outcomes with the cheapest first."""
    verdicts = {name: verdict_on(x, test)._replace(policy=name) for name, x in outcomes.items()}
    passed = [name for name, verdict in verdicts.items() if not verdict.failed]
    first = next(iter(outcomes))
    if len(verdicts) == 1:
        return verdicts[first]
    if not passed:
        fault = "breaks a limit, or costs more than flagging nobody or everybody"
        return Verdict(True, f"Every policy failed its test on {test}: each {fault}.", first)
    best = outcomes[passed[0]].point
    if math.isnan(best.normalized_cost if best.cost is None else best.cost):
        return Verdict(
            False, f"The cases of {test} are all of one class, so no policy is cheapest.", passed[0]
        )
    equal = [repr(x) for x in passed if not _costs_less(best, outcomes[x].point)]
    verb = "costs" if len(equal) == 1 else "cost"
    among = "" if len(passed) == len(verdicts) else "Of the policies that pass their test, "
    return Verdict(False, f"{among}{listing(equal)} {verb} least on {test}.", passed[0])


def verdict_on_monitoring(monitoring: Monitoring, rows: str) -> Verdict:
    """Fail a policy in use only on what the labels show. ``rows`` names them."""
    faults = [f"broke its limit on {describe_broken(monitoring.violated)}"] * bool(
        monitoring.violated
    )
    if monitoring.total_saving and monitoring.total_saving.high < 0:
        faults.append("cost more than flagging nobody")
    broken = [str(name) for name, x in monitoring.groups.items() if x.violated]
    in_groups = f" A limit broke in {short_listing(broken, 5)}." if broken else ""
    if faults:
        return Verdict(True, f"On {rows}, the policy {listing(faults)}.{in_groups}")
    if monitoring.undecided:
        doubt = f"kept its limit on {describe_broken(monitoring.undecided)}"
        return Verdict(
            False, f"On {rows}, the labels cannot tell if the policy {doubt}.{in_groups}"
        )
    kept = f"kept its limits{' overall' * bool(broken)}" if monitoring._limits else "had no limits"
    return Verdict(False, f"On {rows}, the policy {kept}.{in_groups}")


def _costs_less(a: OperatingPoint, b: OperatingPoint) -> bool:
    if a.cost is None or b.cost is None:
        return a.normalized_cost < b.normalized_cost - TOLERANCE
    return a.cost < b.cost - TOLERANCE * max(abs(a.cost), abs(b.cost))
