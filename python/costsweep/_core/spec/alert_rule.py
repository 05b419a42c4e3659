"""Alerting rules, each described once: its keywords, flags, stored form, words and refusals."""

import math
from typing import Any, NamedTuple

from costsweep._core.input.times import Length, as_length, describe_length, in_seconds
from costsweep._core.scalars import as_positive, check_choice


class Keyword(NamedTuple):
    """One of a scenario's. Its flag and its key in a stored policy have the same name."""

    metavar: str
    help: str
    default: str | None = None


RULE_KEYWORDS = {
    "per": Keyword(
        "COL|LENGTH", "--max-alerts is for each value of a column, or each 1d or so of --time"
    ),
    "time": Keyword("COL", "when each row arrived, as dates or numbers"),
    "queue": Keyword(
        "ranked|arrival",
        "a period's alerts go to its highest scores (ranked), or its first",
        "ranked",
    ),
    "episode": Keyword("COL", "rows that are caught or missed together, such as a stay"),
    "snooze": Keyword("LENGTH", "an alert silences its episode for so long, such as 6h or inf"),
}

# What cannot apply a rule: the reason, and what to do instead.
REFUSALS = {
    "partial AUC": (
        "Partial AUC needs a curve that goes on to flag everybody",
        "Use partial_voros.",
    ),
    "limit_confidence": (
        "limit_confidence bounds rates among rows that are flagged independently",
        "The budget itself always holds, and needs no margin.",
    ),
    "Dask": (
        "On Dask, rows are divided by score and not by period or episode",
        "Use some whole periods or episodes in memory.",
    ),
    "TunedThresholdClassifierCV": (
        "TunedThresholdClassifierCV passes decisions, not scores",
        "Use CostTunedClassifier.",
    ),
    "boosting metrics": (
        "A booster tells its metric nothing of times or episodes",
        "Call a costsweep.Evaluator of the one validation set from a metric of your own.",
    ),
    "An audit": (
        "An audit draws rows, and whether an episode was missed takes all its rows' labels",
        "Label some whole episodes at random, and pass those to evaluate or 'costsweep test'.",
    ),
    "diagnose": ("diagnose weighs rows, whatever the scores", "Pass the costs alone, for rows."),
}


_BEST = {
    "score": "its highest scores",
    "saving": "its greatest expected savings",
    None: "the cases that a policy ranks highest",
}


class AlertRule(NamedTuple):
    """How the rows that reach a threshold become alerts. The plain rule, where each is, is None."""

    budget: float | str | None  # a number, or the column of a rota
    per: str | Length | None
    time: str | None
    queue: str
    episode: str | None
    snooze: Length | None

    @property
    def is_ranked(self) -> bool:
        """Whether it is a queue that is worked at each period's end."""
        return self.per is not None and self.queue == "ranked"

    @property
    def columns(self) -> list[str]:
        """Those of ``cost_data`` that it reads."""
        return [x for x in (self.per, self.time, self.episode, self.budget) if isinstance(x, str)]

    @property
    def period(self) -> str:
        """Follows the word "each"."""
        if self.per is None or isinstance(self.per, str):
            return repr(self.per)
        length = describe_length(self.per)
        length = length.removeprefix("1 ") if " " in length else f"span of {length}"
        return f"{length} of {self.time!r}"

    @property
    def unit(self) -> str:
        """What must be kept whole."""
        return "episode" if self.per is None else "period"

    @property
    def name(self) -> str:
        queue = " in order of arrival" * (self.queue == "arrival")
        parts = [f"a budget for each {self.period}{queue}"] * (self.per is not None)
        return " and ".join(parts + [f"episodes of {self.episode!r}"] * (self.episode is not None))

    def describe(self, rank: str | None = "score") -> str:
        return " ".join(filter(None, [self.describe_episodes(), self.describe_budget(rank)]))

    def describe_budget(self, rank: str | None = "score") -> str:
        if self.budget is None:
            return ""
        alerts = f"as many alerts as {self.budget!r} says"
        if not isinstance(self.budget, str):
            alerts = f"{self.budget:,.10g} alert{'s' * (self.budget != 1)}"
        best = (
            "the first cases that reach the threshold" if self.queue == "arrival" else _BEST[rank]
        )
        return f"Each {self.period} has at most {alerts}, for {best}." + self.is_ranked * (
            " They are worked at the period's end, once all its cases are in."
        )

    def describe_episodes(self) -> str:
        if self.episode is None:
            return ""
        within = f" within one {self.period}" * (self.per is not None)
        if self.is_ranked or self.snooze == math.inf:
            effect = "gets one alert at most"
        elif self.snooze and in_seconds(self.snooze):
            unit = f" units of {self.time!r}" * isinstance(self.snooze, float)
            effect = f"is silent for {describe_length(self.snooze)}{unit} after an alert"
        else:
            effect = "may be alerted again at once"
        return (
            f"An episode is the rows of one {self.episode!r}{within}, and {effect}. Its first "
            "alert on a real row catches it. Recall counts the real episodes that are caught, and "
            "precision the catches for each alert, so a repeat is a false alarm."
        )

    def caveats(self) -> list[str]:
        """What the figures under it assume."""
        shared = "Cases that tie for a period's last places share them, so counts can be fractions."
        return [
            *["Taking a period's cases as they arrive usually saves less."] * self.is_ranked,
            *[shared] * (self.time is None),
            *["AUC and VOROS count rows, and not episodes."] * (self.episode is not None),
        ]


