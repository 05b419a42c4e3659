"""The explorer in a real browser, against best_point and select."""

import math
import re
import shlex
import sys
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from costsweep._app import main
from costsweep._core.errors import muted
from costsweep._core.spec.scenario import replace
from costsweep._toolkit import explorer
from streams import COSTS, PER_ROW, RULES, simulated, ward

VISIT = """async (address) => {
    const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
    location.hash = address;
    await changed;
    return { ...document.querySelector("[role=status]").dataset };
}"""


def models(size=400, seed=0, costs=COSTS, rule=None):
    rng = np.random.default_rng(seed + 1)
    if rule == "ward":  # whose alerts can fall as the threshold does
        stream = ward(seed, 6, 300, costs, snooze=math.inf, max_alerts=2)
    else:
        stream = simulated(rule or "arrival", size, costs, seed)
    scores = {"rounded": stream.y_score, "smooth": rng.normal(1.5 * stream.y_true)}
    scores["narrow"] = rng.normal(2 * stream.y_true, 1 + stream.y_true).round().astype(np.float32)
    scenario = stream.scenario if rule else cs.Scenario(costs)
    return stream.y_true, scores, scenario, stream.columns


def answer(page):
    return page.evaluate("({ ...document.querySelector('[role=status]').dataset })")


def words(page):
    return " ".join(page.get_by_role("status").inner_text().split())


def assert_answer(found, y_true, scores, scenario, **options):
    with muted():
        try:
            model = cs.select(y_true, scores, scenario, **options).model
        except cs.InfeasibleError:
            assert set(found.values()) == {""}
            return None
        best = cs.best_point(y_true, scores[model], scenario, **options)
    assert (found["model"], float(found["threshold"])) == (model, best.threshold)
    assert (float(found["tp"]), float(found["fp"])) == pytest.approx((best.tp, best.fp), rel=1e-14)
    return best


