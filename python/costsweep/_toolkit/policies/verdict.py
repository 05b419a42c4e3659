"""Whether a policy passed its test, for the page and the terminal alike."""

import math
from typing import NamedTuple

import costsweep as cs
from costsweep._core.engine import TOLERANCE
from costsweep._core.formatting import describe_broken, listing, short_listing
from costsweep._toolkit.policies.held_out import breaches, no_threshold


class Verdict(NamedTuple):
    failed: bool
    sentence: str
    policy: str | int = ""  # which one it is about


def judge(outcome: cs.HeldOut, test: str) -> Verdict:
    """It fails if it breaks a limit, or if a permitted policy that needs no model costs less."""
    point, context = outcome.point, outcome._context
    faults = [f"It broke {x}." for x in breaches(point, context.limits, context.ends)]
    blankets = {"flagging nobody": context.nobody}
    if not (context.rule and context.rule.is_ranked):  # which takes a model
        blankets[no_threshold(context.rule)] = context.everybody
    cheaper = [name for name, x in blankets.items() if not x.violated and _costs_less(x, point)]
    if cheaper:
        faults.append(f"It cost more than {listing(cheaper)}.")
    result = "failed" if faults else "passed"
    return Verdict(bool(faults), " ".join([f"The policy {result} its test on {test}.", *faults]))


def judge_several(result: cs.PolicyComparison, test: str) -> Verdict:
    """It is about the cheapest policy that passes or, if none does, the cheapest of all."""
    verdicts = {name: judge(x, test)._replace(policy=name) for name, x in result.held_out.items()}
    passed = [name for name, verdict in verdicts.items() if not verdict.failed]
    first = result.policy[0]
    if len(verdicts) == 1:
        return verdicts[first]
    if not passed:
        fault = "breaks a limit, or costs more than flagging nobody or everybody"
        return Verdict(True, f"Every policy failed its test on {test}: each {fault}.", first)
    best = result.held_out[passed[0]].point
    if math.isnan(best.normalized_cost if best.cost is None else best.cost):
        return Verdict(
            False, f"The cases of {test} are all of one class, so no policy is cheapest.", passed[0]
        )
    equal = [repr(x) for x in passed if not _costs_less(best, result.held_out[x].point)]
    verb = "costs" if len(equal) == 1 else "cost"
    among = "" if len(passed) == len(verdicts) else "Of the policies that pass their test, "
    return Verdict(False, f"{among}{listing(equal)} {verb} least on {test}.", passed[0])


def judge_monitoring(found: cs.Monitoring, rows: str) -> Verdict:
    """It fails only on what the labels show."""
    faults = [f"broke its limit on {describe_broken(found.violated)}"] * bool(found.violated)
    if found.total_saving and found.total_saving.high < 0:
        faults.append("cost more than flagging nobody")
    broken = [str(name) for name, x in found.groups.items() if x.violated]
    in_groups = f" A limit broke in {short_listing(broken, 5)}." if broken else ""
    if faults:
        return Verdict(True, f"On {rows}, the policy {listing(faults)}.{in_groups}")
    if found.undecided:
        doubt = f"kept its limit on {describe_broken(found.undecided)}"
        return Verdict(
            False, f"On {rows}, the labels cannot tell if the policy {doubt}.{in_groups}"
        )
    kept = f"kept its limits{' overall' * bool(broken)}" if found._terms.limits else "had no limits"
    return Verdict(False, f"On {rows}, the policy {kept}.{in_groups}")


def _costs_less(a: cs.OperatingPoint, b: cs.OperatingPoint) -> bool:
    if a.cost is None or b.cost is None:
        return a.normalized_cost < b.normalized_cost - TOLERANCE
    return a.cost < b.cost - TOLERANCE * max(abs(a.cost), abs(b.cost))
