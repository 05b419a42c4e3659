"""One self-contained page, for someone who will not read the code."""

from costsweep._cli.report.pages import of_comparison, of_evaluation, of_policy
from costsweep._cli.report.words import Origin

__all__ = ["Origin", "of_comparison", "of_evaluation", "of_policy"]
