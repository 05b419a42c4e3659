"""Queries on real engines, against predict."""

import math
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import costsweep as cs
from cases import column
from costsweep._core.errors import muted
from costsweep._toolkit.sql_text import DIALECTS
from databases import ENGINES, connected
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


def new_rows(data, columns, names, needed):
    """The same rows in either precision, some a step off and some with a null."""
    size, kind = len(columns["score"]), data.draw(st.sampled_from([np.float32, float]))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    score = columns["score"].astype(kind)
    moved = np.nextafter(score, rng.choice([-np.inf, np.inf], size).astype(kind))
    columns = columns | {"score": np.where((rng.random(size) < 0.3) & (score != 0), moved, score)}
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


@settings(max_examples=250)
@given(tables(), st.sampled_from([None, *IN_ONE_QUERY]), st.permutations(HOSTILE), st.data())
def test_a_policys_query_decides_as_predict_does(database, rows, rule, hostile, data):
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
    rows = new_rows(data, columns, names, needed)
    assert_alike(database, policy, hostile[-1], names["score"], *rows)


@given(tables(), st.sampled_from([None, "pooled", "arrival", "rota", "ranked"]), st.data())
def test_a_ladders_query_decides_as_predict_does(database, rows, rule, data):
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
    rows = new_rows(data, columns, names, ["score", *["amount"] * (loss != 20)])
    assert_alike(database, ladder, hostile[-1], names["score"], *rows, "action")


@pytest.mark.parametrize("queue", ["ranked", "arrival"])
@pytest.mark.parametrize("hours", [0.25, 1, 6, 24, 72, 168])
def test_periods_are_cut_from_dates_alike(database, queue, hours):
    rng, size = np.random.default_rng(0), 400
    seconds = rng.integers(-10, 10, size) * int(hours * 1800) - rng.integers(2, size=size)
    columns = {"p": rng.random(size).round(1), "at": np.datetime64("1970-01-02T00:00:00") + seconds}
    scenario = cs.Scenario(max_alerts=3, per=timedelta(hours=hours), time="at", queue=queue)
    assert_alike(
        database, cs.Policy.at(0.5, scenario), "rows", "p", columns, {}, np.ones(size, bool)
    )


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_score_that_is_not_finite_gets_no_decision_and_no_place(database, bad):
    database.put("rows", {"p": np.array([bad, 0.9, 0.8]), "at": np.arange(3)})
    for queue in ("ranked", "arrival"):
        policy = cs.Policy.at(0.5, cs.Scenario(max_alerts=1, per=10, time="at", queue=queue))
        query = policy.to_sql("rows", score="p", dialect=database.dialect)
        assert database.decide(query) == [None, True, False]


@pytest.mark.parametrize("name", ["cs__score", "cs__source", "cs__qualifies", "cs__row"])
@pytest.mark.parametrize("is_read", [True, False])
def test_a_column_with_one_of_the_querys_own_names_changes_no_decision(database, name, is_read):
    score, other = (name, "p") if is_read else ("p", name)
    database.put("rows", {score: np.array([0.1, 0.9, 0.8]), other: np.ones(3), "at": np.arange(3)})
    policy = cs.Policy.at(0.5, cs.Scenario(max_alerts=1, per=10, time="at"))
    found = database.connection.execute(
        policy.to_sql("rows", score=score, dialect=database.dialect)
    )
    assert [row[-1] for row in sorted(found.fetchall())] == [False, True, False]


def test_postgresql_plans_each_sum_once():
    stream = simulated("arrival", costs=PER_ROW)
    columns = {"p": stream.y_score.astype(np.float32), **stream.columns}
    policy = cs.select(stream.y_true, columns["p"], PER_ROW, rank="saving", cost_data=columns)
    query = policy.to_sql("rows", score="p", dialect="postgres")
    with connected("postgres") as database:
        database.put("rows", columns)
        plan = database.connection.execute(f"EXPLAIN VERBOSE {query}").fetchall()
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


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot.expressions", None)
    with pytest.raises(ImportError, match="'sql' extra"):
        cs.Policy.at(1).to_sql("rows", score="p")
