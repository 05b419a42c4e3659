"""Alerting rules: their keywords and flags, their descriptions, and what cannot apply them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep._core.input.times import Length, as_length, describe_length, in_seconds
from costsweep._core.input.zones import as_zone
from costsweep._core.messages import Message
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._core.scalars import as_positive, check_choice

# A column, a length of time, or several columns with perhaps a length after them.
Per: TypeAlias = str | Length | tuple[str | Length, ...]


class _Keyword(NamedTuple):
    """The help and default of a scenario's keyword, whose flag and stored key share its name."""

    metavar: str
    help: str
    default: str | bool | None = None


RULE_KEYWORDS = {
    "per": _Keyword(
        "COL|LENGTH",
        "--max-alerts is for each value of a column, or each 1d or so of --time. Repeat it to "
        "combine them",
    ),
    "time": _Keyword("COL", "when each row arrived, as dates or numbers"),
    "queue": _Keyword(
        "ranked|arrival",
        "a period's alerts go to its highest scores (ranked), or its first",
        "ranked",
    ),
    "episode": _Keyword("COL", "rows that are caught or missed together, such as a stay"),
    "snooze": _Keyword("LENGTH", "an alert silences its episode for so long, such as 6h or inf"),
    "zone": _Keyword("NAME", "the time zone whose clock cuts the periods, such as Europe/Berlin"),
    "onset": _Keyword("COL", "when the episode's event began, to which lead time runs"),
    "carry_over": _Keyword("", "each period starts every episode and snooze afresh", True),
}

