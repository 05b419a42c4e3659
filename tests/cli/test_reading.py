"""Files as people save them give the clean file's answer, or an error that names the cause."""

import gzip
import io
import json
import os
import re
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import costsweep as cs
from costsweep._cli.files import workbook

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


def xlsx(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


CLEAN, HEADER = table(), ["sick", "risk", "amount"]
# openpyxl writes only 16 digits of a number, so the longest score goes as text.
CELLS = [HEADER, *([y, s if len(repr(s)) < 10 else repr(s), a] for y, s, a in ROWS)]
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
    assert (found.json, found.err) == (EXPECTED, "")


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
    Path("a[1]*'.csv").write_text("".join(lines[:2]))
    Path("a1'.csv").write_text(CLEAN)
    Path("b.txt").write_text("amount;sick;risk\n20;no;0,75\n")
    Path("c/part=1").mkdir(parents=True)
    Path("c/_SUCCESS").touch()
    rest = pa.table(dict(zip(HEADER, (LABELS, SCORES, AMOUNTS), strict=True)))
    pq.write_table(rest[2:4], "c/0.parquet")
    pq.write_table(rest[:0], "c/1.parquet")
    pq.write_table(rest[4:], "c/part=1/0.parquet")
    assert run(f"evaluate a[1]*'.csv b.txt c {FLAGS}").json == EXPECTED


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
        ("title\n\ny,s\n1,0.5\n\n0,\n", "f, line 6, column 's': no value.*--drop-missing"),
        ('y,s,t\n1,1,"a\nb"\n0,NA,c\n', "line 4, column 's': 'NA'"),
        ("y,s\n1,inf\n", "line 2, column 's': 'inf'"),
        ("y,s\n1,1e999\n", "line 2, column 's'"),
        ("y,s\n1,1\nNaN,2\n", "line 3, column 'y': 'NaN'"),
        ("y,s,t\n1,1,a\n,,b\n", "line 3, column 'y': no value"),
        ("y,s\n1,0x10\n", "'0x10' is not"),
        ("y,s\n1,1 2\n", "'1 2' is not"),
        ("y,s\n1,\x1b[2J\n", r"'\\x1b\[2J' is not"),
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
        ("y,s\n1,0.5\ny,s\n0,0.2\n", "line 3, column 's'"),
        ("y;s\n1;1.234\n0;17\n", "line 2, column 's': '1.234' could.*--decimal"),
        ("y\ts\n1\t17\n0\t1,234\n", "line 3, column 's': '1,234' could.*--decimal"),
        ("y;s\n1;0,5\n0;0.4\n", "line 3.*different decimal marks.*--decimal"),
        ("y,s\n1,12.5%\n0,30\n", "line 3.*lacks the %"),
        ("y,s\n1,$5\n0,€3\n", r"line 3.*not in \$"),
        ("y,s\n1,0.5\n".encode("utf-16-le"), "--encoding"),
        (b"y,s\n\x81\x8d,1\n", "--encoding"),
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
        (xlsx(a=[["y", "s"]])[:-30], "cannot be read as an xlsx"),
        (b"\xd0\xcf\x11\xe0", "xls file"),
        (b"\x00\x01\x02", "not CSV, Parquet"),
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
        ("y,s\n1.0,1\n2.0,5\n", "--pos-label 2", 5),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_what_settles_a_doubt(evaluate, content, flags, threshold):
    assert evaluate(content, f"{SHORT} --json {flags}").json["best"]["threshold"] == threshold


def test_dropping_reports_the_count(evaluate):
    found = evaluate(
        CLEAN + "1,,5\n\n,,\nNA,0.5,5\n0,0.5,n/a\n1,oops,\n", f"{FLAGS} --drop-missing"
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


def test_the_limits_on_workbooks(evaluate, monkeypatch):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(xlsx(a=CELLS))) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="C8"', b'r="XFD1048576"'))
    assert "1,048,576 rows by 16,384 columns" in evaluate(file.getvalue()).error
    monkeypatch.setattr(workbook, "LARGEST_WORKBOOK", 1000)
    assert "unpacks to more than" in evaluate(xlsx(a=CELLS)).error