def read_keywords(max_alerts: Any, **given: Any) -> dict[str, Any]:
    """A scenario's ``max_alerts`` and its rule's keywords, checked."""
    check_choice(given["queue"], "queue", ("ranked", "arrival"))
    for name in ("time", "episode", "per", "snooze"):
        if isinstance(value := given[name], str) and name != "snooze":
            given[name] = str(value)
        elif value is not None and (
            name in ("time", "episode") or (name == "per" and hasattr(value, "__len__"))
        ):
            raise TypeError(
                f"{name} must be a column's name, not a {type(value).__name__}. Pass the column "
                "itself in cost_data."
            )
        elif value is not None:
            given[name] = as_length(value, name)
    if isinstance(max_alerts, str) and given["per"] is not None:
        max_alerts = str(max_alerts)
    elif isinstance(max_alerts, str):
        raise TypeError(
            f"max_alerts must be a number or, with per, a column's name, not {max_alerts!r}."
        )
    elif max_alerts is not None:
        max_alerts = as_positive(max_alerts, "max_alerts", zero=True)
    _check_together(AlertRule(max_alerts, **given))
    return given | {"max_alerts": max_alerts}


def _check_together(rule: AlertRule) -> None:
    budget, per, time, queue, episode, snooze = rule
    length = None if per is None or isinstance(per, str) else in_seconds(per)
    faults = {
        "per needs max_alerts, which is the budget for each period.": per is not None
        and budget is None,
        "per must be above 0, and finite.": length in (0, math.inf),
        "per needs time, if it is a length. Name the column to cut.": length and time is None,
        "queue='arrival' needs per and max_alerts, for its budget.": queue == "arrival"
        and per is None,
        "queue='arrival' needs time, to put the rows in order.": queue == "arrival"
        and time is None,
        "episode needs time, to put its rows in order.": episode is not None and time is None,
        "snooze needs episode, which names what an alert silences.": snooze is not None
        and episode is None,
        "time needs per or episode. Alone it changes nothing.": time is not None
        and per is None
        and episode is None,
        "A ranked queue is worked at the period's end, and alerts each episode once. To snooze, "
        "add queue='arrival'.": rule.is_ranked and 0 < in_seconds(snooze or 0) < math.inf,
        "With time, every alert is whole, so max_alerts must be a whole number.": (
            time is not None and per is not None and isinstance(budget, float) and budget % 1
        ),
    }
    if fault := next((message for message, holds in faults.items() if holds), None):
        raise ValueError(fault)
