"""One self-contained page, for someone who will not read the code."""

from costsweep._app.report.pages import (
    Choice,
    Tested,
    Trial,
    of_compared_rows,
    of_comparison,
    of_evaluation,
    of_monitoring,
    of_policy,
    of_test,
)
from costsweep._app.report.privacy import About, for_report
from costsweep._app.report.sample import Origin, Sample, quietly, stated_limits
