"""Categoricals and text in data frames skip Python's objects, and must give what lists give."""

import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from costsweep._core.engine import groups
from costsweep._core.input import times

TEXT_COLUMNS = {
    "arrow": pa.array,
    "chunks": lambda x: pa.chunked_array([x[:1], [], x[1:]], "large_string"),
    "sliced": lambda x: pa.array(["", *x])[1:],
    "views": lambda x: pa.array(x, "string_view"),
    "pandas": lambda x: pd.Series(x, dtype="string"),
    "polars": pl.Series,
}


def outcome(read, column):
    try:
        return [
            (x.dtype, x.tolist()) if hasattr(x, "dtype") else repr(x) for x in read(column, "x")
        ]
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("container", TEXT_COLUMNS)
@pytest.mark.parametrize(
    "texts",
    [
        ["2024-03-01", "2024-03-01 09:30", "0001-01-01T00:00:00.125", "9999-12-31 23:59:59.999999"],
        ["2024-03-31T01:59+01:00", "2024-03-31 03:00:00+02:00", "1969-12-31T23:59:59.500Z"],
        ["2024-03-01T00:00-00:30", "2024-03-01T00:00-09:30", "2024-03-01T00:00+05:45"],
    ],
)
def test_iso_text_is_parsed_without_a_loop(monkeypatch, container, texts):
    expected = outcome(times.as_times, texts)
    monkeypatch.delattr(times, "_from_objects")
    assert outcome(times.as_times, TEXT_COLUMNS[container](texts)) == expected


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 reads less of ISO 8601")
@pytest.mark.parametrize("zone", ["", "Z", "+01", "-0330", "+23:59"])
def test_mistyped_times_give_what_a_list_gives(zone):
    rng = np.random.default_rng(0)
    clocks = ["", "T09", " 09:30", "T23:59:59", " 23:59:59.5", "T23:59:59.123456789"]
    for _ in range(1000):
        day = rng.choice(["2024-02-29", "1969-12-31", "0001-01-01", "9999-12-31"])
        text = list(f"{day}{rng.choice(clocks)}{zone}")
        for place in rng.integers(len(text), size=rng.integers(3)):
            text[place] = rng.choice([*"0123469 .,:+-TZz", ""])
        texts = [f"2024-03-01{rng.choice(clocks[1:])}{zone}", "".join(text)]
        assert outcome(times.as_times, pa.array(texts)) == outcome(times.as_times, texts), texts


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_a_missing_time_in_text_is_named(container):
    column = TEXT_COLUMNS[container](["2024-03-01", None])
    assert "a missing time at row 1" in outcome(times.as_times, column)


CODES = [2, 0, 2, 3, 0]
DAYS = [datetime(2024, 3, day) for day in (9, 1, 5, 3)]


def dictionary(values, codes=CODES, ordered=False):
    return pa.DictionaryArray.from_arrays(pa.array(codes, "int8"), values, ordered=ordered)


def categorical(values, codes=CODES, ordered=False):
    return pd.Categorical.from_codes(codes, values, ordered)


CATEGORICALS = [
    *(
        make(values, ordered=ordered)
        for make in (dictionary, categorical)
        for values in (list("dbca"), [30, 10, 20, 0], [0.5, 1.0, 2.0, np.inf], DAYS)
        for ordered in (False, True)
    ),
    dictionary(["a", "b", "a", "c"], ordered=True),
    dictionary(["a", "b", "c", None]),
    dictionary(pa.array(list("dbca"), "string_view"), ordered=True),
    dictionary(list("dbca"))[1:],
    pa.chunked_array([dictionary(list("dbca"), ordered=True)] * 2),
    categorical(["a", 1, 2.5, (1, 2)]),
    pd.Series(categorical(list("dbca"), ordered=True), index=[4, 3, 2, 1, 0]),
    pd.CategoricalIndex(categorical(pd.DatetimeIndex(DAYS, tz="Asia/Tokyo"))),
    pl.Series(list("cdcad"), dtype=pl.Categorical),
    pl.Series(list("cdcad"), dtype=pl.Enum(list("dbca"))),
]
WITHOUT_CODES = [
    dictionary(list("ab"), [0, None]),
    dictionary(list("ab"), []),
    categorical(list("ab"), [0, -1]),
    pl.Series(["a", None], dtype=pl.Categorical),
    pa.chunked_array([dictionary(list("dbca")), dictionary(list("abcd"))]),
    pd.Series(pd.arrays.ArrowExtensionArray(dictionary(list("dbca")))),
]


@pytest.mark.parametrize("column", CATEGORICALS)
def test_categories_by_their_codes_are_those_by_their_values(monkeypatch, column):
    assert groups._category_codes(groups.as_series(column)) is not None
    found = outcome(groups.as_groups, column)
    monkeypatch.setattr(groups, "_category_codes", lambda _: None)
    assert found == outcome(groups.as_groups, column)


@pytest.mark.parametrize("column", WITHOUT_CODES)
def test_codes_that_do_not_identify_every_row_are_not_used(column):
    assert groups._category_codes(groups.as_series(column)) is None
