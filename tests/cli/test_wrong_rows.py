"""Rows that are mispaired, repeated or no fair sample are refused, and their sound twins run."""

import re
import shlex
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costsweep as cs

SIZE = 600
RANDOM = np.random.default_rng(3)
RISK = 1 / (1 + np.exp(-RANDOM.normal(0, 2.5, SIZE)))
ROWS = pd.DataFrame({"id": 1000 + RANDOM.permutation(SIZE), "p": RISK})
ROWS["y"] = (RANDOM.random(SIZE) < RISK) * 1
OTHER = np.clip(RISK + RANDOM.normal(0, 0.1, SIZE), 0, 1)
SHUFFLE, CHANCE = RANDOM.permutation(SIZE), RANDOM.random(SIZE)
FLAGS = "--label y --score p --json"
JOIN = f"evaluate a --join b {FLAGS}"
COMPARE = f"compare a b {FLAGS} --resamples 0"
DROP = f"evaluate a {FLAGS} --drop-missing"


def write(**frames):
    for name, frame in frames.items():
        frame.to_csv(name, index=False)


def auc(rows=ROWS):
    return cs.evaluate(rows.y, rows.p).auc


def advised(error):
    """Return the flags that an error advises."""
    return shlex.split(re.search(r"with ((--join \S+ )?--on '[^']*')", error)[1])


