import json
import re
from pathlib import Path

import pytest

from costsweep._app import main
from costsweep._app.files import on_dask as command
from partitioned import (
    frame,
    numbers,
)


class TestTheCommand:
    FLAGS = "--label Y --score s --pos-label fraud --fp-cost 3 --fn-cost amount --json"

    @pytest.fixture
    def run(self, tmp_path, monkeypatch, capsys):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(command, "_ROWS_A_PART", 2500)
        Path("data").mkdir()

        def on(flags):
            return main(f"evaluate data {self.FLAGS} {flags}".split()), *capsys.readouterr()

        return on

    @pytest.mark.parametrize("where", ["local", "a cluster"])
    def test_a_folder(self, run, request, where):
        rows = frame(10_000).sort_values("y", ignore_index=True)
        rows.loc[[5, 7777], "s"] = None
        rows[:4000].to_parquet("data/0.parquet", row_group_size=1000)
        rows[:0].to_parquet("data/1.parquet")
        rows[4000:].to_parquet("data/2.parquet")
        address = (
            where if where == "local" else request.getfixturevalue("cluster").scheduler_address
        )
        status, out, err = run(f"--scheduler {address} --drop-missing --report r.html")
        assert (status, "dropped 2 of 10,000" in err) == (0, True)
        found, expected = json.loads(out), json.loads(run("--drop-missing")[1])
        assert found["hull"] == expected["hull"]
        assert numbers(found["best"]) == pytest.approx(numbers(expected["best"]), rel=1e-12)
        assert Path("r.html").read_text("utf-8").count("<img") == 1
        Path("data/0.parquet").unlink()
        status, _, err = run(f"--scheduler {address}")
        assert status == 2
        assert re.fullmatch(r".*2.parquet, row 3778, column 's': no value.*\n", err)

    @pytest.mark.parametrize("costs", ["--fp-cost 3 --fn-cost amount", "--fn-to-fp 6 9"])
    def test_select_writes_the_same_policy(self, run, capsys, costs):
        rows = frame(10_000)
        rows.assign(old=rows.s.sample(frac=1, random_state=0).values).to_parquet(
            "data/0.parquet", row_group_size=1000
        )
        words = f"select data --label y --score old s --pos-label fraud {costs} --max-alerts 500"
        assert main(f"{words} --output here.json".split()) == 0
        capsys.readouterr()
        assert main(f"{words} --output there.json --scheduler local".split()) == 0
        here, there = (json.loads(Path(x).read_text()) for x in ("here.json", "there.json"))
        assert there == here | {"forecast": None}
        threshold = here["threshold"]
        assert re.search(rf"Model +s\nThreshold +{threshold}\n", capsys.readouterr().out)

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            ("--test data", "Drop --test"),
            ("--report r.html", "Drop --report"),
            ("--rank saving", "--rank saving needs the rows in memory"),
            ("--limit-confidence 0.9", "--limit-confidence needs the rows in memory"),
            ("--per id", "not by period"),
        ],
    )
    def test_what_select_cannot_do(self, run, capsys, flags, message):
        frame(100).to_parquet("data/0.parquet")
        words = f"select data {self.FLAGS} --max-alerts 5 --output p.json --scheduler local {flags}"
        assert main(words.split()) == 2
        assert message in capsys.readouterr().err
        assert not Path("p.json").exists()

    def test_labels_that_differ_between_files(self, run):
        for name in ("fine", "fraud", "unsure"):
            frame(10).assign(y=name).to_parquet(f"data/{name}.parquet")
        assert "unsure.parquet: 'unsure' is a third label" in run("--scheduler local")[2]

    def test_only_parquet(self, run):
        Path("data/0.parquet").write_text("y,s\n")
        assert "reads only Parquet" in run("--scheduler local")[2]
