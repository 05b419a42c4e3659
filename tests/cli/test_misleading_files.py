"""Files that could be read, but only to give a wrong answer."""

import gzip
import lzma
import pickle
import tarfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.io

import costsweep as cs
from cli.files import saved, zipped
from costsweep._app import stored

EVALUATE = "evaluate f --label y --score s --json"
ROWS = pd.DataFrame({"y": [0, 1, 0, 1], "s": [0.1, 0.4, 0.5, 0.8]})


@pytest.mark.parametrize(
    ("rows", "message"),
    [("0,0.1\n1,1_0\n", "'1_0' is not a usable value"), ("0,1\n1,2\n0_1,3\n", "a third label")],
)
def test_an_underscore_is_not_part_of_a_number(run, rows, message):
    Path("f").write_text(f"y,s\n{rows}")
    assert message in run(EVALUATE).error


@pytest.mark.parametrize("kind", [pa.decimal128(30, 25), pa.decimal256(60, 25)], ids=str)
@pytest.mark.parametrize(
    "save", [pq.write_table, pyarrow.feather.write_feather, pyarrow.csv.write_csv]
)
def test_decimals_are_refused_only_if_they_would_merge(run, kind, save):
    def write(last):
        scores = pa.array([Decimal("0.1"), Decimal(last), Decimal(last)], kind)
        save(pa.table({"y": [0, 1, 1], "s": scores}), "f")

    write("0.1000000000000000000001")
    assert "float64 cannot tell 0.1000" in run(EVALUATE).error
    write("0.2000000000000000000001")
    assert run(EVALUATE).json["auc"] == 1


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/1.commit", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log(run, log, kind):
    Path("f", log).parent.mkdir(parents=True)
    Path("f", log).write_text("{}")
    ROWS.to_parquet("f/part.parquet")
    assert f"{kind} table" in run(EVALUATE).error


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (saved(ROWS.to_stata), "Stata"),
        (saved(ROWS.to_stata, version=118), "Stata"),
        (pickle.dumps(ROWS), "pickle"),
        (saved(np.save, arr=ROWS.values), "NumPy"),
        (saved(scipy.io.savemat, mdict={"y": [0, 1]}), "MATLAB"),
        (b"$FL2@(#) SPSS DATA FILE", "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14", "SAS"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (lzma.compress(b"RDX3\nX\n"), "R data"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"SQLite format 3\0", "SQLite"),
        (gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "tar"),
        (zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_other_formats_are_named(run, content, name):
    Path("f").write_bytes(content)
    assert name in run(EVALUATE).error


def test_the_label_as_its_own_score(run):
    ROWS.to_csv("f")
    assert "both the label and a score" in run("evaluate f --label y --score Y").error


@pytest.mark.parametrize("more", ["", "--scheduler local"])
def test_scores_that_may_be_the_predicted_class_s(run, more):
    ROWS.to_parquet("f")
    assert run(f"{EVALUATE} {more}").err == ""
    ROWS.assign(s=np.maximum(ROWS.s, 1 - ROWS.s)).to_parquet("f")
    assert "probability of the predicted class" in run(f"{EVALUATE} {more}").err


def test_one_float_written_with_19_digits_is_a_tie(run):
    np.savetxt("f", [[0, 0.1], [1, 0.1]], header="y s")
    assert run(EVALUATE).json["auc"] == 0.5


def test_a_wide_decimal_on_a_scheduler(run, monkeypatch):
    monkeypatch.setattr("costsweep._app.files.on_dask._ROWS_A_PART", 3)
    scores = pa.array([Decimal(str(x)) for x in ROWS.s], pa.decimal256(60, 40))
    pq.write_table(pa.table({"y": ROWS.y, "s": scores}), "f")
    assert run(f"{EVALUATE} --scheduler local").json == cs.evaluate(ROWS.y, ROWS.s).to_dict()


def test_groups_as_people_type_them(run):
    names = ["Zürich", "Zürich", " zürich", "Zu\u0308rich", "NA", "NA", "", " "]
    Path("f").write_text(
        "y,s,g\n" + "".join(f"{i % 2},{i},{x}\n" for i, x in enumerate(names)), "utf-8"
    )
    groups = run("compare f --label y --score s --by g --resamples 0 --json").json["groups"]
    assert sorted(groups) == ["(blank)", "NA", "Zürich"]


def test_a_stray_space_does_not_give_a_period_a_second_budget(run):
    Path("p.json").write_text(cs.Policy.at(0, cs.Scenario(max_alerts=1, per="day")).to_json())
    Path("f").write_text("s,day\n1,Mon\n2,Mon \n")
    assert run("apply p.json f --score s --output o.csv --json").json["flagged"] == 1


def test_a_policy_beyond_the_limit_is_not_called_damaged(run, monkeypatch):
    Path("p.json").write_text(cs.Policy.at(0.5).to_json() + " " * (1 << 24))
    ROWS.to_csv("f")
    line = "apply p.json f --score s --output o.csv --json"
    assert run(line).json["flagged"] == 2
    monkeypatch.setattr(stored, "LARGEST_POLICY", 1 << 20)
    assert "limit of 1 MiB" in run(line).error