class TestPairingByPosition:
    @pytest.mark.parametrize("name", ["id", "customer", ""])
    @pytest.mark.parametrize("order", [SHUFFLE, [1, 0, *range(2, SIZE)]], ids=["all", "two"])
    def test_another_order(self, run, name, order):
        rows = ROWS.rename(columns={"id": name})
        write(a=rows[[name, "p"]].iloc[order], b=rows[[name, "y"]])
        assert run(JOIN, *advised(run(JOIN).error)).json["auc"] == auc()

    @pytest.mark.parametrize(
        ("name", "ours", "theirs"),
        [
            ("PassengerId", ROWS.id, ROWS.id + SIZE),
            ("stay_id", ROWS.id // 20, ROWS.id // 20 + 99),
            ("image", "val" + ROWS.id.astype(str), "test" + ROWS.id.astype(str)),
            ("amount", CHANCE, CHANCE[SHUFFLE]),
            ("site", (CHANCE**2 * 5) // 1, (CHANCE[SHUFFLE] ** 2 * 5) // 1),
        ],
    )
    def test_other_rows(self, run, name, ours, theirs):
        write(a=ROWS[["p"]].assign(**{name: ours}), b=ROWS[["y"]].assign(**{name: theirs}))
        assert f"differ in the column {name!r}" in run(JOIN).error

    @pytest.mark.parametrize(
        ("name", "ours", "theirs"),
        [
            ("target", OTHER, 0.5),
            ("target", OTHER, CHANCE),
            ("run_id", "a1", "b2"),
            ("pred", ROWS.p > 0.5, ROWS.p[SHUFFLE].to_numpy() > 0.5),
            ("rank", ROWS.p.rank(), np.arange(SIZE) + 1),
            ("split", ROWS.id % 5, SHUFFLE % 5),
            ("", np.arange(SIZE), ROWS.id),
            ("", np.arange(SIZE), np.arange(SIZE) + 1),
            ("id", ROWS.id, "img/00" + ROWS.id.astype(str) + ".jpg"),
            ("millis", (CHANCE * 900) // 1, (OTHER * 900) // 1),
            (
                "at",
                pd.date_range("2024-01-01", periods=SIZE, freq="s"),
                pd.date_range("2024-02-01", periods=SIZE, freq="s", tz="UTC"),
            ),
        ],
    )
    def test_a_column_that_is_no_id(self, run, name, ours, theirs):
        write(a=ROWS[["p"]].assign(**{name: ours}), b=ROWS[["y"]].assign(**{name: theirs}))
        found = run(JOIN)
        assert (found.json["auc"], found.err) == (auc(), "")

    def test_an_id_that_agrees_outweighs_one_of_each_file_s_own(self, run):
        write(a=ROWS.assign(call_id=SHUFFLE), b=ROWS.assign(call_id=SHUFFLE + SIZE, p=OTHER))
        assert run(COMPARE).status == 0

    def test_an_id_that_is_in_use_among_many_columns(self, run):
        rows = ROWS.assign(**{f"x{i}": i for i in range(9)}).iloc[:, ::-1]
        write(a=rows.drop(columns="y")[::-1], b=rows.drop(columns="p"))
        line = f"compare a --join b {FLAGS} --clusters id"
        assert "differ in the column 'id'" in run(line).error

    def test_models_whose_labels_happen_to_match(self, run):
        second = ROWS.assign(p=OTHER)
        write(a=ROWS.sort_values(["y", "id"]), b=second.sort_values(["y", "id"]))
        line = COMPARE.replace("resamples 0", "resamples 40")
        expected = run(line).json
        write(b=second.sort_values(["y", "p"]))
        assert run(line, *advised(run(line).error)).json == expected

    def test_models_that_share_an_id_which_the_labels_lack(self, run):
        write(a=ROWS[["id", "p"]], b=ROWS[["id", "p"]][::-1], c=ROWS[["y"]])
        assert "cannot both pair" in run(f"{COMPARE} --join c").error

    def test_part_2_comes_before_part_10(self, run):
        Path("a").mkdir()
        write(b=ROWS[["y"]], **{f"a/part.{i}.csv": ROWS[["p"]][i * 50 :][:50] for i in range(12)})
        assert run(JOIN).json["auc"] == auc()


class TestDropping:
    @pytest.mark.parametrize("more", ["", "--scheduler local"])
    @pytest.mark.parametrize(
        ("column", "rows", "bias"),
        [
            ("p", CHANCE < 0.4, None),
            ("y", CHANCE < 0.4, None),
            ("p", (CHANCE < 0.03) & (ROWS.y == 1), None),
            ("p", (CHANCE < 0.12) & (ROWS.y == 1), "of the positive rows but 0% of the negative"),
            ("y", ROWS.p < 0.5, "scores are lower"),
            ("y", ROWS.p.rank() > SIZE - 24, "scores are higher"),
            ("y", ROWS.p.rank() > SIZE - 2, None),
            ("y", ROWS.y == 0, "at most one class"),
        ],
    )
    def test_gaps(self, run, monkeypatch, more, column, rows, bias):
        monkeypatch.setattr("costsweep._app.files.on_dask._ROWS_A_PART", 200)
        holed = ROWS.assign(**{column: ROWS[column].mask(rows)}).sort_values("y")
        holed.to_parquet("a", row_group_size=200)
        found = run(f"{DROP} {more}")
        if bias:
            assert bias in found.error
        else:
            assert found.json["auc"] == pytest.approx(auc(ROWS[~rows]), abs=1e-12)
            assert ("Every figure" in found.err) == (rows.mean() > 0.05)

    def test_one_class_s_cost(self, run):
        line = f"{DROP} --fp-cost 1 --fn-cost loss"
        write(a=ROWS.assign(loss=np.where(CHANCE < 0.1, np.nan, 5)))
        assert "Fill in their costs" in run(line).error
        write(a=ROWS.assign(loss=np.where(CHANCE < 0.02, np.nan, 5)))
        assert run(line).status == 0

    @pytest.mark.parametrize(("count", "status"), [(400, 2), (10, 0)])
    def test_a_table_of_frequencies(self, run, count, status):
        Path("a").write_text(f"y,p,n\n1,2,900\n1,1,100\n0,2,50\n0,1,950\n1,,{count}\n")
        assert run(f"{DROP} --sample-weight n").status == status

    @pytest.mark.parametrize(("text", "status"), [("inf", 2), ("<0.001", 2), ("timeout", 0)])
    def test_unreadable_values(self, run, text, status):
        write(a=ROWS.assign(p=ROWS.p.astype(str).mask(CHANCE < 0.1, text)))
        assert run(DROP).status == status

    @pytest.mark.parametrize("events", [False, True])
    def test_labels_with_no_prediction(self, run, events):
        line = f"{JOIN} --on id --drop-missing" + " --unmatched negative" * events
        skipped = (ROWS.y == 1) & (ROWS.p < 0.5)
        write(a=ROWS[~skipped][["id", "p"]], b=ROWS[ROWS.y >= events][["id", "y"]])
        assert "such as the lowest" in run(line).error
        write(a=ROWS.assign(p=ROWS.p.mask(skipped, 0))[["id", "p"]])
        assert run(line).err == ""

    @pytest.mark.parametrize("events", [False, True])
    def test_labels_of_a_later_month_with_more_positives(self, run, events):
        later = ROWS.assign(id=ROWS.id + SIZE, y=(CHANCE < 0.9) * 1)
        labels = pd.concat([ROWS, later])[["id", "y"]]
        write(a=ROWS[["id", "p"]], b=labels[labels.y >= events])
        line = f"{JOIN} --on id --drop-missing" + " --unmatched negative" * events
        assert run(line).json["auc"] == auc()

    def test_predictions_with_no_label(self, run):
        line = f"{JOIN} --on id --drop-missing"
        write(a=ROWS[["id", "p"]], b=ROWS[ROWS.p > 0.5][["id", "y"]])
        assert "costsweep monitor" in run(line).error
        write(b=ROWS[CHANCE > 0.5][["id", "y"]])
        assert run(line).json["auc"] == auc(ROWS[CHANCE > 0.5])


class TestScoresFromAHalf:
    SURE = ROWS.assign(p=np.maximum(ROWS.p, 1 - ROWS.p), verdict=ROWS.p > 0.5)
    MOSTLY_POSITIVE = SURE[(ROWS.y == 1) | (CHANCE < 0.4)]

    @pytest.mark.parametrize("more", ["", "--scheduler local"])
    @pytest.mark.parametrize(
        ("rows", "message"),
        [
            (SURE.drop(columns="verdict"), "no likelier"),
            (SURE[(ROWS.y == 0) | (CHANCE < 0.2)].drop(columns="verdict"), "no likelier"),
            (MOSTLY_POSITIVE, "column 'verdict'"),
            (SURE[:16].rename(columns={"verdict": "pred"}), "column 'pred'"),
        ],
    )
    def test_the_predicted_class_s(self, run, more, rows, message):
        rows.to_parquet("a")
        assert message in run(f"evaluate a {FLAGS} {more}").error

    def test_the_class_beside_the_scores_of_a_join(self, run):
        rows = self.MOSTLY_POSITIVE
        write(a=rows.drop(columns="y")[::-1], b=rows[["id", "y"]])
        assert "column 'verdict'" in run(f"{JOIN} --on id").error

    @pytest.mark.parametrize(
        "rows",
        [
            ROWS[ROWS.p > 0.5].assign(pred=1, sex=ROWS.id % 2),
            ROWS.assign(pred=OTHER > 0.8, label=ROWS.y)[ROWS.p > 0.5],
            ROWS.assign(p=0.5 + ROWS.p / 2, pred=ROWS.p > 0.5),
            ROWS.assign(p=0.5 + OTHER / 2, y=(CHANCE < 0.75) * 1),
            ROWS.assign(p=0.9 + CHANCE / 10),
        ],
    )
    def test_sound_scores(self, run, rows):
        write(a=rows)
        assert run(f"evaluate a {FLAGS}").json["auc"] == auc(rows)


class TestRepeats:
    POOL = f"evaluate a b {FLAGS}"

    @pytest.mark.parametrize("line", ["d/a.csv ./d/a.csv", "d d/a.csv", "d d --scheduler local"])
    def test_a_file(self, run, line):
        Path("d").mkdir()
        ROWS[:4].to_parquet("d/a.csv")
        assert "given twice" in run(f"evaluate {line} {FLAGS}").error

    @pytest.mark.parametrize("second", [ROWS[:400], ROWS[:400][::-1], ROWS[300:], ROWS])
    def test_rows(self, run, second):
        write(a=ROWS[:400])
        second.to_parquet("b")
        assert "rows in common" in run(self.POOL).error

    @pytest.mark.parametrize("more", ["", "--scheduler local"])
    def test_models(self, run, more):
        ROWS.to_parquet("a")
        ROWS.assign(p=CHANCE).to_parquet("b")
        assert "costsweep compare" in run(f"{self.POOL} {more}").error

    def test_models_on_sorted_labels(self, run):
        write(a=ROWS.sort_values(["y", "id"]), b=ROWS.assign(p=OTHER).sort_values(["y", "id"]))
        assert "costsweep compare" in run(self.POOL).error

    @pytest.mark.parametrize("order", [["y", "id"], ["y", "p"], ["p", "y"]])
    def test_stratified_folds(self, run, order):
        rows = ROWS.round(1).groupby("y").head(250)
        fold = rows.groupby("y").cumcount() % 2
        write(a=rows[fold == 0].sort_values(order), b=rows[fold == 1].sort_values(order))
        assert run(self.POOL).json["auc"] == auc(rows)


class TestEarlier:
    APPLY = "apply p.json c --score p --output out.csv --json"

    @pytest.fixture(autouse=True)
    def policy(self, run):
        Path("p.json").write_text(cs.Policy.at(0.5, cs.Scenario(max_alerts=5, per="day")).to_json())

    @pytest.mark.parametrize("columns", [["id", "p", "day"], ["p", "day"]])
    def test_an_alert_counts_once(self, run, columns):
        rows = ROWS.assign(day="Mon")[columns]
        log = rows.assign(flagged=rows.index % 4 == 0)
        write(a=log[:4], b=log[4:8], both=log[:8], c=rows[8:])
        shutil.copy("a", "copy")
        assert run(f"{self.APPLY} --earlier a --earlier b").json["flagged"] == 3
        assert "given twice" in run(f"{self.APPLY} --earlier a --earlier ./a").error
        for other in ("copy", "both"):
            assert "count twice" in run(f"{self.APPLY} --earlier a --earlier {other}").error
        write(c=rows)
        assert "also in c" in run(f"{self.APPLY} --earlier a").error

    def test_different_alerts_that_look_alike(self, run):
        Path("a").write_text("p,day,flagged\n1,Mon,true\n")
        Path("b").write_text("p,day,flagged\n1,Mon,true\n")
        Path("c").write_text("p,day\n" + "1,Mon\n" * 9)
        assert run(f"{self.APPLY} --earlier a --earlier b").json["flagged"] == 3

    def test_an_empty_log(self, run):
        write(c=ROWS.assign(day="Mon"))
        Path("a.csv").touch()
        Path("a.jsonl").touch()
        assert "given again" in run(f"{self.APPLY} --earlier a.csv").error
        assert run(f"{self.APPLY} --earlier a.jsonl").json["flagged"] == 5

    @pytest.mark.parametrize("more", ["", "--earlier a"])
    @pytest.mark.parametrize("per", [timedelta(days=1), None])
    def test_a_file_with_only_a_header(self, run, per, more):
        rule = {"max_alerts": 1, "per": per, "queue": "arrival"} if per else {}
        scenario = cs.Scenario(time="at", episode="id", snooze=timedelta(hours=1), **rule)
        Path("p.json").write_text(cs.Policy.at(0.5, scenario).to_json())
        Path("a").write_text("id,at,p,flagged\n1,2024-03-01 09:00,0.9,true\n")
        Path("c").write_text("id,at,p\n")
        assert run(f"{self.APPLY} {more}").json == {"rows": 0, "flagged": 0, "dropped": 0}
        assert Path("out.csv").read_text() == "id,at,p,flagged\n"


def test_an_empty_file_beside_others(run):
    write(a=ROWS)
    Path("feb.csv").touch()
    Path("part-0001.csv").touch()
    assert "feb.csv is empty" in run(f"evaluate a feb.csv {FLAGS}").error
    assert run(f"evaluate a part-0001.csv {FLAGS}").json["auc"] == auc()


def test_a_folder_of_mixed_formats(run):
    Path("d").mkdir()
    ROWS[:300].to_parquet("d/jan.parquet")
    write(**{"d/jan.csv": ROWS[:300], "d/notes.csv": ROWS[["id"]]})
    assert run(f"evaluate d {FLAGS}").json["auc"] == auc(ROWS[:300])
    write(**{"d/feb.csv": ROWS[300:]})
    assert "would be left out" in run(f"evaluate d {FLAGS}").error
    assert run(f"evaluate d/jan.parquet d/feb.csv {FLAGS}").json["auc"] == auc()


def test_apply_loses_no_array(run):
    Path("p.json").write_text(cs.Policy.at(0.5).to_json())
    np.savez("a.npz", p=[0.1, 0.9], id=np.array(["a", "b"], object))
    found = run("apply p.json a.npz --score p --output o.csv")
    assert (found.status, "would lack the array 'id'" in found.err) == (2, True)


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("evaluate {0}/holed --drop-missing", "were dropped for a missing"),
        ("evaluate {0}/half --join {0}/all --on id --drop-missing", "having no prediction"),
        ("evaluate {0}/all --join {0}/half --on id --drop-missing", "having no partner"),
        ("monitor {0}/half --join {0}/all --on id --policy p.json", "were not given"),
        ("compare {0}/all {0}/high --resamples 0", "of high is from 0.5 to 1"),
        ("evaluate {0}/even {0}/odd", "the same labels"),
    ],
)
def test_no_warning_holds_a_folder(run, tmp_path, line, warning):
    (folder := tmp_path / "secret").mkdir()
    regular = ROWS.assign(y=np.arange(SIZE) % 2)
    frames = {
        "all": ROWS,
        "half": ROWS[CHANCE < 0.5],
        "holed": ROWS.assign(p=ROWS.p.mask(CHANCE < 0.5)),
        "high": ROWS.assign(p=0.5 + ROWS.p / 2),
        "even": regular[:300],
        "odd": regular[300:],
    }
    write(**{f"secret/{name}": x for name, x in frames.items()})
    Path("p.json").write_text(cs.Policy.at(0.5).to_json())
    words = [x.format(folder) for x in line.split()]
    found = run("", *words, *FLAGS.split(), "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert (warning in page, "secret" in page) == (True, False)
    assert not re.search("warning: .*secret", found.err)
