"""A query that adds a column to a table, in named steps."""

import textwrap
from collections.abc import Callable, Mapping, Sequence

from costsweep._decide.dialects import Dialect
from costsweep._decide.expressions import BREAK, indented


class Query:
    """Each step adds columns to the one before. The result has none of them."""

    def __init__(self, dialect: Dialect, table: object, inputs: Sequence[str]) -> None:
        """Rows that are the same in the ``inputs`` must differ only by their place in a queue."""
        self._dialect, self._table = dialect, dialect.table(table)
        self._way = dialect.traits.keeps_columns_by
        self._taken = " ".join([self._table, *inputs]).casefold()
        self._source = self._own("source")
        self._steps: list[str] = []
        self._added: list[str] = []
        self.inputs = {x: f"{self._source}.{dialect.identifier(x)}" for x in inputs}
        self._keys = {self._own(f"key_{i}"): x for i, x in enumerate(self.inputs.values(), 1)}
        self._last = f"{self._table} AS {self._source}"

    def step(self, name: str, columns: Mapping[str, str]) -> list[str]:
        """Returns what later steps call the columns. Only the first step may read the inputs."""
        carried = ["*"]
        if not self._steps and self._way == "row":
            carried = [f"COALESCE({self._source}.*) AS {self._own('row')}"]
        elif not self._steps and self._way == "join":
            carried = [f"{column} AS {key}" for key, column in self._keys.items()]
        names = list(map(self._own, columns))
        # Ours come first, so that they keep their names even if the table has the same.
        self._add(name, [*map("{} AS {}".format, columns.values(), names), *carried])
        self._added += names
        return names

    def text(
        self,
        about: str,
        name: str,
        decide: Callable[..., str],
        alert: str | None = None,
        *others: str,
        queued: bool = False,
    ) -> str:
        """``decide`` is given a test of whether the row is an alert, and then the ``others``.
        Of rows with the same inputs, the first are alerts, and in a queue perhaps not the rest."""
        if name.casefold() in map(str.casefold, self.inputs):
            raise ValueError(
                f"The query adds a column {name!r}, and so cannot read one. Rename it."
            )
        kept, rows, test = f"{self._source}.*", self._last, f"{alert} = 1"
        if self._steps and self._way == "except":
            kept = self._dialect.all_but(self._added)
        elif self._steps and self._way == "row":
            kept = f"({self._own('row')}).*"
        elif self._steps:
            sums = [f"SUM({alert}) AS {alert}"] * bool(alert) + [f"MIN({x}) AS {x}" for x in others]
            self._add("decisions", [*self._keys, *sums], f"{BREAK}GROUP BY {', '.join(self._keys)}")
            same = " AND ".join(f"{self._last}.{key} = {x}" for key, x in self._keys.items())
            rows = f"{self._table} AS {self._source}{BREAK}LEFT JOIN {self._last} ON {same}"
            order = "" if self._dialect.traits.numbers_rows else f" ORDER BY {alert}"
            place = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(self._keys.values())}{order})"
            test = f"{alert} >= {place if queued else 1}"
        comment = textwrap.fill(f"/* {about} */", 88, subsequent_indent="   ")
        steps = [f"WITH {', '.join(self._steps)}"] * bool(self._steps)
        last = _select([kept, f"{decide(test, *others)} AS {name}"], rows)
        return "\n".join([comment, *steps, last]).replace(BREAK, "\n")

    def _add(self, name: str, columns: list[str], rest: str = "") -> None:
        select, self._last = _select(columns, self._last) + rest, self._own(name)
        kept = " MATERIALIZED" * self._dialect.traits.inlines_steps
        self._steps.append(f"{self._last} AS{kept} ({BREAK}{indented(select)}{BREAK})")

    def _own(self, name: str) -> str:
        name = f"cs__{name}"
        while name in self._taken:
            name += "_"
        return name


def _select(columns: list[str], rows: str) -> str:
    return BREAK.join(["SELECT", indented(f",{BREAK}".join(columns)), f"FROM {rows}"])
