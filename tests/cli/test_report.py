"""What the page and the terminal say must follow from the rows."""

import base64
import html
import json
import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs
from costsweep._app.report import pictures, sample
from costsweep._app.wording import InWords
from costsweep._core.measures.metrics import METRICS
from costsweep._core.messages import Message

SELECT = "select valid.csv --label y --output p.json --report r.html"
RAW_NAME = re.compile(r"\b[a-z]+_[a-z_]+\b")


class Page:
    def __init__(self):
        self.source = Path("r.html").read_text("utf-8")
        self.headline = html.unescape(re.search('class="headline">(.*?)</p>', self.source)[1])
        self.text = plain(self.source.partition("<body>")[2])
        addresses = re.findall('src="data:[^,]*,([^"]*)"', self.source)
        self.pictures = [plain(base64.b64decode(x).decode()) for x in addresses]

    def section(self, heading):
        return self.source.partition(f"<h2>{heading}</h2>")[2].partition("<h2>")[0]

    def table(self, heading):
        """The first table's rows, by their names."""
        body = re.search("<tbody>(.*?)</tbody>", self.section(heading))[1]
        rows = (re.findall("<t[hd][^>]*>(.*?)</t", row) for row in body.split("</tr>")[:-1])
        return {html.unescape(name): cells for name, *cells in rows}

    def counts(self, heading):
        table = self.table(heading)
        return [int(x.replace(",", "")) for row in list(table.values())[:2] for x in row[:2]]

    @property
    def threshold(self):
        return re.search(r"is (\S+) or more", self.text)[1]


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def write(name, size, seed, *, signal=1.5, shift=0.0):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.25
    new, old = rng.standard_normal((2, size)) + np.outer([signal, signal / 3], y) + shift
    site = rng.choice(["north", "east", "west"], size)
    frame = pd.DataFrame({"y": y, "new": new, "old": old, "site": site})
    frame.to_csv(name)
    return frame


def count(y, flagged):
    """tp, fn, fp and tn."""
    return [int((a & b).sum()) for a in (y, ~y) for b in (flagged, ~flagged)]


def stored():
    return cs.Policy.from_json(Path("p.json").read_text())


@pytest.fixture
def marks(monkeypatch):
    """Skips the slow drawing, and lists the thresholds that it would have marked."""
    marked = []
    monkeypatch.setattr(pictures, "_draw", lambda x: marked.append(x.keywords.get("recommended")))
    return marked


@pytest.fixture
def valid(run):
    return write("valid.csv", 400, seed=0)


def test_the_headline_and_the_counts_follow_from_the_rows(run, marks):
    seen = set()
    for seed in range(24):
        rng = np.random.default_rng(seed)
        valid = write("valid.csv", rng.integers(150, 400), seed)
        drift = {"signal": rng.choice([1.5, 1.5, -1]), "shift": rng.choice([-0.3, 0, 0.8])}
        test = write("test.csv", rng.integers(100, 1500), 100 + seed, **drift)
        miss, cap, floor = rng.integers(2, 6), rng.choice([20, 40, 90]), rng.choice([1, 45])
        marks.clear()
        line = (
            f"{SELECT} --score old new --fp-cost 1 --fn-cost {miss} --max-alert-rate {cap}/100 "
            f"--min-precision {floor}/100" + " --limit-confidence 0.8" * (seed % 2)
        )
        run(line.replace("--report r.html", ""))  # since a policy that fails is not written
        found = run(f"{line} --test test.csv --resamples 0")
        page, policy = Page(), stored()
        assert marks == [policy.threshold] * 3
        for frame, heading, name in (
            (valid, "The counts where it was chosen", "valid.csv"),
            (test, "The counts in the test", "test.csv"),
        ):
            flagged = frame[policy.model] >= policy.threshold
            assert page.counts(heading) == count(frame.y, flagged)
            assert f"From {name} ({len(frame):,} rows)" in page.section(heading)
            if policy.threshold < math.inf:
                assert ((frame[policy.model] >= float(page.threshold)) == flagged).all()
        if policy.threshold < math.inf:
            assert len(page.threshold) < 9
            assert re.search(f"^Threshold +{page.threshold}$", found.out, re.MULTILINE)

        tp, fn, fp, _ = count(test.y, flagged)
        faults = {
            f"at most {cap}% of cases flagged": Fraction(tp + fp, len(test)) * 100 > cap,
            f"at least {floor}% of alerts real": 100 * tp < floor * (tp + fp),
            "more than flagging nobody": fp + miss * fn > miss * (tp + fn),
        }
        seen.add(tuple(faults.values()))
        verdict = " ".join(found.out.partition("\n\n")[0].split())
        assert {fault: fault in verdict for fault in faults} == faults
        failed = verdict.count("could be chance") < sum(faults.values())
        assert not failed or {fault: fault in page.headline for fault in faults} == faults
        assert page.headline.startswith("The policy failed" if failed else "Flag")
        assert ("Recommendation" in page.text) != failed
        grade = "failed" if failed else "too close to call" if any(faults.values()) else "passed"
        assert (grade in verdict, found.status) == (True, failed)
        assert set(page.table("The models")) == {"old", "new"}
        assert not RAW_NAME.findall(page.text)
    assert (False, False, False) in seen
    assert all(map(any, zip(*seen, strict=True)))