# For each feature that cannot apply an alerting rule: the reason, and what to do instead.
REFUSALS: dict[str, tuple[str, str]] = {
    "partial AUC": (
        "Partial AUC needs a curve that goes on to flag everybody",
        Message("Use `partial_voros`."),
    ),
    "limit_confidence": (
        Message("`limit_confidence` bounds rates among rows that are flagged independently"),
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
    "diagnose": ("diagnose weighs rows, whatever the scores", "Pass the costs alone, for rows."),
}

# Who gets a ranked queue's alerts, for each value of ``rank``. None leaves the ranking open.
_FIRST_SERVED = {
    "score": "its highest scores",
    "saving": "its greatest expected savings",
    None: "the cases that a policy ranks highest",
}


class AlertRule(NamedTuple):
    """The budget, queue, episodes and snooze that turn rows at or above a threshold into alerts.

    Where every such row is an alert, there is no rule, and None stands in its place.
    """

    budget: float | str | None  # alerts for each period: a number, or the column that holds it
    per: Per | None
    time: str | None
    queue: str
    episode: str | None
    snooze: Length | None
    zone: str | None
    onset: str | None
    carry_over: bool

    @property
    def period_columns(self) -> list[str]:
        """The columns whose values each have periods of their own."""
        return [x for x in _parts_of(self.per) if isinstance(x, str)]

    @property
    def period_length(self) -> Length | None:
        """The length into which the times are cut, if they are."""
        return next((x for x in _parts_of(self.per) if not isinstance(x, str)), None)

    @property
    def splits_episodes(self) -> bool:
        """Whether an episode is a separate one in each period."""
        return self.per is not None and self.episode is not None and not self.carry_over

    @property
    def is_ranked(self) -> bool:
        """Whether there is a budget that goes to the highest scores at each period's end."""
        return self.per is not None and self.queue == "ranked"

    @property
    def columns(self) -> list[str]:
        """The columns of ``cost_data`` that the rule reads in order to decide."""
        others = self.time, self.episode, self.budget
        return [*self.period_columns, *(x for x in others if isinstance(x, str))]

    @property
    def period(self) -> str:
        """The period in words that can follow "each", such as "day of 'time'"."""
        parts = list(map(repr, self.period_columns))
        if self.period_length is not None:
            length = describe_length(self.period_length)
            length = length.removeprefix("1 ") if " " in length else f"span of {length}"
            parts.append(f"{length} of {self.time!r}" + f" in {self.zone}" * bool(self.zone))
        return " and ".join(parts)

    @property
    def unit(self) -> str:
        """The word for the rows whose decisions depend on each other: "period" or "episode"."""
        return "episode" if self.per is None else "period"

    @property
    def name(self) -> str:
        """A short phrase for the rule, such as "a budget for each 'day'"."""
        queue = " in order of arrival" * (self.queue == "arrival")
        parts = [f"a budget for each {self.period}{queue}"] * (self.per is not None)
        return " and ".join(parts + [f"episodes of {self.episode!r}"] * (self.episode is not None))

    def describe(self, rank: str | None = "score") -> str:
        """Describe the episodes and the budget. ``rank`` is what rows are ranked by, if known."""
        return " ".join(filter(None, [self.describe_episodes(), self.describe_budget(rank)]))

    def describe_budget(self, rank: str | None = "score") -> str:
        """Describe each period's budget and who gets it, or return "" if there is none."""
        if self.budget is None:
            return ""
        alerts = f"as many alerts as {self.budget!r} says"
        if not isinstance(self.budget, str):
            alerts = f"{self.budget:,.10g} alert{'s' * (self.budget != 1)}"
        served = (
            f"the first {NOUNS.cases} that reach the threshold"
            if self.queue == "arrival"
            else NOUNS.fill(_FIRST_SERVED[rank])
        )
        return f"Each {self.period} has at most {alerts}, for {served}." + self.is_ranked * (
            f" They are worked at the period's end, once all its {NOUNS.cases} are in."
        )

    def describe_episodes(self) -> str:
        """Describe the episodes and how they are counted, or return "" if there are none."""
        if self.episode is None:
            return ""
        within = f" within one {self.period}" * self.splits_episodes
        if self.is_ranked or self.snooze == math.inf:
            effect = "gets one alert at most" + " in each period" * (
                self.is_ranked and self.carry_over
            )
        elif self.snooze and in_seconds(self.snooze):
            unit = f" units of {self.time!r}" * isinstance(self.snooze, float)
            effect = f"is silent for {describe_length(self.snooze)}{unit} after an alert"
        else:
            effect = "may be alerted again at once"
        defined = f" is the rows of one {self.episode!r}{within}, and"
        is_evident = NOUNS.episode == self.episode and not within
        return (
            f"{capitalized(NOUNS.an_episode)}{defined * (not is_evident)} {effect}. Its first "
            f"alert on a {NOUNS.real_row} catches it. Recall counts the {NOUNS.real_episodes} "
            "that are caught, and precision the catches for each alert, so a repeat is a false "
            "alarm."
        )

    def caveats(self) -> list[str]:
        """Return sentences that say what figures under this rule assume."""
        shared = (
            f"{capitalized(NOUNS.cases)} that tie for a period's last places share them, so "
            "counts can be fractions."
        )
        return [
            *[f"Taking a period's {NOUNS.cases} as they arrive usually saves less."]
            * self.is_ranked,
            *[shared] * (self.time is None),
            *[f"AUC and VOROS count rows, and not {NOUNS.episodes}."] * (self.episode is not None),
        ]


def read_keywords(max_alerts: Any, **keywords: Any) -> dict[str, Any]:
    """Check ``max_alerts`` and the alerting rule's keywords, and return them normalized."""
    check_choice(keywords["queue"], "queue", ("ranked", "arrival"))
    if not isinstance(keywords["carry_over"], bool | np.bool_):
        raise TypeError(f"carry_over must be True or False, not {keywords['carry_over']!r}.")
    readers: dict[str, Callable[[Any, str], Any]] = {
        **dict.fromkeys(("time", "episode", "onset"), _as_column_name),
        "per": _as_per,
        "snooze": as_length,
        "zone": lambda zone, _: as_zone(zone),
        "carry_over": lambda carries, _: bool(carries),
    }
    for name, read in readers.items():
        if keywords[name] is not None:
            keywords[name] = read(keywords[name], name)
    if isinstance(max_alerts, str) and keywords["per"] is not None:
        max_alerts = str(max_alerts)
    elif isinstance(max_alerts, str):
        raise TypeError(
            f"max_alerts must be a number or, with per, a column's name, not {max_alerts!r}."
        )
    elif max_alerts is not None:
        max_alerts = as_positive(max_alerts, "max_alerts", zero=True)
    if conflict := _find_conflict(AlertRule(max_alerts, **keywords)):
        raise ValueError(conflict)
    return keywords | {"max_alerts": max_alerts}


def _parts_of(per: Per | None) -> tuple[str | Length, ...]:
    return per if isinstance(per, tuple) else () if per is None else (per,)


def _as_column_name(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(
            f"{name} must be a column's name, not a {type(value).__name__}. Pass the column "
            "itself in cost_data."
        )
    return str(value)


def _as_per(per: Any, name: str) -> Per:
    """Read ``per``. A list has its length last, and a list of one part becomes that part."""
    if not isinstance(per, list | tuple):
        return _as_column_name(per, name) if hasattr(per, "__len__") else as_length(per, name)
    columns = [str(x) for x in per if isinstance(x, str)]
    lengths = [as_length(x, name) for x in per if not isinstance(x, str)][:2]
    if not per or len(lengths) > 1 or len(set(columns)) < len(columns):
        raise TypeError(
            Message(
                "`per` must name each of its columns once, and have at most one length. Pass the "
                "columns themselves in `cost_data`."
            )
        )
    parts = (*columns, *lengths)
    return parts if len(parts) > 1 else parts[0]


def _find_conflict(rule: AlertRule) -> Message | None:
    """Describe the first way in which the rule's keywords do not fit together, if any."""
    budget, per, time, queue, episode, snooze, zone, onset, carry_over = rule
    length = None if rule.period_length is None else in_seconds(rule.period_length)
    if per is not None and budget is None:
        return Message("`per` needs `max_alerts`, which is the budget for each period.")
    if length in (0, math.inf):
        return Message("`per` must be above 0, and finite.")
    if length and time is None:
        return Message("`per` needs `time`, if it is a length. Name the column to cut.")
    if queue == "arrival" and per is None:
        return Message("`queue='arrival'` needs `per` and `max_alerts`, for its budget.")
    if queue == "arrival" and time is None:
        return Message("`queue='arrival'` needs `time`, to put the rows in order.")
    if episode is not None and time is None:
        return Message("`episode` needs `time`, to put its rows in order.")
    if snooze is not None and episode is None:
        return Message("`snooze` needs `episode`, which names what an alert silences.")
    if onset is not None and episode is None:
        return Message("`onset` needs `episode`, which names what the event befalls.")
    if zone is not None and time is None:
        return Message("`zone` needs `time`, the column that it applies to.")
    if time is not None and per is None and episode is None:
        return Message("`time` needs `per` or `episode`. Alone it changes nothing.")
    if rule.is_ranked and 0 < in_seconds(snooze or 0) < math.inf:
        return Message(
            "A ranked queue is worked at the period's end, and alerts each episode once. To "
            "snooze, add `queue='arrival'`."
        )
    if rule.is_ranked and snooze == math.inf and carry_over:
        return Message(
            "A ranked queue may alert an episode again in each period, so it has no `snooze`. "
            "Leave that out, or add `queue='arrival'` to alert each episode once in all."
        )
    if time is not None and per is not None and isinstance(budget, float) and budget % 1:
        return Message("With `time`, every alert is whole, so `max_alerts` must be a whole number.")
    return None
