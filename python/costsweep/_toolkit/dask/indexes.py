"""A check that series of different frames do not hold the same index labels in different orders.

No task sees a whole index, so each partition is reduced to sums of its labels' hashes.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.imports import import_extra
from costsweep._core.input.columns import reordered

_MODULUS = 2**64


class IndexDigest(NamedTuple):
    """Sums that tell which labels an index holds, and in which order."""

    size: int
    labels: int  # the sum of their hashes
    order: int  # the sum of each hash times its position
    counts_rows: bool  # whether each partition's labels are 0, 1, 2 and so on

    @classmethod
    def of(cls, index: Any) -> "IndexDigest":
        """Digest one partition's pandas index."""
        pandas = import_extra("pandas", "dask")
        hashes = pandas.util.hash_pandas_object(index).to_numpy()
        order = hashes @ np.arange(len(index), dtype=np.uint64)
        counts_rows = index.equals(pandas.RangeIndex(len(index)))
        return cls(len(index), int(hashes.sum()), int(order), counts_rows)

    @classmethod
    def joined(cls, parts: list["IndexDigest"]) -> "IndexDigest":
        """Return the digest of these partitions, one after another."""
        size = labels = order = 0
        for part in parts:
            order += part.order + size * part.labels
            size, labels = size + part.size, labels + part.labels
        return cls(size, labels % _MODULUS, order % _MODULUS, all(x.counts_rows for x in parts))


def check_digests(by_column: dict[str, list[IndexDigest]]) -> None:
    """Refuse two columns whose partitions hold the same labels in different orders."""
    whole = {name: IndexDigest.joined(parts) for name, parts in by_column.items() if parts}
    for (first, a), (name, b) in itertools.combinations(whole.items(), 2):
        if a.labels == b.labels and a.order != b.order and not (a.counts_rows and b.counts_rows):
            raise reordered(
                first,
                name,
                advice="To match them by index, join them into one frame. To match them by "
                "position, pass .to_dask_array() of each.",
            )
