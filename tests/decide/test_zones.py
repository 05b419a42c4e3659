"""The same instants get the same decisions, however their times are written."""

import zoneinfo
from datetime import timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import costsweep as cs
from costsweep._core.input.zones import from_wall_clock, to_wall_clock
from costsweep._core.spec.scenario import replace

ZONE, COSTS = "America/New_York", cs.Costs(fp=1, fn=9)
DAILY = cs.Scenario(COSTS, max_alerts=2, per=timedelta(days=1), time="at", queue="arrival")
TIMES = pd.Series(pd.date_range("2024-03-08 21:00", periods=24, freq="5h", tz=ZONE))
FIRST_TWO = (TIMES.groupby(TIMES.dt.date).cumcount() < 2).tolist()
ZONED = {
    "pandas": lambda x: x,
    "a pandas category": lambda x: x.astype("category"),
    "a pandas frame": lambda x: x.to_frame("at"),
    "polars": pl.from_pandas,
    "a polars frame": lambda x: pl.from_pandas(x).to_frame(),
    "Arrow": pa.array,
    "Arrow's dictionary": lambda x: pa.array(x).dictionary_encode(),
    "an Arrow table": lambda x: pa.table({"at": x}),
    "datetimes": lambda x: [t.to_pydatetime() for t in x],
}
TEXT = {"text": lambda x: x.astype(str).tolist(), "Arrow's text": lambda x: pa.array(x.astype(str))}


def decide(scenario, times, **options):
    policy = scenario if isinstance(scenario, cs.Policy) else cs.Policy.at(0, scenario)
    return policy.predict(np.ones(len(times)), cost_data={"at": times}, **options).tolist()


def chosen_on(times):
    return cs.select(np.arange(24) != 5, np.ones(24), DAILY, cost_data={"at": times})


@pytest.mark.parametrize("zone", [ZONE, "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Apia"])
def test_whole_columns_convert_as_python_does(zone):
    times = np.arange("2011-01", "2012-06", 1777, "M8[s]")
    rules = zoneinfo.ZoneInfo(zone)
    for some in (times, times[::997]):
        items = some.tolist()
        local = [
            x.replace(tzinfo=timezone.utc).astimezone(rules).replace(tzinfo=None) for x in items
        ]
        assert to_wall_clock(some, zone).tolist() == local
        assert from_wall_clock(some, zone).tolist() == [x - rules.utcoffset(x) for x in items]


