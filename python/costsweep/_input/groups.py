"""Columns that sort rows into groups, such as patients or hospitals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from costsweep._input.columns import as_column, is_missing, missing_value, plain


class Groups(NamedTuple):
    names: list[Any]  # in order
    of_row: NDArray[np.intp]  # indices into the names


def as_groups(values: Any, name: str) -> Groups:
    if isinstance(values, str):
        raise TypeError(f"{name} needs one value a row. Pass the column {values!r}, not its name.")
    column = as_column(values, name)
    if column.dtype == object:
        # Sorting only the distinct objects is far quicker than sorting them all.
        try:
            names = list(dict.fromkeys(column))
        except TypeError:
            raise TypeError(f"{name} must hold one name or number a row.") from None
        try:
            names.sort()
        except TypeError:
            names.sort(key=repr)
        codes = {group: code for code, group in enumerate(names)}
        of_row = np.fromiter(map(codes.__getitem__, column), np.intp, len(column))
    else:
        distinct, of_row = np.unique(column, return_inverse=True)
        names = list(distinct) if column.dtype.kind in "mM" else distinct.tolist()
    if missing := [code for code, group in enumerate(names) if is_missing(plain(group))]:
        raise missing_value(name, int(np.argmax(np.isin(of_row, missing))), "a missing value")
    return Groups(list(map(plain, names)), of_row)
