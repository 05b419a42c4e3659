"""Queries on real engines, against predict."""

import math
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import costsweep as cs
from cases import column
from costsweep._core.errors import muted
from costsweep._toolkit.sql.dialects import DIALECTS
from databases import ENGINES, Instants, connected
from streams import COSTS, PER_ROW, RULES, simulated

HOSTILE = [
    'a"b',
    "it's",
    "x; DROP TABLE rows --",
    "*/ select",
    "50%s ?",
    "{0}",
    "back\\",
    "line\nbreak",
    "cs_score",
    "cs_source",
    "Größe $1",
    "a.b c",
    "order",
    "`:x`",
]
IN_ONE_QUERY = {name: x for name, x in RULES.items() if x.get("snooze", math.inf) == math.inf}
del IN_ONE_QUERY["once in arrival"]  # which would carry episodes from period to period
IN_ONE_QUERY["two columns"] = RULES["arrival"] | {"per": ["card", 10]}
IN_ONE_QUERY["ranked with a snooze of 0"] = RULES["arrival"] | {"episode": "card", "snooze": 0}
ROLES = ("score", "time", "card", "day", "staff", "amount", "trouble")


@pytest.fixture(params=ENGINES, scope="module")
def database(request):
    with connected(request.param) as own:
        yield own