@pytest.mark.parametrize("written_in", [ZONE, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("container", (ZONED | TEXT).values(), ids=ZONED | TEXT)
def test_periods_are_cut_in_the_stated_zone(container, written_in):
    assert (
        decide(replace(DAILY, zone=ZONE), container(TIMES.dt.tz_convert(written_in))) == FIRST_TWO
    )


@pytest.mark.parametrize("container", ZONED.values(), ids=ZONED)
def test_a_columns_own_zone_is_used_and_stored(container):
    assert decide(DAILY, container(TIMES)) == FIRST_TWO
    policy = cs.Policy.from_json(chosen_on(container(TIMES)).to_json())
    assert policy.scenario.zone == ZONE
    assert decide(policy, TIMES.dt.tz_convert("UTC")) == FIRST_TWO


def test_a_ladder_stores_the_zone_too():
    limits = replace(DAILY, costs=None)
    actions = [
        cs.Action("pass", cost_if_negative=0, cost_if_positive=9),
        cs.Action("check", cost_if_negative=1, cost_if_positive=1, limits=limits),
    ]
    for times in (TIMES, TIMES.astype(str)):
        ladder = cs.action_ladder(np.arange(24) != 5, np.ones(24), actions, cost_data={"at": times})
        ladder, in_utc = cs.Ladder.from_json(ladder.to_json()), {"at": TIMES.dt.tz_convert("UTC")}
        if times is TIMES:
            assert (ladder.predict(np.ones(24), cost_data=in_utc) == "check").tolist() == FIRST_TWO
            continue
        with pytest.raises(ValueError, match="chosen on local times"):
            ladder.predict(np.ones(24), cost_data=in_utc)


def test_times_with_no_zone_are_in_it():
    """The clocks go forward, so these rows are 5 hours apart and not 6."""
    scenario = cs.Scenario(time="at", episode="stay", snooze=timedelta(hours=6))
    rows = {"at": ["2024-03-10 00:00", "2024-03-10 06:00"], "stay": [1, 1]}
    for zone, alerts in ((None, 2), (ZONE, 1)):
        assert (
            cs.Policy.at(0, replace(scenario, zone=zone)).predict([1, 1], cost_data=rows).sum()
            == alerts
        )
    assert decide(replace(DAILY, zone=ZONE), TIMES.dt.tz_localize(None)) == FIRST_TWO


def test_a_policy_that_was_chosen_on_offsets_refuses_utc():
    policy = cs.Policy.from_json(chosen_on(TIMES.astype(str)).to_json())
    assert policy.scenario.zone is None
    assert decide(policy, TIMES.astype(str)) == FIRST_TWO
    in_utc = TIMES.dt.tz_convert("UTC")
    with pytest.raises(ValueError, match="Choose it again with the zone"):
        decide(policy, in_utc.astype(str))
    with pytest.raises(ValueError, match="Choose it again with the zone"):
        policy.evaluate(FIRST_TWO, np.ones(24), cost_data={"at": in_utc})


def test_offsets_that_are_sometimes_zero_take_zero_later():
    london = pd.Series(pd.date_range("2024-03-29", periods=24, freq="5h", tz="Europe/London"))
    assert any(decide(chosen_on(london.astype(str)), london[:5].astype(str)))


def test_earlier_alerts_are_cut_as_the_batch_is():
    times = pd.Series(
        pd.date_range("2024-06-01 06:00", periods=12, freq="h", tz="Australia/Sydney")
    )
    earlier = {"at": times[:2].dt.tz_convert("UTC")}
    assert not any(decide(DAILY, times[4:], earlier=earlier))
    naive = {"at": times[:2].dt.tz_localize(None)}
    assert not any(decide(replace(DAILY, zone="Australia/Sydney"), times[4:], earlier=naive))
    for batch, alerts in (
        (times[4:].astype(str), earlier),
        (times[4:].dt.tz_convert("UTC"), {"at": times[:2]}),
    ):
        with pytest.raises(ValueError, match="Give the scenario a zone"):
            decide(DAILY, batch, earlier=alerts)


@pytest.mark.parametrize("session", ["UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("form", ["zoned", "plain", "text"])
def test_a_query_names_the_zone(form, session):
    forms = {
        "zoned": TIMES,
        "plain": TIMES.dt.tz_localize(None),
        "text": TIMES.dt.tz_convert("UTC").astype(str),
    }
    database = duckdb.connect()
    database.execute(f"SET TimeZone = '{session}'")
    database.register("rows", pa.table({"at": forms[form], "p": np.ones(24), "i": range(24)}))
    query = cs.Policy.at(0, replace(DAILY, zone=ZONE)).to_sql("rows", score="p")
    assert [
        x for (x,) in database.sql(f"SELECT flagged FROM ({query}) ORDER BY i").fetchall()
    ] == FIRST_TWO


@pytest.mark.parametrize(
    "container",
    [
        list,
        pa.array,
        pl.Series,
        lambda x: list(map(pd.Timestamp, x)),
        lambda x: np.array(list(map(np.datetime64, x)), object),
    ],
)
def test_nanoseconds_decide_the_order_of_arrival(container):
    times = [f"2024-01-01T09:00:00.00000000{x}" for x in (3, 2, 1)]
    assert decide(DAILY, container(times)) == [False, True, True]


def test_a_snooze_on_decimals_ends_on_time():
    policy = cs.Policy.at(0, cs.Scenario(time="at", episode="stay", snooze=6))
    for start in (2.2, 2.5, 100_000.1, -8.2):
        times = [start, round(start + 5.9, 1), round(start + 6, 1)]
        rows = {"at": np.array(times), "stay": np.zeros(3)}
        assert policy.predict([1, 1, 1], cost_data=rows).tolist() == [True, False, True]
        earlier, batch = ({x: y[part] for x, y in rows.items()} for part in (slice(1), slice(1, 3)))
        assert policy.predict([1, 1], cost_data=batch, earlier=earlier).tolist() == [False, True]


@pytest.mark.parametrize("scale", [1, 10**4, 10**6])
def test_dates_that_are_written_as_numbers(scale):
    rows = {"at": np.array([20240130, 20240131, 20240201]) * scale, "stay": [1, 1, 1]}
    scenario = cs.Scenario(time="at", episode="stay", snooze=timedelta(days=7))
    outcome = cs.Policy.at(0, scenario).evaluate([1, 1, 1], [1, 1, 1], cost_data=rows)
    assert (outcome.repeats, outcome.lead_times.tolist()) == (0, [timedelta(days=2)])
    with pytest.raises(ValueError, match="dates that are written as numbers"):
        cs.Policy.at(0, replace(scenario, snooze=7)).predict([1, 1, 1], cost_data=rows)


def test_a_period_of_one_still_suits_such_dates():
    assert decide(
        replace(DAILY, per=1, max_alerts=1), [20240130, 20240131, 20240131, 20240201]
    ) == [1, 1, 0, 1]


@pytest.mark.parametrize(
    "zone", ["Berlin", "+01:00", "localtime", "../passwd", "", timezone(timedelta(hours=1))]
)
def test_a_zone_must_have_a_name(zone):
    with pytest.raises(ValueError, match="Give a name such as"):
        replace(DAILY, zone=zone)


def test_numbers_have_no_zone():
    with pytest.raises(ValueError, match="have no zone"):
        decide(replace(DAILY, per=24, zone=zoneinfo.ZoneInfo(ZONE)), [1, 2])
