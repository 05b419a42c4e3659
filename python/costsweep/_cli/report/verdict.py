"""Whether a policy passed its test, for the page and the terminal alike."""

from typing import NamedTuple

import costsweep as cs
from costsweep._display.limits import describe_breach
from costsweep._display.tables import listing
from costsweep._engine import LIMITS, TOLERANCE


class Verdict(NamedTuple):
    failed: bool
    sentence: str


def judge(outcome: cs.HeldOut, test: str) -> Verdict:
    """It fails if it breaks a limit, or if a permitted policy that needs no model costs less."""
    point, context = outcome.point, outcome._context
    size, faults = point.tp + point.fp + point.fn + point.tn, []
    for name in point.violated:
        limit = LIMITS[name]
        share = context.limits[name] / (size if limit.is_count else 1)
        faults.append(f"It broke {describe_breach(name, share, getattr(point, limit.measure))}.")
    cheaper = [
        f"flagging {who}"
        for who, other in (("nobody", context.nobody), ("everybody", context.everybody))
        if not other.violated and _costs_less(other, point)
    ]
    if cheaper:
        faults.append(f"It cost more than {listing(cheaper)}.")
    result = "failed" if faults else "passed"
    return Verdict(bool(faults), " ".join([f"The policy {result} its test on {test}.", *faults]))


def _costs_less(a: cs.OperatingPoint, b: cs.OperatingPoint) -> bool:
    if a.cost is None or b.cost is None:
        return a.normalized_cost < b.normalized_cost - TOLERANCE
    return a.cost < b.cost - TOLERANCE * max(abs(a.cost), abs(b.cost))