@st.composite
def tables(draw):
    """Labels and columns by role, with ties everywhere and scores that lie a rounding apart."""
    size, rng = draw(st.integers(4, 40)), np.random.default_rng(draw(st.integers(0, 999)))
    levels = draw(st.sampled_from([3, 8, 1000]))
    score = draw(column(st.integers(0, levels), size, float)) / levels
    score = (score - draw(st.sampled_from([0, 0.3]))) * draw(st.sampled_from([1, 1e-9, 7e11]))
    y_true = rng.random(size) < (score > np.median(score)) * 0.5 + 0.2
    y_true[:2] = True, False
    time = rng.integers(-4, draw(st.sampled_from([3, 30])), size) * draw(st.sampled_from([1, 0.75]))
    day = (time // 10).astype(int)
    columns = {"score": score.astype(draw(st.sampled_from([np.float32, float]))), "time": time}
    columns |= {"card": rng.choice(["a", "A", "b", ""], size), "day": day}
    columns |= {"staff": rng.integers(5, size=9)[day], "trouble": rng.integers(1, 4, size) / 3}
    return y_true, columns | {"amount": rng.choice([2.1, 7, 30, 1e4], size)}


def renamed(rule, names):
    def name(x):
        return list(map(name, x)) if isinstance(x, list) else names.get(x, x)

    return {key: name(x) for key, x in rule.items()}


def on_each(database, *strategies):
    """Run a property as many times as the engine's speed allows."""
    return lambda check: settings(max_examples=database.examples)(given(*strategies)(check))()


def new_rows(database, data, columns, names, needed):
    """The same rows in either precision, some a step off and some with a null."""
    size, kind = len(columns["score"]), data.draw(st.sampled_from([np.float32, float]))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    score = columns["score"].astype(kind)
    moved = np.nextafter(score, rng.choice([-np.inf, np.inf], size).astype(kind))
    columns = columns | {"score": np.where((rng.random(size) < 0.3) & (score != 0), moved, score)}
    if not database.keeps_order:
        columns["time"] = columns["time"] + rng.permutation(size) / 256
    nulls = {names[x]: rng.random(size) < 0.1 for x in needed}
    known = ~np.logical_or.reduce(list(nulls.values()))
    return {names[role]: x for role, x in columns.items()}, nulls, known


def assert_alike(database, stored, table, score, columns, nulls, known, name="flagged"):
    database.put(table, columns, nulls)
    with muted():
        found = database.decide(stored.to_sql(table, score=score, dialect=database.dialect), name)
        rows = {key: x[known] for key, x in columns.items()}
        if database.dialect == "sqlite":  # which has only one kind of float
            rows[score] = rows[score].astype(float)
        expected = iter(stored.predict(rows[score], cost_data=rows).tolist())
    assert found == [next(expected) if x else None for x in known]


def test_a_policys_query_decides_as_predict_does(database):
    rules, names = st.sampled_from([None, *IN_ONE_QUERY]), st.permutations(HOSTILE)
    on_each(database, tables(), rules, names, st.data())(
        lambda rows, rule, hostile, data: check_policy(database, rows, rule, hostile, data)
    )


def test_a_ladders_query_decides_as_predict_does(database):
    rules = st.sampled_from([None, "pooled", "arrival", "rota", "ranked"])
    on_each(database, tables(), rules, st.data())(
        lambda rows, rule, data: check_ladder(database, rows, rule, data)
    )


def check_policy(database, rows, rule, hostile, data):
    (y_true, columns), names = rows, dict(zip(ROLES, hostile, strict=False))
    keywords = {} if rule is None else renamed(IN_ONE_QUERY[rule] | {"time": "time"}, names)
    rank = data.draw(st.sampled_from(["score", "saving"]))
    costs = cs.Costs(tp=1, fp=names["trouble"], fn=names["amount"])
    scenario = cs.Scenario(data.draw(st.sampled_from([costs, costs, COSTS])), **keywords)
    with muted():
        named = {names[role]: x for role, x in columns.items()}
        policy = cs.select(y_true, columns["score"], scenario, rank=rank, cost_data=named)
    if rank == "score" and data.draw(st.booleans()):
        threshold = data.draw(st.sampled_from([*columns["score"].tolist(), 0.3, -math.inf]))
        policy = cs.Policy.at(threshold, scenario)
    needed = ["score", *["amount"] * (rank == "saving" and scenario.costs is costs)]
    rows = new_rows(database, data, columns, names, needed)
    assert_alike(database, policy, hostile[-1], names["score"], *rows)


def check_ladder(database, rows, rule, data):
    hostile = data.draw(st.permutations(HOSTILE))
    (y_true, columns), names = rows, dict(zip(ROLES, hostile, strict=False))
    limits = {None: {}, "pooled": {"max_alert_rate": 0.3}}.get(rule)
    limits = renamed(RULES[rule] | {"time": "time"}, names) if limits is None else limits
    loss = data.draw(st.sampled_from([names["amount"], 20]))
    actions = [
        cs.Action(hostile[-2], cost_if_negative=0, cost_if_positive=loss),
        cs.Action(
            hostile[-3], cost_if_negative=1, cost_if_positive=1, limits=cs.Scenario(**limits)
        ),
        cs.Action(hostile[-4], cost_if_negative=9, cost_if_positive=0),
    ]
    with muted():
        named = {names[role]: x for role, x in columns.items()}
        ladder = cs.action_ladder(y_true, columns["score"], actions, cost_data=named)
    rows = new_rows(database, data, columns, names, ["score", *["amount"] * (loss != 20)])
    assert_alike(database, ladder, hostile[-1], names["score"], *rows, "action")


def query_of(database, policy, **options):
    with muted():
        return policy.to_sql("rows", score="p", dialect=database.dialect, **options)


def assert_as_predicted(database, policy, columns, **as_predict_sees):
    database.put("rows", columns)
    expected = policy.predict(columns["p"], cost_data=columns | as_predict_sees)
    assert database.decide(query_of(database, policy)) == expected.tolist()
    assert 0 < expected.sum() < len(expected)


def each_period(hours, zone=None, queue="arrival"):
    rule = {"per": timedelta(hours=hours), "time": "at", "queue": queue, "zone": zone}
    return cs.Policy.at(0.2, cs.Scenario(max_alerts=1, **rule))


def about_boundaries(start, hours):
    """Times on half periods, and less than a second or a millisecond before them."""
    rng, steps = np.random.default_rng(0), np.arange(-12, 12) * int(hours * 1800e6)
    micros = rng.permutation((steps[:, None] - [0, 1, 400, 400_000]).ravel())
    return {"p": rng.random(len(micros)), "at": np.datetime64(start, "us") + micros}


@pytest.mark.parametrize(
    ("start", "hours"),
    [
        ("1970-01-01", 0.25),
        ("1970-01-01", 24),
        ("2025-03-09", 1),
        ("2025-03-09", 6),
        ("2025-03-10", 168),
    ],
)
def test_plain_times_are_cut_alike_before_1970_and_as_the_sessions_clocks_change(
    database, start, hours
):
    for queue in ("ranked", "arrival"):
        assert_as_predicted(
            database, each_period(hours, queue=queue), about_boundaries(start, hours)
        )


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin"])
@pytest.mark.parametrize(("start", "hours"), [("2025-10-25T22:00", 24), ("2025-11-02T06:00", 1)])
def test_instants_are_cut_in_the_policys_zone_or_else_in_utc(database, zone, start, hours):
    columns, policy = about_boundaries(start, hours), each_period(hours, zone)
    if database.dialect == "sqlite" and zone == "Europe/Berlin":
        with pytest.raises(ValueError, match="cannot cut times on the clock of Europe/Berlin"):
            query_of(database, policy)
        return
    in_utc = pd.DatetimeIndex(columns["at"], tz="UTC")
    assert_as_predicted(database, policy, columns | {"at": columns["at"].view(Instants)}, at=in_utc)
    assert_as_predicted(database, policy, columns)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_text_with_offsets_is_in_order_of_time_or_gets_no_decision(database, zone):
    times = [
        "02T01:10:00-05:00",
        "02T01:50:00-04:00",
        "02T23:59:59.9999996-05:00",
        "03T00:30:00-05:00",
    ]
    columns = {"p": np.ones(4), "at": np.array([f"2025-11-{x.replace('T', ' ')}" for x in times])}
    database.put("rows", columns)
    expected = [False, True, False, True] if zone is None else [False, True, True, False]
    found = database.decide(query_of(database, each_period(24, zone)))
    assert found == ([None] * 4 if database.dialect in ("mysql", "trino") else expected)


def test_nanoseconds_are_not_rounded_into_the_next_period():
    times = np.array(
        ["2025-01-01T10:30", "2025-01-01T10:59:59.9999996", "2025-01-01T11:30"], "M8[ns]"
    )
    with connected("duckdb") as database:
        database.connection.register(
            "rows", pa.table({"id": range(3), "p": np.ones(3), "at": times})
        )
        database.names = ["id", "p", "at"]
        assert database.decide(query_of(database, each_period(1))) == [True, False, True]


def test_keys_that_differ_in_case_or_spaces_are_apart(database):
    columns = {
        "p": np.ones(5),
        "at": np.arange(5),
        "key": np.array(["ab", "AB", "ab ", "ab", "AB"]),
    }
    for rule in ({"episode": "key", "snooze": math.inf}, {"max_alerts": 1, "per": "key"}):
        assert_as_predicted(database, cs.Policy.at(0.5, cs.Scenario(time="at", **rule)), columns)


@pytest.mark.parametrize("threshold", [0.7, 0.5 + 1e-9])
def test_a_float32_column_is_compared_in_its_own_precision(database, threshold):
    for kind in (np.float64, np.float32)[: 1 if database.dialect == "sqlite" else 2]:
        scores = np.array([0.1, 0.5, np.float32(0.7), 0.9], kind)
        assert_as_predicted(database, cs.Policy.at(threshold), {"p": scores})


@pytest.mark.parametrize("kind", ["plain", "by saving", "queued"])
def test_a_table_that_has_the_new_column_fails_unless_that_is_renamed(database, kind):
    stream = simulated("arrival", 40, PER_ROW)
    columns = stream.columns | {
        "p": stream.y_score,
        "time": np.arange(40),
        "flagged": np.arange(40),
    }
    scenario, rank = (
        stream.scenario if kind == "queued" else PER_ROW,
        "score" if kind == "plain" else "saving",
    )
    policy = cs.select(stream.y_true, stream.y_score, scenario, rank=rank, cost_data=columns)
    expected = policy.predict(stream.y_score, cost_data=columns).tolist()
    names = {"flagged": "new one", "p": "Risk"}
    database.put("rows", {"Risk" if name == "p" else name: x for name, x in columns.items()})
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        database.result(query_of(database, policy, names={"p": "Risk"}))
    assert database.decide(query_of(database, policy, names=names), "new one") == expected


@pytest.fixture(scope="module")
def large_policy():
    rng = np.random.default_rng(0)
    scores = rng.random(2_000_000)
    y_true, costs = rng.random(len(scores)) < scores, cs.Costs(fp=10, fn="amount")
    return cs.select(
        y_true, scores, costs, rank="saving", cost_data={"amount": rng.uniform(1, 50, len(scores))}
    )


def test_a_large_table_of_risks_compiles_and_the_table_is_named_once(database, large_policy):
    assert len(large_policy._risks.risks) > 250
    rng = np.random.default_rng(1)
    columns = {"p": rng.uniform(-0.1, 1.1, 200), "amount": rng.uniform(1, 50, 200)}
    assert_as_predicted(database, large_policy, columns)
    assert query_of(database, large_policy).count(database.quoted("rows")) == 1


def test_the_text_for_databricks_runs_on_spark(large_policy):
    columns = about_boundaries("2025-03-09", 6)
    with connected("spark") as database:
        database.dialect = "databricks"
        assert_as_predicted(database, each_period(6), columns)
        assert_as_predicted(
            database, large_policy, columns | {"amount": 40 * columns["p"][::-1] + 1}
        )


def test_snowflake_takes_plain_names_as_it_would_without_quotes():
    policy = cs.Policy.at(0.5, cs.Scenario(max_alerts=1, per="my day", time="at"), model="p")
    with muted():
        query = policy.to_sql("db.rows", dialect="snowflake", names={"at": "at"})
    assert all(x in query for x in ('"DB"."ROWS"', '."P"', '."my day"', '."at"'))


def test_bigquery_partitions_by_no_float():
    with muted():
        policy = cs.Policy.at(
            0.5, cs.Scenario(max_alerts=1, per=[10, "ward"], time="at"), model="p"
        )
        query = " ".join(policy.to_sql("rows", dialect="bigquery").split())
    assert "PARTITION BY cs__period_1_exactly, cs__period, cs__qualifies" in query
    assert "AS INT64) AS cs__period," in query


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_score_that_is_not_finite_gets_no_decision_and_no_place(database, bad):
    bad = None if database.dialect == "mysql" else bad  # which stores only finite numbers
    database.put(
        "rows", {"p": np.array([bad or 0, 0.9, 0.8]), "at": np.arange(3)}, {"p": [not bad, 0, 0]}
    )
    for queue in ("ranked", "arrival"):
        policy = cs.Policy.at(0.5, cs.Scenario(max_alerts=1, per=10, time="at", queue=queue))
        assert database.decide(query_of(database, policy)) == [None, True, False]


@pytest.mark.parametrize("name", ["cs__score", "cs__source", "cs__qualifies", "cs__row"])
@pytest.mark.parametrize("is_read", [True, False])
def test_a_column_with_one_of_the_querys_own_names_changes_no_decision(database, name, is_read):
    score, other = (name, "p") if is_read else ("p", name)
    database.put("rows", {score: np.array([0.1, 0.9, 0.8]), other: np.ones(3), "at": np.arange(3)})
    policy = cs.Policy.at(0.5, cs.Scenario(max_alerts=1, per=10, time="at"))
    with muted():
        query = policy.to_sql("rows", score=score, dialect=database.dialect)
    assert [x for _, x in sorted(database.result(query)[1])] == [False, True, False]


def test_postgresql_plans_each_sum_once():
    stream = simulated("arrival", costs=PER_ROW)
    columns = {"p": stream.y_score.astype(np.float32), **stream.columns}
    policy = cs.select(stream.y_true, columns["p"], PER_ROW, rank="saving", cost_data=columns)
    query = policy.to_sql("rows", score="p", dialect="postgres")
    with connected("postgres") as database:
        database.put("rows", columns)
        plan = database.run(f"EXPLAIN VERBOSE {query}").fetchall()
    assert str(plan).count("WHEN") <= 2 * query.count("WHEN")


def test_a_stored_policy_of_version_2_decides_by_its_steps(database):
    path = Path(__file__).parents[1] / "stored/policies/version_2_saving.json"
    columns = {"new": np.array([0.9, 0.7, 0.7, 0.6, 0.9, 0.9, 0.9]), "day": np.array([*"aaaabbb"])}
    database.put("rows", columns | {"amount": np.array([10, 18, 20, 99, 50, 60, 70])})
    with pytest.warns(UserWarning, match="may split rows that tie"):
        query = cs.Policy.from_json(path.read_text()).to_sql("rows", dialect=database.dialect)
    assert database.decide(query) == [True, False, True, False, False, True, True]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("rule", ["rota", "ranked episodes", "once in arrival, afresh"])
def test_every_dialect_parses_as_one_select_with_one_comment(dialect, rule):
    stream = simulated(rule, costs=PER_ROW)
    with muted():
        query = stream.call(cs.select, rank="saving").to_sql(
            ("a'b", 'c"`]'), score="*/ --", dialect=dialect
        )
    (parsed,) = sqlglot.parse(query, dialect)
    assert isinstance(parsed, sqlglot.exp.Select)
    assert sum(len(x.comments or ()) for x in parsed.walk()) == 1
    assert ("a'b", 'c"`]') in {(x.db, x.name) for x in parsed.find_all(sqlglot.exp.Table)}
    assert "money and not a score" in " ".join(query.split())


def test_what_one_query_cannot_do_is_refused():
    policy = cs.Policy.at(1, cs.Scenario(time="at", episode="stay", snooze=6), model="p")
    with pytest.raises(ValueError, match=r"cannot apply a snooze of 6.*Use predict"):
        policy.to_sql("rows")
    with pytest.raises(ValueError, match="Name the column, with score="):
        cs.Policy.at(1).to_sql("rows")
    with pytest.raises(ValueError, match="no dialect 'excel'"):
        cs.Policy.at(1).to_sql("rows", score="p", dialect="excel")
    with pytest.raises(ValueError, match="adds a column 'flagged'"):
        cs.Policy.at(1).to_sql("rows", score="Flagged")
    with pytest.raises(ValueError, match="null character"):
        cs.Policy.at(1).to_sql("rows", score="a\0")
    with pytest.raises(ValueError, match="for a variable"):
        cs.Policy.at(1).to_sql("rows", score="${x}", dialect="spark")
    with pytest.raises(ValueError, match=r"names has 'q', but the query's columns are \['p'"):
        cs.Policy.at(1).to_sql("rows", score="p", names={"q": "Q"})


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot.expressions", None)
    with pytest.raises(ImportError, match="'sql' extra"):
        cs.Policy.at(1).to_sql("rows", score="p")
