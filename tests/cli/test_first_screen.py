"""What a report opens with: a few figures, in its readers' own nouns and units."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from costsweep._app.report import figures, pictures

PAYMENTS = "--label y --tp-cost 2 --fp-cost 2 --fn-cost amount --max-alerts 9 --per 1d --time at"
STAYS = "--label y --fp-cost 1 --fn-cost 30 --episode stay --time at --snooze 6h"
SELECT = "select valid.csv --score p --output p.json --test test.csv --report r.html"


def rows_of(seed, size=2880):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"at": pd.date_range("2025-03-03", periods=size, freq="10min")})
    rows["stay"], rows["y"] = np.arange(size) // 12, rng.random(size) < 0.05
    rows["p"] = 1 / (1 + np.exp(2 - rng.normal(2.0 * rows.y)))
    return rows.assign(amount=rng.lognormal(3.5, 1, size).round(2) + 3)


@pytest.fixture
def test(run, monkeypatch):
    monkeypatch.setattr(pictures, "_draw", lambda _: None)
    rows_of(0).to_csv("valid.csv", index=False)
    rows_of(1).to_csv("test.csv", index=False)
    return rows_of(1)


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def first_table():
    """Each row's numbers, by its title, with a list for each column."""
    table = re.search('(?s)class="figures">(.*?)</table>', Path("r.html").read_text("utf-8"))[1]
    header, *rows = (
        list(map(plain, re.findall("<t[hd]>(.*?)</t[hd]>", x))) for x in table.split("</tr>")[:-1]
    )
    numbers = {
        title: [[float(x.replace(",", "")) for x in re.findall(r"\d[\d,.]*", y)] for y in cells]
        for title, *cells in rows
    }
    return header[1:], numbers


def test_the_figures_are_for_each_day_and_give_the_share_of_the_money(run, test):
    run(f"{SELECT} {PAYMENTS} --rank saving --case-name payment --positive-name fraud")
    policy, (header, table) = cs.Policy.from_json(Path("p.json").read_text()), first_table()
    flagged, at_stake = policy.predict(test, cost_data=test), test.amount[test.y]
    expected = {
        "Cost a day": (2 * flagged.sum() + at_stake[~flagged[test.y]].sum()) / 20,
        "Alerts a day": flagged.sum() / 20,
        "Alerts that are fraud": 100 * test.y[flagged].mean(),
        "Cases of fraud that are caught": 100 * flagged[test.y].mean(),
        "Money at stake that is stopped": 100 * at_stake[flagged[test.y]].sum() / at_stake.sum(),
    }
    assert (header, list(table)) == (["Forecast", "In the test"], list(expected))
    for title, (_, (seen, low, high)) in table.items():
        assert low < seen == pytest.approx(expected[title], rel=0.002)
        assert seen < high
    assert table["Cost a day"][0][0] == pytest.approx(
        144 * policy.forecast.cost.estimate, rel=0.001
    )

    run("test test.csv --label y --policy p.json --threshold p=0.5 --report r.html")
    header, beside = first_table()
    assert (header[0], "p=0.5" in header[2]) == ("Forecast", True)
    assert beside["Alerts a day"][1][0] == table["Alerts a day"][1][0]


def test_the_interval_for_the_share_of_the_money_covers():
    def stopped(rows, **options):
        scenario = cs.Scenario(cs.Costs(fp=2, fn="amount"))
        return figures.money_stopped(rows.y, rows.p, 0.5, scenario, cost_data=rows, **options)

    truth = stopped(rows_of(0, 500_000))[0]
    ends = [stopped(rows_of(seed), resamples=200, seed=0)[1:] for seed in range(1, 101)]
    assert sum(low <= truth <= high for low, high in ends) >= 92


def test_a_wards_report_says_each_thing_once_in_its_own_words(run, test):
    run(f"{SELECT} {STAYS} --case-name visit --positive-name sepsis")
    page = Path("r.html").read_text("utf-8").partition("<body>")[2]
    text, first = plain(page), page.partition("</section>")[0]
    assert text.count("A visit is the rows of one 'stay'") == 1
    assert not re.findall(r"(?i)\breal\b|episode|weighted accuracy|Brier", text)
    assert (first.count("<p"), "Median lead time" in first) == (3, True)
    assert "The measures" in page.partition("<details>")[2]
    assert "episode" in run(f"{SELECT} {STAYS}").out


def test_the_nouns_stay_text_and_leave_other_names_alone(run, test):
    test.rename(columns={"p": "real cases"}).to_csv("test.csv")
    line = "evaluate test.csv --label y --report r.html --score"
    run(line, "real cases", "--case-name", "<b>{0}ICU entry", "--positive-name", "\\1")
    page = Path("r.html").read_text("utf-8")
    assert "<b>" not in page
    assert all(x in plain(page) for x in ("Other <b>{0}ICU entries", "Cases of \\1", "real cases"))
