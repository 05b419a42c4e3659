"""A query that is built in steps, and adds one column to a table."""

import textwrap
from collections.abc import Callable, Collection, Mapping

from costsweep._toolkit.sql.arithmetic import BREAK, indented
from costsweep._toolkit.sql.dialects import Dialect


class Query:
    """A query built in steps, each of which adds columns to the one before.

    The result has the table's columns and the new one, but none of the steps' columns.
    """

    def __init__(
        self,
        dialect: Dialect,
        table: object,
        inputs: Mapping[str, str],
        output: str,
        keys: Collection[str],
    ) -> None:
        """Start a query. ``inputs`` has the SQL name of each column to read, and ``output`` is new.

        ``keys`` are the inputs through which rows affect each other. Rows that are the same in all
        the inputs must differ only by their place in a queue.
        """
        traits, self._dialect, self._table = dialect.traits, dialect, dialect.table(table)
        self._output, self._is_queued = output, bool(keys)
        self._form = (not keys and traits.adds_to_row_by) or traits.keeps_columns_by
        self._taken_names = " ".join([self._table, output, *inputs.values()]).casefold()
        self._source = self._unused_name("source")
        self._steps: list[str] = []
        self._added: list[str] = []
        self.inputs = {name: f"{self._source}.{x}" for name, x in inputs.items()}
        exact = (dialect.fill(traits.exact_key, self.inputs[x]) for x in keys)
        plain = (
            y for x, y in self.inputs.items() if not (x in keys and traits.uses_only_exact_keys)
        )
        matched = [*plain, *filter(None, exact)]
        self._keys = {self._unused_name(f"key_{i}"): x for i, x in enumerate(matched, 1)}
        self._last = ""

    def step(self, name: str, columns: Mapping[str, str]) -> list[str]:
        """Add a step that computes these columns, and return what later steps must call them.

        Only the first step may read the inputs.
        """
        names = list(map(self._unused_name, columns))
        named = list(map("{} AS {}".format, columns.values(), names))
        if self._form in ("lateral", "apply", "view"):
            alias, body = self._unused_name(name), f"{BREAK}{indented(_select(named))}{BREAK}"
            struct = f"STRUCT({BREAK}{_listed(named)}{BREAK})"
            forms = {
                "lateral": f"CROSS JOIN LATERAL ({body}) AS {alias}",
                "apply": f"CROSS APPLY ({body}) AS {alias}",
                "view": f"LATERAL VIEW INLINE(ARRAY({struct})) {alias}",
            }
            self._steps.append(forms[self._form])
            return [f"{alias}.{x}" for x in names]
        # The new columns come first, so that they keep their names even if the table has the same.
        if self._steps:
            self._add_step(name, _select([*named, f"{self._last}.*"], self._last))
        elif self._form == "subquery":
            self._add_step(name, _select(named))
        else:
            carried = {
                "except": [f"{self._source}.*"],
                "row": [f"COALESCE({self._source}.*) AS {self._unused_name('row')}"],
                "join": [f"{column} AS {key}" for key, column in self._keys.items()],
            }
            self._add_step(name, _select([*named, *carried[self._form]], self._table_rows()))
        self._added += names
        return names

    def text(
        self, about: str, decide: Callable[..., str], alert: str | None = None, *others: str
    ) -> str:
        """Return the whole query, under the comment ``about``.

        ``decide`` writes the new column. It is given a test of whether the row is an alert, and
        then the columns ``others``. Among rows with the same inputs, the alerts are the first ones.
        """
        kept, rows, value = f"{self._source}.*", self._last, decide(f"{alert} = 1", *others)
        if not self._last:
            rows = self._table_rows(*self._steps)
        elif self._form == "except":
            kept = self._dialect.all_but(self._added)
        elif self._form == "row":
            kept = f"({self._unused_name('row')}).*"
        elif self._form == "subquery":
            inner = f"WITH {', '.join(self._steps)}{BREAK}{_select([value], self._last)}"
            rows, value, self._last = self._table_rows(), f"({BREAK}{indented(inner)}{BREAK})", ""
        else:
            sums = [f"SUM({alert}) AS {alert}"] * bool(alert) + [f"MIN({x}) AS {x}" for x in others]
            grouped = f"{self._last}{BREAK}GROUP BY {', '.join(self._keys)}"
            self._add_step("decisions", _select([*self._keys, *sums], grouped))
            same = " AND ".join(f"{self._last}.{key} = {x}" for key, x in self._keys.items())
            rows = f"{self._table} AS {self._source}{BREAK}LEFT JOIN {self._last} ON {same}"
            order = "" if self._dialect.traits.numbers_rows else f" ORDER BY {alert}"
            place = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(self._keys.values())}{order})"
            value = decide(f"{alert} >= {place if self._is_queued else 1}", *others)
        comment = textwrap.fill(f"/* {about} */", 88, subsequent_indent="   ")
        steps = [f"WITH {', '.join(self._steps)}"] * bool(self._last)
        last = _select([kept, f"{value} AS {self._output}"], rows)
        return "\n".join([comment, *steps, last]).replace(BREAK, "\n")

    def _table_rows(self, *joins: str) -> str:
        """Write the table's rows. If it already has the new column, that name is ambiguous."""
        check = f"CROSS JOIN (SELECT 1 AS {self._output}) AS {self._unused_name('new_column')}"
        table = f"{self._table} AS {self._source}"
        return BREAK.join([table, check, *joins, f"WHERE {self._output} = 1"])

    def _add_step(self, name: str, select: str) -> None:
        self._last = self._unused_name(name)
        kept = " MATERIALIZED" * self._dialect.traits.inlines_steps
        self._steps.append(f"{self._last} AS{kept} ({BREAK}{indented(select)}{BREAK})")

    def _unused_name(self, name: str) -> str:
        """Return a name for a step or a column that no name of the user's contains."""
        name = f"cs__{name}"
        while name in self._taken_names:
            name += "_"
        return name


def _listed(columns: list[str]) -> str:
    return indented(f",{BREAK}".join(columns))


def _select(columns: list[str], rows: str = "") -> str:
    return BREAK.join(["SELECT", _listed(columns), *[f"FROM {rows}"] * bool(rows)])