@pytest.mark.parametrize(
    ("limit", "faults"),
    [
        ("", "It cost more than flagging nobody and flagging everybody."),
        ("--min-recall 0.1", "It cost more than flagging everybody."),
        ("--max-alert-rate 0.9", "It cost more than flagging nobody."),
    ],
)
def test_only_a_permitted_alternative_can_fail_a_policy(run, marks, limit, faults):
    Path("valid.csv").write_text("y,p\n1,1\n0,0\n")
    Path("test.csv").write_text("y,p\n" + "1,1\n1,0\n1,0\n0,1\n0,1\n0,0\n" * 50)
    found = run(f"{SELECT} --score p --test test.csv --resamples 0 --fn-to-fp 1 1 {limit} --json")
    assert Page().headline == f"The policy failed its test on test.csv (300 rows). {faults}"
    assert Page().headline in found.err
    assert json.loads(found.out)["held_out"]["point"]["fp"] == 100


def test_a_cap_on_the_number_of_alerts_carries_over_as_a_share(run, marks):
    Path("valid.csv").write_text("y,p\n1,1\n0,0\n0,0\n0,0\n")
    Path("test.csv").write_text("y,p\n" + "1,1\n0,0\n" * 50)
    run(f"{SELECT} --score p --test test.csv --resamples 0 --fn-to-fp 2 2 --max-alerts 1")
    assert "at most 25% of cases flagged, with 50%" in Page().headline


def test_an_untested_policy_is_not_said_to_pass(run, valid, marks):
    run(f"{SELECT} --score new")
    assert "has not been tested" in Page().text
    assert "passed" not in Page().text
    assert "test nothing" in run(f"{SELECT} --score new --test valid.csv --resamples 0").error


def test_the_pictures_show_the_threshold_that_was_stored(run, valid):
    scenario = cs.Scenario(cs.Costs(fp=1, fn=9), max_alert_rate=0.2)
    flags = "--fp-cost 1 --fn-cost 9 --max-alert-rate 0.2 --limit-confidence 0.95"
    run(f"{SELECT} --score new {flags}")
    page = Page()
    assert stored().threshold > cs.best_point(valid.y, valid.new, scenario).threshold
    assert ((valid.new >= float(page.threshold)) == stored().predict(valid.new)).all()
    assert [f"threshold: {page.threshold} " in x for x in page.pictures[:3]] == [True] * 3
    assert "95% confidence" in page.section("Assumptions")