def random_state(rng, names, table):
    """Limits are often just what some threshold reaches, and costs often tie."""
    point = table.at(rng.choice(table.thresholds[1 : len(table) // 2 + 2]))
    reached = {"min_precision": point.precision, "max_alert_rate": point.alert_rate}
    reached |= {"min_recall": point.recall, "max_fpr": point.fpr}
    state = {x: np.nan_to_num(rng.choice([y, round(rng.random(), 2)])) for x, y in reached.items()}
    state = {name: float(min(x, 1)) for name, x in state.items() if rng.random() < 0.4}
    if "fn_to_fp" in names:
        state["fn_to_fp"] = float(rng.choice([0, 0.5, 1, 2, 3, 5, 9, 40, rng.lognormal(1)]))
    if "prevalence" in names and rng.random() < 0.4:
        state["prevalence"] = [0.01, 0.3, (0.05, 0.2), (0.4, 0.9)][rng.integers(4)]
    return state


CASES = {name: {"rule": name} for name in (*RULES, "ward")} | {
    "plain": {},
    "weights": {},
    "per-row costs": {"costs": PER_ROW},
    "per-row costs and weights": {"costs": cs.Costs(tp=9, fp="trouble", fn="amount", tn=0.5)},
    "per-row costs and a snooze": {"costs": PER_ROW, "rule": "snooze"},
    "per-row costs in arrival": {"costs": PER_ROW, "rule": "arrival"},
    "all four costs": {"costs": cs.Costs(tp=2, fp=3, fn=12, tn=1)},
}


@pytest.mark.parametrize("case", CASES)
def test_random_states_give_best_points_answer(visit, case):
    (y_true, scores, scenario, columns), rng = models(**CASES[case]), np.random.default_rng(0)
    weights = rng.choice([0, 0.1, 1, 3], len(y_true)) if "weights" in case else None
    options = {"sample_weight": weights, "cost_data": columns}
    page = visit(cs.explore(y_true, scores, scenario, min_cases=1, **options))
    assert_answer(answer(page), y_true, scores, scenario, **options)
    names = [x.get_attribute("name") for x in page.locator("input[name]").all()]
    assert ("fn_to_fp" in names, "prevalence" in names) == (
        "per-row" not in case,
        "rule" not in CASES[case],
    )
    table, outcomes = cs.sweep(y_true, scores["rounded"], scenario, **options), set()
    for turn in range(40):
        state, costs = random_state(rng, names, table), scenario.costs
        address = {x: ":".join(map(str, np.atleast_1d(y))) for x, y in state.items()}
        found = page.evaluate(VISIT, urlencode(address) + "&" * turn + "&")
        if (ratio := state.pop("fn_to_fp", None)) is not None:
            fn = costs.tp + ratio * (costs.fp - costs.tn)
            costs = cs.Costs(tp=costs.tp, fp=costs.fp, fn=fn, tn=costs.tn)
        stated = replace(scenario, costs=costs, **state)
        best = assert_answer(found, y_true, scores, stated, **options)
        outcomes.add(best and best.threshold)
    assert len(outcomes) > 3


def test_the_controls_move_by_keyboard_and_the_address_follows(visit):
    y_true, scores, _, _ = models()
    scenario = cs.Scenario(cs.CostRange(fn_to_fp=(6, 9)), max_alerts=40)
    page = visit(cs.explore(y_true, scores, scenario))
    start = answer(page)
    assert [page.input_value(f"#{x}") for x in ("fn_to_fp", "max_alert_rate")] == ["7.5", "10%"]
    assert_answer(start, y_true, scores, replace(scenario, costs=cs.Costs(fp=1, fn=7.5)))
    for key in ["Tab", *["ArrowLeft"] * 15, "Tab", "Tab", "Tab", *"55%", "Tab"]:
        page.keyboard.press(key)
    ratio = float(page.input_value("#fn_to_fp"))
    assert ratio < 3
    moved = replace(scenario, costs=cs.Costs(fp=1, fn=ratio), min_precision=0.55)
    assert_answer(answer(page), y_true, scores, moved)
    assert (
        page.evaluate("location.hash")
        == f"#fn_to_fp={ratio:g}&min_precision=0.55&max_alert_rate=0.1"
    )
    page.fill("#max_alert_rate", "")
    page.keyboard.press("Tab")
    assert_answer(found := answer(page), y_true, scores, replace(moved, max_alerts=None))
    page.reload()
    assert answer(page) == found
    page.get_by_role("button").press("Enter")
    assert answer(page) == start


@pytest.mark.parametrize("text", ["30", "-1", "abc", "0,3", "1%:2%"])
def test_what_cannot_be_read_is_said_and_changes_nothing(visit, text):
    page = visit(cs.explore(*models()[:3]), f"#min_recall={text}&colour=red")
    assert f"cannot use \u201cmin_recall={text}\u201d, \u201ccolour=red\u201d" in words(page)
    before = answer(page)
    page.fill("#min_precision", text)
    assert "Type a share, such as 5%" in page.inner_text("#min_precision_fault")
    assert answer(page) == before


def test_the_sentences_hold_the_figures(visit):
    y_true, scores, _, _ = models(4000)
    scenario = cs.Scenario(cs.Costs(fp=100, fn=900), max_alert_rate=0.1, max_fpr=0.9)
    page = visit(cs.explore(y_true, scores, scenario))
    found, free = (cs.compare(y_true, scores, x, resamples=0) for x in (scenario, scenario.costs))
    (best, second, _), text = found.best, words(page)
    assert f"score from \u201c{found.model[0]}\u201d is {best.threshold:g} or more" in text
    assert f"flags {best.tp + best.fp}, of which {best.tp} are real. It misses {best.fn} " in text
    assert f"costs {best.total_cost:,.0f} in all, against {900 * y_true.sum():,} for" in text
    assert f"runner-up, \u201c{found.model[1]}\u201d, would cost {second.total_cost:,.0f}" in text
    assert "held back by the limit of at most 10% of cases flagged. Without it" in text
    assert f"would be {best.total_cost - free.best[0].total_cost:,.0f} less" in text
    page.fill("#min_recall", "90%")
    assert words(page) == (
        "No model has a threshold that meets these limits. The conflict is among the limits of at "
        "most 10% of cases flagged and at least 90% of real cases found."
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--fn-to-fp 3 9 --prevalence 0.1:0.2 --max-alerts 90 --sample-weight staff",
        "--fp-cost 1 --fn-cost amount --tp-cost=-1 --rank saving --max-alerts staff --per day",
        "--fp-cost 2 --fn-cost 9 --time at --episode card --snooze 90m",
        "--fp-cost 1 --fn-cost 9 --time at --episode card --snooze inf --per 1d --max-alerts 9 "
        "--queue arrival",
    ],
)
def test_the_call_and_the_command_freeze_the_view(visit, flags, tmp_path, monkeypatch):
    y_true, scores, _, columns = models()
    rows = (
        pd.DataFrame(scores | columns)
        .astype({"narrow": float})
        .assign(y=np.where(y_true, "ill", "well"))
    )
    rows["at"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(rows.time, "h")
    monkeypatch.chdir(tmp_path)
    rows.rename(columns={"rounded": "it's $x"}).to_csv("my rows.csv", index=False)
    line = """explore "my rows.csv" --label y --pos-label ill --score "it's $x" smooth narrow"""
    assert (
        main([*shlex.split(f"{line} {flags} --output page.html --title Hello --min-cases 1")]) == 0
    )
    page = visit(Path("page.html").read_text("utf-8"), "#min_precision=0.45")
    assert page.title() == "Hello"
    assert main(shlex.split(page.inner_text("#command"))[1:]) == 0
    names = {"cs": cs, "timedelta": timedelta, "y_true": y_true, "cost_data": rows}
    names |= {"scores": {"it's $x": rows.rounded, **rows[["smooth", "narrow"]]}}
    called = eval(page.inner_text("#call"), names | {"sample_weight": rows.staff})
    found = answer(page)
    assert math.isfinite(float(found["threshold"]))
    for policy in (called, cs.Policy.from_json(Path("policy.json").read_text())):
        assert (policy.model, policy.threshold) == (found["model"], float(found["threshold"]))
        assert policy.scenario == called.scenario


def test_names_stay_text(visit):
    y_true, scores, _, _ = models()
    names = ["</script><script>alert(1)</script>", "<!--<script> $$x^2$$", "<img src=x> {{ 7 }}"]
    page = visit(
        cs.explore(y_true, dict(zip(names, scores.values(), strict=True)), COSTS, title=names[0])
    )
    assert [x.strip() for x in page.locator("tbody th").all_inner_texts()] == names
    assert answer(page)["model"] in names
    assert page.inner_text("h1") == names[0]


def test_it_draws_on_a_phones_width(visit):
    page = visit(cs.explore(*models()[:3]), "#max_alert_rate=0.2&min_precision=0.3")
    page.set_viewport_size({"width": 340, "height": 700})
    page.wait_for_timeout(300)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    part = "(name) => Bokeh.documents.map((x) => x.get_model_by_name(name)).find(Boolean).data"
    region, best = (page.evaluate(part, x) for x in ("region", "cost best"))
    found = cs.evaluate(
        models()[0], models()[1]["smooth"], cs.Scenario(max_alert_rate=0.2, min_precision=0.3)
    )
    corners = sorted(zip(region["x"], region["y"], strict=True))
    assert np.ravel(corners) == pytest.approx(np.ravel(sorted(found.feasible_region.tolist())))
    assert best["x"] == [float(answer(page)["threshold"])]


def test_it_shows_in_a_notebook(visit):
    y_true, scores, scenario, _ = models()
    frame = visit(cs.explore(y_true, scores, scenario)._repr_html_(), framed=True).frames[1]
    frame.fill("#min_recall", "0.99")
    frame.press("#min_recall", "Enter")
    assert_answer(answer(frame), y_true, scores, replace(scenario, min_recall=0.99))
    frame.wait_for_selector("#roc canvas")


def test_the_page_holds_few_points_and_no_other_column():
    y_true, scores, scenario, columns = models(50_000, rule="once")
    columns["card"] = np.char.add("patient-", columns["card"].astype(str))
    page = cs.explore(y_true, scores, scenario, cost_data=columns)._page
    assert "patient-" not in page
    assert "holds scores of real cases" in page
    rare = np.arange(200_000) % 100 == 0
    few, many = (len(cs.explore(rare[:n], np.arange(n) / 7, COSTS)._page) for n in (2, 200_000))
    assert many - few < 24 * 2500


def test_refusals(monkeypatch):
    y_true, scores, scenario, columns = models(rule="ranked")
    with pytest.raises(ValueError, match="only one class"):
        cs.explore([1, 1], [0.1, 0.2], COSTS)
    with pytest.raises(ValueError, match="Give one prevalence"):
        cs.explore(y_true, scores, replace(scenario, prevalence=(0.1, 0.2)), cost_data=columns)
    monkeypatch.setattr(explorer, "_MOST_POINTS", 100)
    with pytest.raises(ValueError, match="more than 100 thresholds"):
        cs.explore(y_true, scores, COSTS)
    monkeypatch.setitem(sys.modules, "bokeh", None)
    with pytest.raises(ImportError, match="'explore' extra"):
        cs.explore(y_true, scores, COSTS)


def test_only_the_first_view_has_the_forecast(visit):
    y_true, scores, _, _ = models(2000)
    costs = cs.Costs(fp=1, fn=9)
    total = cs.select(y_true, scores, costs).forecast.cost.estimate * len(y_true)
    page = visit(cs.explore(y_true, scores, costs))
    first = re.search(r"(forecast to )?costs? (\d[\d,.]*) in all", words(page))
    assert first[1]
    assert float(first[2].replace(",", "")) == pytest.approx(total, abs=0.5)
    page.evaluate(VISIT, "fn_to_fp=3")
    assert "forecast to cost" not in words(page)


def test_half_and_double_the_budget_and_the_snooze_are_exact(visit):
    stream = ward(0, beds=60, max_alerts=9)
    at = np.datetime64("2025-01-01T00") + stream.columns["time"]
    hour, columns = timedelta(hours=1), stream.columns | {"time": at}
    scenario = replace(stream.scenario, per=24 * hour, snooze=6 * hour)
    scores, options = {"model": stream.y_score}, {"cost_data": columns}
    page, answers = visit(cs.explore(stream.y_true, scores, scenario, **options)), set()
    for key, changed in {
        "half_budget": {"max_alerts": 4},
        "double_budget": {"max_alerts": 18},
        "half_snooze": {"snooze": 3 * hour},
        "double_snooze": {"snooze": 12 * hour},
        "stated": {},
    }.items():
        page.select_option("#rule", key)
        stated = replace(scenario, **changed)
        best = assert_answer(answer(page), stream.y_true, scores, stated, **options)
        outcome = cs.Policy.at(best.threshold, stated).evaluate(*stream[:2], **options)
        lead = np.quantile(outcome.lead_times / np.timedelta64(1, "h"), 0.5, method="inverted_cdf")
        assert f"There are {(best.tp + best.fp) / 5:.3g} alerts a day" in words(page)
        assert f"The median lead time is {lead:g} hour" in words(page)
        assert f"max_alerts={stated.max_alerts:g}," in page.inner_text("#call")
        assert ("is forecast to cost" in words(page)) == (key == "stated")
        assert (f"rule={key}" in page.url) == (key != "stated")
        answers.add((best.threshold, best.tp, best.fp))
    assert len(answers) > 3
