"""One self-contained page, for someone who will not read the code."""

from costsweep._cli.report.pages import Choice, Trial, of_comparison, of_evaluation, of_policy
from costsweep._cli.report.sample import Origin, Sample

__all__ = ["Choice", "Origin", "Sample", "Trial", "of_comparison", "of_evaluation", "of_policy"]