def test_the_threshold_is_one_number_that_suits_both_files(run):
    Path("valid.csv").write_text("y,p,q\n1,0.87654,0\n0,0.1,1\n")
    Path("test.csv").write_text("y,p\n" + "1,0.872\n0,0.9\n0,0.1\n" * 50)
    run(f"{SELECT} --score p q --fn-to-fp 2 3 --test test.csv --resamples 0")
    page = Page()
    assert page.threshold == "0.876"
    assert "<td>0.876</td>" in page.section("The models")
    assert ["threshold: 0.876 (failed its test)" in x for x in page.pictures[:3]] == [True] * 3


def test_each_group_has_its_size_threshold_and_recall(run, valid, marks):
    flags = "--fp-cost 1 --fn-cost 4 --by site --resamples 0 --report r.html"
    run(f"compare valid.csv --label y --score old new {flags}")
    page, costs = Page(), cs.Costs(fp=1, fn=4)
    shared = cs.best_point(valid.y, valid.new, costs).threshold
    assert page.counts("The counts") == count(valid.y, valid.new >= shared)
    assert len(page.table("The groups")) == 3
    for site, rows in valid.groupby("site"):
        size, real, share, recall, own, own_recall = page.table("The groups")[site]
        flagged, best = rows.new >= shared, cs.best_point(rows.y, rows.new, costs)
        assert (int(size), int(real)) == (len(rows), rows.y.sum())
        assert (share, recall) == (f"{flagged.mean():.1%}", f"{flagged[rows.y].mean():.1%}")
        assert ((rows.new >= float(own)) == (rows.new >= best.threshold)).all()
        assert own_recall == f"{best.recall:.1%}"


def test_a_group_with_no_weight_or_one_class(run, marks):
    Path("f.csv").write_text("y,p,g,w\n1,3,a,2\n0,1,a,1\n0,2,b,1\n1,4,c,0\n")
    flags = "--by g --sample-weight w --prevalence 0.1 --resamples 0 --report r.html --min-cases 1"
    assert run(f"compare f.csv --label y --score p {flags}").status == 0
    assert [row[:4] for row in Page().table("The groups").values()] == [
        ["2", "2", "66.7%", "100.0%"],
        ["1", "0", "0.0%", "-"],
        ["1", "0", "-", "-"],
    ]


COMMANDS = ["evaluate", "compare --resamples 0", "select --output p.json"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("flags", "ratio"), [("", "4"), ("--prevalence 0.1", "9")])
def test_unstated_costs_and_reweighting_are_said(run, marks, command, flags, ratio):
    Path("f.csv").write_text("y,p\n1,0.81234\n0,0.9\n0,0.3\n0,0.2\n0,0.1\n")
    line = f"{command} f.csv --label y --score p --report r.html {flags}"
    found = run(line)
    for text in (" ".join(found.out.split()), plain(Page().section("Recommendation"))):
        assert len(re.findall(f"a miss costs {ratio} (false alarms|times)", text)) == 1
        assert ("reweight" in text) == bool(flags)
    assert Page().threshold == "0.8"
    assert list(Page().table(re.search("The counts[^<]*", Page().source)[0]).values()) == [
        ["1", "0", "1"],
        ["1", "3", "4"],
        ["2", "3", "5"],
    ]
    assert "No costs" not in run(f"{line} --fn-to-fp 2 3").out + Page().text


def test_as_observed_judges_the_test_rows_as_they_are(run, valid, marks):
    test = write("test.csv", 400, seed=1, shift=-0.2)
    flags = "--fn-to-fp 40 40 --prevalence 0.02 --max-alert-rate 0.05 --test test.csv --resamples 0"
    assert run(f"{SELECT} --score new {flags}").out.startswith("The policy passed")
    assert "test.csv (400 rows), reweighted so that 2%" in Page().text
    found = json.loads(run(f"{SELECT} --score new {flags} --as-observed --json").out)
    assert found["held_out"] == stored().evaluate(test.y, test, as_observed=True).to_dict()
    assert f"with {100 * stored().predict(test).mean():.4g}%" in Page().headline
    assert "test.csv (400 rows), reweighted" not in Page().text
    assert "valid.csv (400 rows), reweighted" in Page().text


