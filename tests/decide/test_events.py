"""Labels from a table of events, lead time to the onset, and the figures by episode."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import costsweep as cs
from costsweep._core.errors import muted

NAMES = {"episode": "stay", "time": "time", "event_time": "began"}
HOUR = timedelta(hours=1)
SCENARIO = cs.Scenario(cs.Costs(fp=1, fn=9), time="time", episode="stay", onset="onset")
PAIRS = st.lists(st.tuples(st.integers(0, 4), st.integers(-5, 20)), max_size=30)


def table(pairs, name):
    return {
        "stay": np.array([x for x, _ in pairs], int),
        name: np.array([y for _, y in pairs], int),
    }


@given(PAIRS, PAIRS, st.integers(0, 3), st.integers(1, 8), st.sampled_from([1, 0.1]))
def test_against_the_definition(rows, events, least, width, unit):
    """Tenths are not exact in binary, and must give what whole numbers do."""
    tables = table(rows, "time"), table(events, "began")
    for columns, name in zip(tables, ("time", "began"), strict=True):
        columns[name] = np.round(columns[name] * unit, 1)
    window = round((least + width) * unit, 1), round(least * unit, 1)
    with muted():
        found = cs.event_labels(*tables, window=window, **NAMES)
    first = {stay: min(t for x, t in events if x == stay) for stay, _ in events}
    onsets = np.array([first.get(stay, np.nan) for stay, _ in rows])
    left = onsets - [t for _, t in rows]
    assert found.label.tolist() == ((left > least) & (left <= least + width)).tolist()
    assert found.keep.tolist() == (~(left <= least)).tolist()
    assert found.onset == pytest.approx(onsets * unit, nan_ok=True)
    caught = {stay for (stay, _), label in zip(rows, found.label, strict=True) if label}
    assert (found.events, found.uncatchable) == (len(first), len(first) - len(caught))


def stays(zone=None):
    """A's rows end long before its event, C's event has no row in its window, and B has none."""
    time = pd.date_range("2024-03-30 20:00", periods=4, freq="4h", tz=zone)
    rows = pd.DataFrame({"stay": np.repeat(list("ABC"), 4), "time": np.tile(time, 3)})
    began = [time[3] + 5 * HOUR, time[3] + 30 * HOUR, time[3] + 40 * HOUR]
    return rows, pd.DataFrame({"stay": list("AAC"), "began": began})


CONTAINERS = {
    "pandas": lambda x: x,
    "polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "text": lambda x: {name: x[name].astype(str).tolist() for name in x},
}


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_lead_time_runs_to_the_onset(container, zone):
    rows, events = stays(zone)
    with pytest.warns(UserWarning, match="Of the 2 episodes with an event, 1 has no row"):
        labels = cs.event_labels(container(rows), container(events), window=12 * HOUR, **NAMES)
    assert np.flatnonzero(labels.label).tolist() == [2, 3]
    assert json.dumps(labels.to_dict(), allow_nan=False)
    assert labels.to_dict()["onset"][4] is None
    scores, rows = [0, 0, 1, 0] + [0] * 8, rows.assign(onset=labels.onset)
    if container is CONTAINERS["text"]:
        columns = container(rows[["stay", "time"]]) | {"onset": labels.onset}
    else:
        columns = container(rows)
    outcome = cs.Policy.at(1, SCENARIO).evaluate(labels.label, scores, cost_data=columns)
    assert outcome.lead_times.tolist() == [
        np.timedelta64(9, "h").astype(outcome.lead_times.dtype).item()
    ]
    assert outcome.episode_specificity == 1
    words = " ".join(outcome.explain().split())
    assert "to the onset, is 9 hours" in words
    assert "Another 1 had an event but no positive row" in words
    assert "the recall is 50.0%" in words


def test_times_with_and_without_a_zone_need_the_zone():
    rows, events = stays("Europe/Berlin")
    events = events[:1].assign(began=events.began.dt.tz_localize(None))
    with pytest.raises(ValueError, match="name the zone"):
        cs.event_labels(rows, events, window=12 * HOUR, **NAMES)
    labels = cs.event_labels(rows, events, window=12 * HOUR, zone="Europe/Berlin", **NAMES)
    assert labels.onset[0] == stays("Europe/Berlin")[1].began[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"window": 12}, "window is 12"),
        ({"window": (HOUR, 2 * HOUR)}, "longer and then a shorter"),
        ({"window": 0}, "above 0"),
        ({"event_time": "onset"}, "events has no column 'onset'"),
        ({"events": {"stay": [1], "began": ["2024-01-01"]}}, "numbers in events, but text in rows"),
        ({"events": {"stay": ["A"], "began": [5]}}, "holds numbers, but .* holds dates"),
        ({"events": {"stay": ["A", "B"], "began": ["2024-01-01", None]}}, "missing time at row 1"),
        ({"events": {"stay": ["A", "B"], "began": ["2024-01-01", "soon"]}}, "'soon' at row 1"),
    ],
)
def test_refusals(change, message):
    rows, events = stays()
    with pytest.raises(ValueError, match=message):
        cs.event_labels(**{"rows": rows, "events": events, "window": HOUR} | NAMES | change)


@pytest.mark.parametrize(
    ("onset", "message"), [(None, "no time at row 2"), ("soon", "'soon' at row 2")]
)
def test_a_positive_row_needs_its_onset(onset, message):
    rows = {"stay": [1, 1, 2], "time": ["2024-01-01"] * 3, "onset": [None, None, onset]}
    with pytest.raises(ValueError, match=message):
        cs.Policy.at(1, SCENARIO).evaluate([0, 0, 1], [0, 0, 0], cost_data=rows)


def test_deciding_needs_no_onset():
    assert cs.Policy.at(1, SCENARIO).predict([1], cost_data={"stay": [1], "time": [0]}).all()


def test_the_figures_by_episode():
    """Each of 20 stays has three rows, 8 hours apart, and so was monitored for a day."""
    stay, hour = np.repeat(np.arange(20), 3), np.tile([0, 8, 16], 20)
    y_true = (stay < 5) & (hour == 16)
    alerts = (stay == 0) | ((stay >= 3) & (stay < 12) & (hour == 16))
    rows = {"stay": stay, "time": np.datetime64("2024-01-01T00") + hour}
    scenario = cs.Scenario(cs.Costs(fp=1, fn=9), time="time", episode="stay")
    outcome = cs.Policy.at(1, scenario).evaluate(y_true, alerts, cost_data=rows)
    assert outcome.episode_specificity == outcome.columns()["episode_specificity"] == 8 / 15
    words = " ".join(outcome.explain().split())
    for figure in (
        "80.0% have no event",
        "or 60 for each 100 days",
        "takes 4.0 alerts",
        "get 25.0%",
    ):
        assert figure in words
    assert cs.Policy.at(1).evaluate(y_true, alerts).episode_specificity is None
