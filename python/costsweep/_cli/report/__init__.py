"""One self-contained page, for someone who will not read the code."""

from costsweep._cli.report.pages import (
    About,
    Choice,
    Trial,
    of_comparison,
    of_evaluation,
    of_policy,
    of_test,
)
from costsweep._cli.report.sample import Origin, Sample

__all__ = [
    "About",
    "Choice",
    "Origin",
    "Sample",
    "Trial",
    "of_comparison",
    "of_evaluation",
    "of_policy",
    "of_test",
]