def test_each_file_has_its_own_name_and_dropped_rows(run, marks):
    for folder, gaps in (("a", 1), ("b", 2)):
        Path(folder).mkdir()
        Path(folder, "f.csv").write_text(f"y,p\n1,{gaps}\n0,0\n" + "0,\n" * gaps)
    flags = "--drop-missing --resamples 0 --output p.json --report r.html"
    run(f"select a/f.csv --label y --score p --test b/f.csv {flags}")
    chosen, tested = re.findall("<li>(.* on .*)</li>", Page().source)[-2:]
    assert re.fullmatch(r"The threshold was chosen on a/f.csv \(2 rows\).*: 1\.", chosen)
    assert re.fullmatch(r"It was tested on b/f.csv \(2 rows\).*: 2\.", tested)


def test_warnings_reach_the_page_in_words(run, marks):
    Path("valid.csv").write_text("y,p\n" + "1,1\n0,0\n" * 5)
    found = run(f"{SELECT} --score p --fn-to-fp 2 3 --max-alert-rate 0.1")
    assert "flags nobody" in found.err
    assert "flags nobody" in Page().section("Warnings")
    assert not RAW_NAME.findall(Page().text)
    run("evaluate valid.csv --label y --score p --report r.html")
    assert "Warnings" not in Page().text


def test_one_class_is_no_ground_for_a_recommendation(run, marks):
    Path("f.csv").write_text("y,p\n1,0.2\n1,0.7\n")
    run("evaluate f.csv --label y --score p --report r.html")
    assert Page().headline.startswith("No threshold can be recommended")


def test_files_of_models_are_not_counted_as_pooled(run, marks):
    Path("a.csv").write_text("y,p\n1,0.7\n0,0.2\n")
    Path("b.csv").write_text("y,p\n1,0\n0,1\n")
    run("compare a.csv b.csv --label y --score p --resamples 0 --report r.html")
    assert "a.csv and b.csv (the same 2 rows in each)" in Page().text
    assert "look like decisions" in Page().section("Warnings")
    assert not RAW_NAME.findall(Page().text)
    run("evaluate a.csv b.csv --label y --score p --report r.html")
    assert "a.csv and b.csv (4 rows)" in Page().text


def test_a_name_in_a_warning_stays_as_it_is():
    warning = UserWarning(Message("`auc` of {name} isn't within `max_fpr`.", name="auc"))
    assert InWords().of(warning) == "AUC of auc isn't within the limit on false alarms."


def test_no_limits_are_varied_for_a_metric_that_ignores_them():
    assert {x for x in METRICS if not METRICS[x].depends_on_limits} == set(sample.IGNORE_LIMITS)


@pytest.mark.parametrize("metric", METRICS)
def test_no_metric_has_a_raw_name(run, valid, marks, metric):
    flags = "--fp-cost 1 --fn-cost 3 --max-fpr 0.3 --by site --resamples 40 --report r.html"
    assert run(f"compare valid.csv --label y --score old new --metric {metric} {flags}").status == 0
    assert not RAW_NAME.findall(Page().text)


def test_no_picture_has_a_raw_name(run, valid):
    run("compare valid.csv --label y --score old new --fn-to-fp 2 4 --resamples 9 --report r.html")
    # Words that were drawn as outlines could not be read here.
    assert [bool(re.search("miss|hreshold|VOROS", x)) for x in Page().pictures] == [True] * 4
    assert not RAW_NAME.findall(" ".join(Page().pictures))


def test_dask_prints_the_same_threshold_and_counts(run, valid, marks):
    pytest.importorskip("dask.array")
    valid.to_parquet("f.parquet")
    line = "evaluate f.parquet --label y --score new --fn-to-fp 2 4 --report r.html"
    run(line)
    expected = Page()
    Path("r.html").unlink()
    assert run(f"{line} --scheduler local").status == 0
    assert Page().headline == expected.headline
    assert Page().section("The counts") == expected.section("The counts")
