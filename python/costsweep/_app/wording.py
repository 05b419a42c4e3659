"""The library's errors and warnings, worded for the command's users and for a report's readers."""

import dataclasses
from collections.abc import Collection

import costsweep as cs
from costsweep._app.errors import flag_of
from costsweep._core.messages import Column, Remedy, Row, Term, Wording
from costsweep._toolkit.presentation import LIMITS, METRIC_WORDS

# The library's keywords that the command has a flag for, under the same name.
_FLAGS = {field.name for field in dataclasses.fields(cs.Scenario)[1:]} | {
    *("audited", "baseline", "by", "clusters", "fn_to_fp", "fp_to_fn", "limit_confidence"),
    *("metric", "min_cases", "pos_label", "rank", "resamples", "sample_weight", "seed"),
    *("as_observed", "earlier", "names", "window"),
}
_IN_THE_COMMAND = {
    "y_true": "the label column",
    "Policy.monitor": "'costsweep monitor'",
    "CostRange": "range",
    "carry_over=False": "--no-carry-over",
    "carry_over": "choice of --no-carry-over",
    "cost_data": "the rows",
    "rows": "the file of scores",
    "events": "the file of events",
    "per=timedelta(days=1)": "--per 1d",
}
_REMEDIES = {
    "length of time": "Give it as a length of time, such as 6h or 1d.",
    "narrow the range": "Narrow it.",
    "other kinds of seed": "",
    "state costs": "Give --fp-cost and --fn-cost",
}
_WITHOUT_A_FLAG = {"per": "period", "carry_over=False": "no carrying over"}
_WITH_A_STORED_POLICY = {
    "length of time": "Write the times as numbers, in the unit that the policy was chosen with.",
    "length as a number": "Write the times as dates, such as 2024-03-01 09:30.",
}
_IN_A_REPORT = {
    **METRIC_WORDS,
    **{name: f"the limit on {limit.measure.replace('_', ' ')}" for name, limit in LIMITS.items()},
    "max_alerts": "the limit on the number of alerts",
    "max_fpr": "the limit on false alarms",
    "limit_confidence=": "a confidence of ",
    "limit_confidence": "the confidence in the limits",
    "alert_rate": "the share of cases flagged",
    "normalized_cost": "the cost",
    "sample_weight": "the weights",
    "operating_point": "the Python library",
    "y_true": "the label column",
    "CostRange": "range of costs",
}


class _ForFiles(Wording):
    """What the two share: data comes from a file's columns, whose rows count from 1."""

    def column(self, column: Column) -> str:
        return f"the column {column.name!r}"

    def row(self, row: Row) -> str:
        return f"row {row + 1} of those used"


class InFlags(_ForFiles):
    """The wording for a terminal, with the running command's flags in place of keywords.

    ``accepted`` are the names of its arguments. A keyword that is not among them stays a word.
    """

    def __init__(self, accepted: Collection[str]) -> None:
        self._accepted, self._states_scenario = accepted, "per" in accepted

    def term(self, term: Term) -> str:
        keyword, equals, value = term.partition("=")
        if keyword in _FLAGS and keyword not in self._accepted:
            return _WITHOUT_A_FLAG.get(term, term.replace("_", " "))
        if term in _IN_THE_COMMAND or keyword not in _FLAGS:
            return _IN_THE_COMMAND.get(term, term)
        return flag_of(keyword) + " " * bool(equals) + value.strip("'")

    def remedy(self, remedy: Remedy) -> str:
        if not self._states_scenario and remedy.name in _WITH_A_STORED_POLICY:
            return _WITH_A_STORED_POLICY[remedy.name]
        return _REMEDIES.get(remedy.name, remedy)


class InWords(_ForFiles):
    """The wording for a report, whose reader knows neither keywords nor flags."""

    def of(self, problem: BaseException | str) -> str:
        text = super().of(problem)
        return text[:1].upper() + text[1:]

    def term(self, term: Term) -> str:
        return _IN_A_REPORT.get(term, term)
