"""Files as people save them give the clean file's answer, or an error that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import sys
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import costsweep as cs
from cli.files import saved, xlsx, zipped
from costsweep._app.files import staging

LABELS = [1, 0, 1, 0, 0, 1, 0]
SCORES = [0.9, 0.75, 0.30000000000000004, 0.3, 0.125, 0.011, 1e-30]
AMOUNTS = [1234567.0, 20.0, 1500.0, 3.0, 999.0, 2.0, 4.0]
ROWS = list(zip(LABELS, SCORES, map(int, AMOUNTS), strict=True))
EXPECTED = cs.evaluate(LABELS, SCORES, cs.Costs(fp=40, fn=AMOUNTS)).to_dict()
FLAGS = "--label sick --score risk --fp-cost 40 --fn-cost amount --json"


def table(row="{y},{s},{a}", header="sick,risk,amount", **spell):
    def line(i, y, s, a):
        cells = {"i": i + 1, "y": y, "s": s, "a": a}
        return row.format(**{name: spell.get(name, str)(cell) for name, cell in cells.items()})

    return "\n".join([header, *(line(i, *cells) for i, cells in enumerate(ROWS))]) + "\n"


def comma(number):
    return str(number).replace(".", ",")


def grouped(separator):
    return lambda amount: f"{amount:,}".replace(",", separator)


def semicolons(**spell):
    return table("{y};{s};{a}", "sick;risk;amount", **spell)


def labelled(negative, positive):
    return table(y=lambda y: positive if y else negative)


def json_lines(**spell):
    return table('{{"sick": {y}, "risk": {s}, "amount": {a}}}', "", **spell)


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table({"sick": LABELS, "risk": SCORES, "amount": AMOUNTS, **columns}), file)
    return file.getvalue()


CLEAN, HEADER = table(), ["sick", "risk", "amount"]
# openpyxl writes only 16 digits of a number, so the longest score goes as text.
CELLS = [HEADER, *([y, s if len(repr(s)) < 10 else repr(s), a] for y, s, a in ROWS)]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
ARFF = (
    "% made up\n@RELATION r\n@attribute sick{0,1}\n@attribute 'risk' numeric\n"
    '@ATTRIBUTE amount real\n@attribute "a note" string\n@data'
)
ACCENTED = table("{y},{s},{a},café €", "sick,risk,amount,lieu é")
FORMS = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned spaces": table("{y:>5} {s:>22} {a:>9} ", " sick  risk  amount"),
    "numpy's header": table("{y} {s} {a}", "# sick risk amount"),
    "decimal commas": semicolons(s=comma),
    "semicolons with points": semicolons(),
    "quoted decimal commas": table('{y},"{s}",{a}', s=comma),
    "thousands commas": table('{y},{s},"{a}"', a=grouped(",")),
    "thousands points": semicolons(s=comma, a=grouped(".")),
    "thousands spaces": semicolons(s=comma, a=grouped("\u202f")),
    "thousands apostrophes": table(a=grouped("'")),
    "currency": table('{y},{s},"${a}.00"', a=grouped(",")),
    "per cent": table(s=lambda s: f"{Decimal(repr(s)) * 100:f}%"),
    "per cent with commas": semicolons(s=lambda s: comma(f"{Decimal(repr(s)) * 100:f} %")),
    "utf-8 mark": ACCENTED.encode("utf-8-sig"),
    "utf-16": ACCENTED.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + ACCENTED).encode("utf-16-be"),
    "windows-1252": ACCENTED.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "titles": 'Ward 7: sick, "risk and amount\n\nExported,2025-01-01,\n' + CLEAN,
    "titles with crlf": ("sep=,\n\n\nreport\n" + CLEAN).replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n0", "\n\n,,\n  \n0") + "\n\n",
    "unnamed index": table("{i},{y},{s},{a}", ",sick,risk,amount"),
    "r's short header": table('"{i}" {y} {s} {a}', '"sick" "risk" "amount"'),
    "r's short header with commas": table("{i},{y},{s},{a}"),
    "separator after each row": table("{y},{s},{a},"),
    "separator after the header": table(header="sick,risk,amount,"),
    "case and spaces": table("{y} , {s} , {a}", " SICK , Risk,amount\u00a0"),
    "line ends in quotes": table('{y},{s},{a},"a\nb"', 'sick,risk,amount,"two\nlines"'),
    "sql in a name": table("{y},{s},{a},x", 'sick,risk,amount,"\'); DROP TABLE cells; --"'),
    "true and false": labelled("FALSE", "True"),
    "yes and no": labelled("no ", " YES").replace("no ", "No", 1),
    "1.0 and 0.0": labelled("0.0", "1.0"),
    "signs": labelled("-1", "+1"),
    "t and f": labelled("f", "t"),
    "json lines": json_lines(y=lambda y: json.dumps(bool(y))),
    "json text": json_lines(s=lambda s: json.dumps(comma(s))),
    "json array": "[" + ",\n".join(json_lines().split("\n")[1:-1]) + "]",
    "parquet": parquet(),
    "parquet of other types": parquet(
        sick=np.array(LABELS, bool),
        risk=list(map(repr, SCORES)),
        amount=list(map(Decimal, AMOUNTS)),
    ),
    "parquet with like names": parquet(
        sick=pa.array(["yes" if y else "no" for y in LABELS]).dictionary_encode(),
        **{"risk": [{"risk": 0, "x": [1]}] * 7, "Risk ": SCORES[::-1], "RISK": SCORES},
    ),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped({"a/scores.csv": CLEAN, "__MACOSX/a/._scores.csv": "x", ".DS_Store": "x"}),
    "zip of gzipped parquet": zipped({"a": gzip.compress(parquet())}),
    "utf-32": ACCENTED.encode("utf-32"),
    "utf-8 that is mostly symbols": table("{y},{s},{a},░▒▓¤¦Ã©", "sick,risk,amount,x").encode(),
    "feather": saved(FRAME.to_feather),
    "npz": saved(np.savez_compressed, **FRAME),
    "npz of columns and big-endian": saved(
        np.savez, sick=np.array(LABELS, "S1"), risk=np.c_[SCORES], amount=np.array(AMOUNTS, ">f8")
    ),
    "brackets": table(s=lambda s: f"[{s}]"),
    "parquet of lists of one": parquet(risk=[[s] for s in SCORES]),
    "arff": ARFF + table("{y}, {s}, {a}, 'it\\'s, 5%'\n% a comment", ""),
    "arff with double quotes": ARFF + table('"{y}",{s},{a},"it\'s, 5%"', ""),
    "json by column": json.dumps(FRAME.to_dict()),
    "json by column, indented": json.dumps(FRAME.to_dict(), indent=2),
    "json of lists": json.dumps(FRAME.to_dict("list")),
    "json by index": json.dumps(FRAME.to_dict("index")),
    "json split": json.dumps(FRAME.to_dict("split")),
    "json with a schema": json.dumps({"schema": {}, "data": FRAME.to_dict("records")}),
    "xlsx": xlsx(notes=[["About the risk"]], data=[["A title"], [], *CELLS[:3], [], *CELLS[3:]]),
    "xlsx of text": xlsx(data=[HEADER, *([y, comma(s), grouped(".")(a)] for y, s, a in ROWS)]),
}


@pytest.fixture
def evaluate(run):
    def on(content, flags=FLAGS, *more):
        Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
        return run(f"evaluate f {flags}", *more)

    return on


@pytest.mark.parametrize("form", FORMS)
def test_the_same_answer(evaluate, form):
    flags = FLAGS.replace("risk", "RISK") if "like names" in form else FLAGS
    found = evaluate(FORMS[form], flags)
    assert found.json == EXPECTED
    assert "is not UTF-8, and was read as" in found.err if form == "windows-1252" else not found.err


@pytest.mark.parametrize("form", ["clean", "gzip", "utf-16", "parquet", "xlsx", "json lines"])
def test_standard_input(run, monkeypatch, form):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert run(f"evaluate - {FLAGS}").json == EXPECTED


@pytest.mark.parametrize("name", ["asah.csv", "asah_r_write_csv2.csv", "asah_r_write_table.txt"])
def test_files_that_r_wrote(run, real_data, name):
    data, path = real_data("asah"), Path(os.environ["COSTSWEEP_REFERENCE_DATA"], name)
    found = run("evaluate --label outcome --pos-label poor --score ndka --json", path).json
    assert found == cs.evaluate(data["outcome"], data["ndka"], pos_label="Poor").to_dict()
    assert found["auc"] == pytest.approx(0.611957994579946, abs=1e-15)


def test_many_files_of_any_kind_and_name(run):
    lines = CLEAN.splitlines(keepends=True)
    name = "a[1]'.csv" if os.name == "nt" else "a[1]*'.csv"
    Path(name).write_text("".join(lines[:2]))
    Path("a1'.csv").write_text(CLEAN)
    Path("b.txt").write_text("amount;sick;risk\n20;no;0,75\n")
    Path("c/part=1").mkdir(parents=True)
    Path("c/_SUCCESS").touch()
    rest = pa.table(dict(zip(HEADER, (LABELS, SCORES, AMOUNTS), strict=True)))
    pq.write_table(rest[2:4], "c/0.parquet")
    pq.write_table(rest[:0], "c/1.parquet")
    pq.write_table(rest[4:], "c/part=1/0.parquet")
    assert run(f"evaluate {name} b.txt c {FLAGS}").json == EXPECTED


@pytest.mark.parametrize(
    ("separator", "last", "score"),
    [(",", "1,0.4", 0.4), (";", "1;0,4", 0.4), ("\t", "Yes\t40%", 0.4), (",", "1,1e-320", 1e-320)],
)
def test_a_column_that_changes_after_60000_rows(evaluate, separator, last, score):
    content = "y,s\n".replace(",", separator) + f"0{separator}0\n" * 60_000 + last
    found = evaluate(content, "--label y --score s --fp-cost 1 --fn-cost 1 --json").json
    assert (found["best"]["threshold"], found["auc"], found["negatives"]) == (score, 1, 60_000)


@pytest.mark.parametrize("kind", [pa.int64(), pa.float32()], ids=str)
@pytest.mark.parametrize(
    ("last", "message"),
    [(2, "third label"), (-1, "third label"), (257, "third label"), (None, "no value")],
)
def test_a_parquet_label_that_goes_wrong_only_late(evaluate, kind, last, message):
    file = io.BytesIO()
    pq.write_table(
        pa.table({"y": pa.array([0, 1] * 5000 + [last], kind), "s": range(10_001)}), file
    )
    assert re.search(f"row 10001, column 'y': .*{message}", evaluate(file.getvalue(), SHORT).error)


def test_windows_1252_that_shows_only_late(evaluate):
    content = ("y,s\n" + "bon,0\n" * 60_000 + "décès,1\n").encode("cp1252")
    assert evaluate(content, "--label y --score s --json --pos-label DÉCÈS").json["positives"] == 1


def test_every_digit_is_parsed_and_printed(evaluate):
    scores = np.random.default_rng(0).integers(1, 0x7FE << 52, 2000).view(np.float64)
    scores = np.sort(scores[scores < 1e15])
    for score in scores[::100].tolist():
        text = f"y,s\n1,{score!r}\n0,{np.nextafter(score, 0).item()!r}\n"
        shown = evaluate(text, "--label y --score s --fp-cost 1 --fn-cost 1").out
        assert float(re.search(r"Best threshold +(\S+)", shown)[1]) == score


SHORT = "--label y --score s"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "f is empty"),
        ("y,s\n", "no rows"),
        ("y,score\n1,0.5\n", "f has no column 's'. Its columns are 'y', 'score'"),
        ("a title\na;b c\n1;0,5\n", "Its columns are 'a', 'b c'"),
        ("y,s,s\n1,2,3\n", "2 columns named 's'"),
        ("title\n\ny,s\n1,0.5\n\n0,\n", "f, line 6, column 's': no value.*at most one class"),
        ('y,s,t\n1,1,"a\nb"\n0,NA,c\n', "line 4, column 's': 'NA'"),
        ("y,s\n1,inf\n", "line 2, column 's': 'inf'"),
        ("y,s\n1,1e999\n", "line 2, column 's'"),
        ("y,s\n1,1\nNaN,2\n", "line 3, column 'y': 'NaN'"),
        ("y,s,t\n1,1,a\n,,b\n", "line 3, column 'y': no value"),
        ("y,s\n1,0x10\n", "'0x10' is not"),
        ("y,s\n1,1 2\n", "'1 2' is not"),
        ("y,s\n1,\x1b[2J\n" + "0,0.5\n" * 400, r"'\\x1b\[2J' is not"),
        ("y,s\n1,9007199254740993\n", "line 2.*more digits than float64"),
        ("y,s\n1,1\n0,2\n1,3\n0,4\n2,5\n", "line 6, column 'y': '2' is a third label"),
        ("y,s\n1,1\n2,2\n", "holds '1' and '2'.*--pos-label"),
        ("y,s\nN,1\nF,2\n", "holds 'F' and 'N'.*--pos-label"),
        ("y,s\n" + "".join(f"0.{i},1\n" for i in range(2000)), "2,000 different.*--label"),
        ("y,s\n1,0.5\n0\n1,0.2\n", "f, line 3 has 1 field, but the header has 2"),
        ("y,s\n" + "1,0.5\n" * 70_000 + "0,0,4\n", "line 70002 has 3 fields"),
        ("y,s\n1,0,5\n0,0,25\n1,0,7\n", "line 2 has 3 fields"),
        ("id,s,y\n1,0,5,1\n2,0,25,0\n", "one more field.*--decimal point"),
        ('y,s\n1,0.5\n0,"0.4\n1,0.3\n', "line 3 has a quote that is not closed"),
        ("0,0.1\n1,0.7\ny,s\n0,0.2\n1,0.8\n", "data above its header"),
        ("y,s\n1,0.5\ny,s\n0,0.2\n", "line 3, column 's'.*header is there twice"),
        ("y;s\n1;1.234\n0;17\n", "line 2, column 's': '1.234' could.*--decimal"),
        ("y\ts\n1\t17\n0\t1,234\n", "line 3, column 's': '1,234' could.*--decimal"),
        ("y;s\n1;0,5\n0;0.4\n", "line 3.*different decimal marks.*--decimal"),
        ("y,s\n1,12.5%\n0,30\n", "line 3.*lacks the %"),
        ("y,s\n1,$5\n0,€3\n", r"line 3.*not in \$"),
        (b"y,s\n\x01\x02\x00\x03,1\n", "--encoding"),
        (gzip.compress(b"y,s\n1,0.5\n")[:-4], "damaged or incomplete gzip"),
        (parquet()[:-20], "cannot be read as Parquet"),
        (parquet(y=LABELS, s=[1, 2, None, 4, 5, 6, 7]), "f, row 3, column 's': no value"),
        (parquet(y=[1, None, 0, 0, 0, 0, 0], s=SCORES), "f, row 2, column 'y': no value"),
        (parquet(y=LABELS, s=[1, np.nan, 3, 4, 5, 6, 7]), "f, row 2, column 's': 'nan'"),
        (parquet(y=LABELS, s=[2**53 + 1] * 7), "float64"),
        ('{"y": 1, "s": 1}\n\n{"y": 0}\n', "f, line 3, column 's': no value"),
        ('{"y": 1, "s": 1}\n{"y": 0, \n', "f, line 2 is not JSON"),
        ('{"y": 1, "s": 1, "s": 2}\n', "same key twice"),
        ('{"y": 1, "s": [0.2, 0.8]}\n', "line 1, column 's'"),
        (xlsx(a=[[], ["y", "s"], [1, "x\ny"], [0, 1]]), "f, sheet 'a', row 3, column 's'"),
        (xlsx(a=[["y", "s"], [1, 1]], b=[["y", "s"], [0, 1]]), "sheets 'a', 'b'.*--sheet"),
        (xlsx(a=[["y", "s"]])[:-30], "damaged or incomplete zip or xlsx"),
        (b"\xd0\xcf\x11\xe0", "xls file"),
        (b"\x00\x01\x02", "no format that costsweep knows. Save it as CSV or Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\x81", "no format that costsweep knows"),
        (bz2.compress(b"y,s\n1,0.5\n")[:-4], "incomplete bzip2"),
        (lzma.compress(b"y,s\n1,0.5\n")[:-4], "incomplete xz"),
        (pa.compress(b"y,s\n1,0.5\n", "zstd", asbytes=True)[:-4], "incomplete zstd"),
        (saved(FRAME.to_feather)[:-20], "incomplete Feather"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "2 files, 'a.csv', 'b.csv'. Unzip"),
        (saved(np.savez, y=[0, 1], s=np.array([1, None])), "'s' of f holds Python objects"),
        (saved(np.savez, y=[0, 1], s=[1, 2, 3]), "has 2 rows where others have 3"),
        ("1,0.5\n0,0.2\n", "--no-header"),
        ('```json\n{"y": 1, "s": 1}\n```\n', "holds JSON, but line 1 is not"),
        ('\nRun 7\n{"y": 1, "s": 1}\n{"y": 0, "s": 0}\n', "holds JSON, but line 2 is not"),
        ('{"y": [1, 0], "s": [1]}', "different lengths"),
        ("y,s\n1,\n0,*0.98\n", r"line 3.*Weka.*Remove every \*.$"),
        ("y\ts\nd\tc\nclass\tmeta\n1\t1\n", "line 2.*Orange"),
        ("y,s\n1,high\n", "'high' is not a usable value. Mend it.$"),
        ("y,s\n1,None\n1,2\n0,1\n", "--drop-missing"),
        (ARFF.replace("sick", "y").replace("risk", "s") + "\n\n1,?,1,a", "line 9, column 's': no"),
        (ARFF + "\n{1 0.5}", "sparse ARFF"),
        (ARFF + "\n1,0.5", "line 8 has 2 fields"),
    ],
    ids=lambda value: ascii(value[: 24 if isinstance(value, str) else 4]),  # not their timestamps
)
def test_errors_name_the_cause(evaluate, content, message):
    assert re.search(message, evaluate(content, SHORT).error)


def test_decimal_commas_in_one_column_cast_doubt_on_points_in_another(evaluate):
    content = '{"sick": 1, "risk": "0,5", "amount": "1.234"}'
    assert "'1.234' could" in evaluate(content).error


@pytest.mark.parametrize(
    ("content", "flags", "threshold"),
    [
        ("y;s\n1;1.234\n0;1\n", "--decimal point", 1.234),
        ("y;s\n1;1.234\n0;1\n", "--decimal comma", 1234),
        ("s,y\n1,7,1\n2,3,0\n", "--decimal point", 7),
        ("y;s;t\n1;1.234;0,5\n0;1;2\n", "", 1234),
        ('{"y": 1, "s": 1.234}\n{"y": 0, "s": "0,5"}', "--decimal comma", 1.234),
        (xlsx(a=[["y", "s"], [1, 1.234], [0, "0,5"]]), "--decimal comma", 1.234),
        (xlsx(a=[["y", "s", "t"], [1, 1.234, "0,5"], [0, 1, "2"]]), "", 1.234),
        (xlsx(a=[["y", "s"], [1, 1]], b=[["y", "s"], [1, 2], [0, 1]]), "--sheet B", 2),
        ("y,s\n1,2\n0,1\n".encode("utf-16-le"), "--encoding utf-16-le", 2),
        ("y,s\n病,2\n健,1\n".encode("shift_jis"), "--encoding shift_jis --pos-label 病", 2),
        ('{"y": 1, "s": 2, "data": [{"y": 1, "s": 3}]}', "--fp-cost 1 --fn-cost 1", 2),
        ("y,s\n1.0,1\n2.0,5\n", "--pos-label 2", 5),
        (xlsx(a=[["y", "s"], [1, 1.234], [0, "0.5"]]), "", 1.234),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_what_settles_a_doubt(evaluate, content, flags, threshold):
    assert evaluate(content, f"{SHORT} --json {flags}").json["best"]["threshold"] == threshold


def test_dropping_reports_the_count(evaluate):
    found = evaluate(
        CLEAN + "1,,5\n\n,,\nNA,0.5,5\n1,0.5,n/a\n1,oops,\n", f"{FLAGS} --drop-missing"
    )
    assert found.json == EXPECTED
    assert "dropped 4 of 11 rows" in found.err


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("before", ["", "y,s\n" + "1,1\n" * 1000, '{"y": 1, "s": 1}\n'], ids=len)
def test_the_limit_on_lines(evaluate, pack, before):
    content = pack(f"{before}1,{'9' * 5_000_000}\n".encode())
    assert "limit of 2,000,000 bytes" in evaluate(content, SHORT).error


def test_a_long_line_within_the_limit(evaluate):
    assert evaluate(f"y,s,t\n1,2,{'x' * 1_900_000}\n0,1,\n", f"{SHORT} --json").json["auc"] == 1


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lambda x: zipped({"a": x}), lambda x: zipped({"a.npy": x})],
)
def test_the_limit_on_unpacking(evaluate, monkeypatch, pack):
    monkeypatch.setattr(staging, "UNPACKED_BYTES", 1000)
    assert "unpacks to more than the limit" in evaluate(pack(b"1,1\n" * 10**6)).error


def test_a_large_file_may_unpack_in_proportion(evaluate, monkeypatch):
    monkeypatch.setattr(staging, "UNPACKED_BYTES", 10)
    assert evaluate(FORMS["gzip"]).json == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        table(header="").lstrip(),
        "# from the nightly run\n" + table("{y}  {s} {a}", ""),
        table(header=""),
        table(header="").lstrip().encode("utf-8-sig"),
        semicolons(s=comma).partition("\n")[2],
        xlsx(a=CELLS[1:]),
    ],
    ids=["commas", "spaces", "an empty line", "a mark", "semicolons", "xlsx"],
)
def test_no_header(evaluate, content):
    found = evaluate(content, "--no-header --label 1 --score 2 --fp-cost 40 --fn-cost 9.0 --json")
    assert found.json == cs.evaluate(LABELS, SCORES, cs.Costs(fp=40, fn=9)).to_dict()


@pytest.mark.parametrize("form", ["clean", "json lines", "gzip"])
@pytest.mark.parametrize("names", ["d", "d/part-0 d/part-1 d/part-2.csv.gz", "d/part-*"])
def test_parts_with_empty_ones(run, form, names):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    Path("d").mkdir()
    parts = {"part-0": b"", "part-1": content, "part-2.csv.gz": gzip.compress(b""), "README": b"x"}
    for name, part in (parts | {"_SUCCESS": b"", ".part-1.crc": b"x"}).items():
        Path("d", name).write_bytes(part)
    assert run(f"evaluate {names} {FLAGS}").json == EXPECTED


@pytest.mark.parametrize("more", ["", "--scheduler local"])
def test_folder_names_are_columns(run, more):
    FRAME.to_parquet("d", partition_cols=["sick", "amount"])
    assert run(f"evaluate d {FLAGS} {more}").json == EXPECTED


def test_groups_from_folder_names(run):
    FRAME.assign(site=["a/b", "a/b", "c d", "c d", None, None, None]).to_parquet(
        "d", partition_cols="site"
    )
    found = run("compare d --label sick --score risk --by Site --resamples 0 --json").json
    assert sorted(found["groups"]) == ["(blank)", "a/b", "c d"]


def spark_vector(s):
    sparse = {"type": 0, "size": 3, "indices": [1, 2], "values": [s, 7.0]}
    return sparse if s > 0.5 else {"type": 1, "size": None, "indices": None, "values": [1 - s, s]}


PAIRS = [[1 - s, s] for s in SCORES]
NESTED = {
    "list": (parquet(risk=PAIRS), "risk[1]"),
    "spark": (parquet(risk=list(map(spark_vector, SCORES))), "risk.values[1]"),
    "struct": (parquet(risk=[{"no": a, "it's": b} for a, b in PAIRS]), "risk.it's"),
    "map": (
        parquet(
            risk=pa.array([list(enumerate(x)) for x in PAIRS], pa.map_(pa.int8(), pa.float64()))
        ),
        "risk.1",
    ),
    "npz": (saved(np.savez, sick=LABELS, amount=AMOUNTS, risk=PAIRS), "risk[1]"),
    "json": (json_lines(s=lambda s: json.dumps({"p": [1 - s, s]})), "risk.p[1]"),
    "python's list": (table('{y},"{s}",{a}', s=lambda s: [1 - s, s]), "risk[1]"),
    "python's dict": (table('{y},"{s}",{a}', s=lambda s: {"no": 0, "yes": s}), "risk.yes"),
    "numpy's array": (table(s=lambda s: f"[1.   {s} ]"), "risk[1]"),
    "a column of that very name": (parquet(risk=PAIRS[::-1], **{"risk[1]": SCORES}), "risk[1]"),
}


@pytest.mark.parametrize("form", NESTED)
def test_part_of_a_nested_column(evaluate, form):
    content, name = NESTED[form]
    assert evaluate(content, FLAGS.replace("risk", name)).json == EXPECTED
    if form not in ("struct", "map"):
        for flags in (FLAGS, f"{FLAGS} --drop-missing"):
            assert f"such as {name!r}" in evaluate(content, flags).error


def test_a_part_that_is_not_there(evaluate):
    assert "holds DOUBLE[]" in evaluate(parquet(risk=PAIRS), FLAGS.replace("risk", "risk.p")).error
    assert (
        "row 1, column 'risk[2]': no value"
        in evaluate(parquet(risk=PAIRS), FLAGS.replace("risk", "risk[2]")).error
    )
    assert "no column 'risk.p'" in evaluate(CLEAN, FLAGS.replace("risk", "risk.p")).error


def test_only_a_few_unreadable_numbers_are_dropped(evaluate):
    flags = f"{FLAGS} --drop-missing"
    assert evaluate(CLEAN + "1,*0.98,5\n" * 2, flags).json == EXPECTED
    assert "biases the result" in evaluate(CLEAN + "1,*0.98,5\n" * 3, flags).error
    assert evaluate(CLEAN + "1,NA,5\n" * 3, flags).json == EXPECTED


@pytest.mark.parametrize("error", [MemoryError, duckdb.OutOfMemoryException, pa.ArrowMemoryError])
def test_running_out_of_memory(evaluate, monkeypatch, error):
    def fail(*_):
        raise error("no room")

    monkeypatch.setattr("costsweep._app.files.delimited.Delimited.own_rows", fail)
    assert "do not fit in memory" in evaluate(CLEAN).error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("shift", range(4))
def test_accents_come_through_apply_wherever_they_fall(run, encoding, shift):
    texts = ["x" * shift + "Éabcd£", "😀" * (encoding != "cp1252") + "."]
    Path("f").write_bytes(f"s,t\n1,{texts[0]}\n0,{texts[1]}".encode(encoding))
    Path("p.json").write_text(cs.Policy.at(1, model="s").to_json())
    if encoding == "cp1252":
        assert "is a guess" in run("apply p.json f --output o.parquet").err
    run("apply p.json f --output o.parquet" + " --encoding cp1252" * (encoding == "cp1252"))
    assert pq.read_table("o.parquet")["t"].to_pylist() == texts


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names")
@pytest.mark.parametrize("name", ["a\\[b].csv", "a\nb.csv", "caf\udce9.csv"], ids=ascii)
def test_names_that_duckdb_cannot_be_given(run, name):
    Path(name).write_text(CLEAN)
    assert run(f"evaluate {FLAGS}", name).json == EXPECTED


def test_sparse_and_dense_vectors_mixed_at_random(evaluate):
    random = np.random.default_rng(0)
    y, s = random.integers(0, 2, 9000), random.random(9000) * random.integers(0, 2, 9000)
    absent = {"type": 0, "size": 3, "indices": [0, 2], "values": [5.0, 7.0]}
    rows = pa.table({"y": y, "v": [spark_vector(x) if x else absent for x in s.tolist()]})
    content = saved(lambda file: pq.write_table(rows, file))
    assert evaluate(content, "--label y --score v[1] --json").json == cs.evaluate(y, s).to_dict()


@pytest.mark.parametrize(
    ("losses", "total"),
    [
        ((" $1,200.50 ", " $   30.00 ", " $-   ", " $(0.25)"), 1230.25),
        (("1200.50 EUR", "EUR 30", "(0.25)", "0.25-"), 1230),
        (("1.200,50 zł", "30,- zł", "- zł", "-0,25 zł"), 1230.25),
        (("Rs.1,20,000", "Rs. 30", "-Rs. 1", "0"), 120_029),
        (("R$ 1.200,5", "R$ 30", "R$ -1", "0"), 1229.5),
        (("\u20a91,200", "\u20a930", "0", "0"), 1230),
    ],
)
def test_money(run, losses, total):
    Path("f").write_text(
        "y,s,loss\n0,0.5,0\n" + "".join(f'1,0.25,"{x}"\n' for x in losses), "utf-8"
    )
    found = run(
        "test f --label y --threshold s=90% --fp-cost $1 --fn-cost loss --resamples 0 --json"
    )
    assert found.json["point"]["total_cost"] == total


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (("1.200 €", "30 €"), "'1.200 €' could hold a decimal mark or a thousands"),
        (("30 EUR", "30 USD"), "'30 USD' is not in EUR"),
        (("500", "30K"), "'30K' is not a usable value"),
        (("500", "(30"), "'(30' is not a usable value"),
        (("500", "$"), "'$' is not a usable value"),
    ],
)
def test_money_in_doubt(run, losses, message):
    Path("f").write_text(f"y,s,loss\n0,0.5,{losses[0]}\n1,0.7,{losses[1]}\n", "utf-8")
    assert message in run("evaluate f --label y --score s --fp-cost 1 --fn-cost loss").error


def test_money_in_a_flag(run):
    Path("f").write_text("y,s,$5\n0,0.5,0\n1,0.2,77\n")
    line = "test f --label y --threshold s=0.9 --resamples 0 --json --fp-cost 1 --fn-cost"
    for text, cost in {"$1,200.50": 1200.5, "1,5": 1.5, "30 EUR": 30, "1.000": 1, "$5": 77}.items():
        assert run(line, text).json["point"]["total_cost"] == cost
    assert "'1,000' could be 1000 or 1" in run(line, "1,000").error


def test_a_column_that_is_there_twice(evaluate):
    assert evaluate("y,s,s\n1,0.5,0.5\n0,0.2,0.2\n", f"{SHORT} --json").json["auc"] == 1


def test_line_breaks_in_quotes(evaluate):
    """They look like rows to a thread that starts among them."""
    text = '"' + "0,0.9,x\n" * 100_000 + '"'
    content = "y,s,text\n" + f"1,0.8,{text}\n0,0.2,{text}\n" * 25
    found = evaluate(content, f"{SHORT} --json").json
    assert (found["positives"], found["negatives"], found["auc"]) == (25, 25, 1)


def test_an_endless_pipe(run, monkeypatch):
    given = []
    endless = SimpleNamespace(
        read=lambda size: given.append(size) or b"1" * size * (len(given) < 99)
    )
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=endless))
    assert "longer than the limit of 2,000,000" in run(f"evaluate - {SHORT}").error
    assert sum(given) < 10_000_000


def test_long_decimals_in_json(evaluate):
    first, second = "0.10000000000000000001", "0.10000000000000000002"
    lines, table = (
        f'{{"y":0,"s":{first}}}\n{{"y":1,"s":{second}}}',
        f'{{"y":[0,1],"s":[{first},{second}]}}',
    )
    for content in (lines, table):
        assert f"cannot tell {first} from {second}" in evaluate(content, SHORT).error


def test_folders_of_a_delta_table_and_linked_ones(run):
    for name in ("table/day=1/a", "table/day=1/b", "disk/c"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"y": [0, 1], "s": [0.1, 0.9]}).to_parquet(f"{name}.parquet")
    if os.name != "nt":
        Path("table/day=2").symlink_to("../disk")
        Path("disk/loop").symlink_to("../table")
        assert run(f"evaluate table {SHORT} --json").json["positives"] == 3
    Path("table/_delta_log").mkdir()
    for files in ("table/day=1", "table/day=1/*.parquet"):
        assert "is part of a Delta table" in run(f"evaluate {files} {SHORT}").error
    assert run(f"evaluate table/day=1/a.parquet {SHORT}").status == 0
