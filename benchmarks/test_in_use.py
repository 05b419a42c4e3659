"""A policy in use: its query on DuckDB, its stream, its monitoring, and the explorer's page."""

import bisect
import os
import shutil
import statistics
from collections import Counter
from datetime import timedelta

import duckdb
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import costsweep as cs
from workloads import FIXED, PER_ROW, SCENARIO, main_case, predictions

QUERIES = "10⁷ rows on DuckDB: a query"
QUEUE = """
SELECT * EXCLUDE (priority, place), priority >= {least} AND place <= 100 AS flagged FROM (
    SELECT *, ROW_NUMBER() OVER (
        PARTITION BY CAST(time AS DATE), priority >= {least} ORDER BY {order}
    ) AS place FROM (SELECT *, {priority} AS priority FROM payments))"""
MOVE = """(x) => {
    const slider = document.querySelector("[data-name=max_alert_rate] input");
    const t = performance.now();
    slider.value = x;
    slider.dispatchEvent(new Event("input"));
    document.body.getBoundingClientRect();
    return performance.now() - t;
}"""


@pytest.fixture(scope="module")
def payments():
    y_true, y_score, amounts = main_case(10**7)
    times = np.datetime64("2025-01-01", "us") + np.arange(10**7) * np.timedelta64(3_153_600, "us")
    rows, database = (
        pd.DataFrame({"p": y_score, "amount": amounts, "time": times}),
        duckdb.connect(),
    )
    database.register("rows", rows)
    database.execute("CREATE TABLE payments AS FROM rows")
    return y_true[:200_000], rows[:200_000], database


@pytest.mark.parametrize("queue", [None, "ranked", "arrival"])
@pytest.mark.parametrize("rank", ["score", "saving"])
def test_query(ratio, report, payments, queue, rank):
    """The query by hand has the same table of risks, and no care for nulls or ties."""
    y_true, rows, database = payments
    rule = {"max_alerts": 100, "per": timedelta(days=1), "time": "time", "queue": queue}
    scenario = cs.Scenario(PER_ROW.costs, **rule if queue else {})
    policy, priority = cs.select(y_true, rows[["p"]], scenario, rank=rank, cost_data=rows), "p"
    if rank == "saving":
        x, y = (np.array(column[::-1]) for column in policy._risks[:2])
        lines = zip(x[:-1], x[1:], y[:-1], np.diff(y) / np.diff(x), strict=True)
        whens = (
            f"WHEN p < {b:.17e} THEN {y:.17e} + {s:.17e} * (p - {a:.17e})" for a, b, y, s in lines
        )
        priority = f"CASE {' '.join(whens)} ELSE 1 END * (amount + 1) - 1"
    least, order = (
        f"{policy.threshold:.17e}",
        "time" if queue == "arrival" else "priority DESC, time",
    )
    by_hand = f"SELECT *, {priority} >= {least} AS flagged FROM payments"
    if queue:
        by_hand = QUEUE.format(least=least, order=order, priority=priority)

    def run(query):
        database.execute(f"CREATE OR REPLACE TABLE decided AS {query}")
        return database.sql("SELECT count_if(flagged) FROM decided").fetchall()[0][0]

    query = policy.to_sql("payments")
    assert abs(run(query) - run(by_hand)) <= 1  # other sums may round across the threshold
    found = ratio(lambda: run(query), lambda: run(by_hand), 3)
    report(QUERIES, f"by {rank}, {queue or 'no'} queue", "times one by hand", found)


@pytest.mark.parametrize("costs", [FIXED, PER_ROW.costs], ids=["fixed", "per-row"])
@pytest.mark.parametrize("groups", [0, 1000])
def test_monitor(ratio, report, groups, costs):
    y_true, y_score, amounts = main_case(10**6)
    options = {"cost_data": {"amount": amounts}}
    scenario = cs.Scenario(costs, min_recall=0.3, max_alert_rate=0.1)
    policy = cs.select(y_true, y_score, scenario, **options)
    audited = policy.audit(y_score, 0.02, seed=0)
    labels = np.where(policy.predict(y_score) | audited, y_true, np.nan)
    options["by"] = np.random.default_rng(2).integers(groups, size=10**6) if groups else None
    sorts = ratio(
        lambda: policy.monitor(labels, y_score, audited=audited, **options),
        lambda: np.sort(y_score),
        15,
    )
    kind = "fixed costs" if costs is FIXED else "per-row costs"
    report("10⁶ rows: monitor, in sorts", f"{groups:,} groups", kind, sorts)


def test_explorer(ratio, report, tmp_path):
    y_true, first = predictions(10**7, 0.01)
    noise = np.random.default_rng(1).standard_normal((2, 10**7))
    scores = {"a": first, "b": noise[0] + 1.4 * y_true, "c": noise[1] + 1.6 * y_true}
    path, table = tmp_path / "page.html", "10⁷ rows, 1% positives, 3 models: explore"
    sorts = ratio(
        lambda: cs.explore(y_true, scores, SCENARIO, threads=1).save(path),
        lambda: np.sort(first),
        5,
    )
    report(table, "sorts for each model", "value", sorts / 3)
    report(table, "MB", "value", path.stat().st_size / 1e6)
    if not (chromium := os.environ.get("COSTSWEEP_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("the time of a move needs Chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(path.as_uri())
        page.wait_for_selector("#roc canvas")
        times = []
        for position in range(20, 100, 2):
            page.wait_for_timeout(100)
            times.append(page.evaluate(MOVE, position))
    report(table, "ms for a move, median", "value", statistics.median(times))
    report(table, "ms for a move, slowest", "value", max(times))


RULES = {
    "by score": ("score", {}),
    "by saving": ("saving", {}),
    "by saving, 100 a day": ("saving", {"max_alerts": 100, "per": timedelta(days=1)}),
    "by score, 100 a day in a named zone, with a snooze": (
        "score",
        {"max_alerts": 100, "per": timedelta(days=1), "zone": "Europe/Berlin"}
        | {"episode": "card", "snooze": timedelta(hours=6)},
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_decide(ratio, report, benchmark, rule):
    """The loop by hand looks up a risk, works out a saving and counts the day's alerts."""
    (y_true, y_score, amounts), (rank, stated) = main_case(10**5), RULES[rule]
    times = pd.date_range("2025-01-01", periods=10**5, freq="min", tz="Europe/Berlin")
    table = pd.DataFrame({"p": y_score, "amount": amounts, "card": np.arange(10**5) % 5000})
    table["time"] = times if "zone" in stated else times.tz_localize(None)
    queue = {"time": "time", "queue": "arrival"} if stated else {}
    scenario = cs.Scenario(PER_ROW.costs, **stated, **queue)
    policy = cs.select(y_true, table[["p"]], scenario, rank=rank, cost_data=table)
    rows = [x | {"time": x["time"].to_pydatetime()} for x in table.to_dict("records")]
    steps, risks = np.linspace(-4, 6, 100).tolist(), np.linspace(0, 1, 101).tolist()

    def by_hand():
        used = Counter()
        for row in rows:
            risk, day = risks[bisect.bisect(steps, row["p"])], row["time"].date()
            used[day] += risk * row["amount"] - (1 - risk) >= 50 and used[day] < 100

    def decide():
        live = policy.stream()
        return [live.decide(row["p"], row) for row in rows]

    assert decide() == policy.predict(table, cost_data=table).tolist()
    report("Stream.decide, from a dict", rule, "times a loop by hand", ratio(decide, by_hand, 7))
    report("Stream.decide, from a dict", rule, "µs a row", benchmark.stats.stats.median * 10)
