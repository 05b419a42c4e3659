"""One self-contained page, for someone who will not read the code."""

from costsweep._report.comparison import of_compared_rows
from costsweep._report.monitoring import of_monitoring
from costsweep._report.page import About
from costsweep._report.pages import (
    Choice,
    Trial,
    of_comparison,
    of_evaluation,
    of_policy,
    of_test,
)
from costsweep._report.sample import Origin, Sample
