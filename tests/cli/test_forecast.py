"""The command leads with the library's forecast, on the terminal and on its pages."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs

COSTS = cs.Costs(fp=1, fn=9)
FLAGS = "--label y --score a b c --fp-cost 1 --fn-cost 9"
COMMANDS = {
    "select": f"select valid.csv {FLAGS} --output p.json",
    "compare": f"compare valid.csv {FLAGS} --resamples 0",
}


def write(name, seed, skill=1.5):
    rng = np.random.default_rng(seed)
    y = rng.random(3000) < 0.1
    rows = pd.DataFrame({model: rng.normal(skill * y).round(3) for model in "abc"})
    rows = rows.assign(y=y.astype(int), patient=np.arange(3000) // 3)
    rows.to_csv(name, index=False)
    return rows


def first_cost(text):
    """The first cost that a text gives, and whether it is called a forecast."""
    found = re.search(r"(forecast to )?costs? (\d[\d,]*) (per|in all)", " ".join(text.split()))
    return float(found[2].replace(",", "")), bool(found[1])


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("flags", ["", "--seed 3", "--clusters patient"])
def test_the_forecast_is_the_librarys(run, command, flags):
    rows = write("valid.csv", 0)
    options = {"seed": 3 * ("seed" in flags), "clusters": rows.patient if "pat" in flags else None}
    expected = cs.select(rows.y, rows[list("abc")], COSTS, **options).forecast
    found = run(f"{COMMANDS[command]} {flags} --json").json
    assert found.get("policy", found)["forecast"] == expected.to_dict()
    assert (expected == cs.select(rows.y, rows[list("abc")], COSTS).forecast) == (not flags)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_forecast_comes_before_any_other_cost(run, command):
    rows = write("valid.csv", 0)
    cost = 1e4 * cs.select(rows.y, rows[list("abc")], COSTS).forecast.cost.estimate
    printed = run(f"{COMMANDS[command]} --report r.html").out
    page = re.sub("<[^>]*>", " ", Path("r.html").read_text("utf-8").partition("<body>")[2])
    assert first_cost(printed) == (pytest.approx(cost, abs=0.5), True)
    first = re.search(
        r"Forecast +Where it was chosen\s+Cost in all +([\d,.]+)", html.unescape(page)
    )
    assert float(first[1].replace(",", "")) == pytest.approx(cost * len(rows) / 1e4, abs=0.5)


@pytest.mark.parametrize(
    ("skill", "verdict"), [(1.5, "agrees"), (0.9, "is above"), (3, "is below")]
)
def test_a_test_is_set_against_the_stored_forecast(run, skill, verdict):
    write("valid.csv", 0)
    write("later.csv", 2, skill)
    for line in (
        f"{COMMANDS['select']} --test later.csv",
        "test later.csv --label y --policy p.json",
    ):
        assert f"The cost {verdict}" in " ".join(run(line).out.split())
