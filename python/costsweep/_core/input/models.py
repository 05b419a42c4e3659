"""One model's scores, or several by name or in a matrix."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from costsweep._core.input.columns import (
    Array,
    as_array,
    as_column,
    as_python_scalar,
    check_same_order,
    column_names,
    pandas_index,
)
from costsweep._core.messages import Column, Message

# None is the name of a single model whose scores came as a bare column.
ModelName: TypeAlias = str | int | None
# A function that fetches a few models' scores, each with its name for errors.
ScoreBlock: TypeAlias = Callable[[], list[tuple[str, Any]]]

_CACHE_LINE_BYTES = 64
_BLOCK_BYTES = 1 << 26
_TILE_ROWS = 4096
_ROWS_TO_SAMPLE = 64


def by_model(scores: Any) -> Mapping[ModelName, Any]:
    """Return each model's scores by its name.

    A bare column is one model, named None. A matrix's columns are named by their positions.
    """
    matrix = _as_matrix(scores)
    return by_name(scores) if matrix is None else _MatrixColumns(matrix)


def by_name(scores: Any) -> dict[ModelName, Any]:
    """Return the columns of a mapping or a data frame. Anything else is one model, named None."""
    names = column_names(scores)
    if names is None:
        return {None: scores}
    if not names:
        raise ValueError(Message("`scores` holds no models. Pass at least one."))
    models: dict[ModelName, Any] = {}
    for key in names:
        name = as_model_name(key)
        if name in models:
            raise ValueError(
                Message(
                    "`scores` has two columns named {name!r}. Give each model its own name.",
                    name=name,
                )
            )
        models[name] = scores[key]
    if isinstance(scores, Mapping):
        check_same_order({argument_name(name): pandas_index(x) for name, x in models.items()})
    return models


def as_model_name(key: Any, owner: str = "model") -> str | int:
    """Return a name as a string or an integer. ``owner`` says what it names, for the error."""
    name = as_python_scalar(key)
    if not isinstance(name, str | int) or isinstance(name, bool):
        raise TypeError(f"A {owner}'s name must be a string or an integer, not {name!r}.")
    return name


def scores_of(model: ModelName, scores: Any, columns: int | None = None) -> Any:
    """Return one model's scores, from a table of models or from a bare column.

    A matrix will do if the model was chosen from one with as many ``columns``.
    """
    if columns and (matrix := _as_matrix(scores)) is not None:
        if matrix.shape[1] != columns:
            raise ValueError(
                f"scores has {matrix.shape[1]:,} columns, but the policy was chosen among "
                f"{columns:,}. Pass the same columns, or only that of its model, which is {model}."
            )
        return matrix[:, int(model or 0)]
    names = column_names(scores)
    if names is None:
        return scores
    if model is None and len(names) == 1:
        return scores[names[0]]
    if model not in names:
        wanted = "one model's scores" if model is None else f"the model {model!r}"
        raise ValueError(
            Message(
                "This needs {wanted}, but `scores` has the columns {names}.",
                wanted=wanted,
                names=names,
            )
        )
    return scores[model]


def argument_name(model: ModelName) -> str:
    """Return the name that errors give to a model's scores, such as ``scores['forest']``."""
    return "scores" if model is None else Column("scores", model)


def in_blocks(scores: Any, rows: int) -> tuple[int, list[ScoreBlock]]:
    """Return the number of models in a matrix or a table, and their scores in ordered blocks."""
    if column_names(scores) is not None:
        named = [(argument_name(model), column) for model, column in by_model(scores).items()]
        return len(named), [functools.partial(list, [item]) for item in named]
    matrix = as_array(scores, "scores")
    if matrix.ndim != 2 or len(matrix) != rows:
        raise ValueError(
            f"scores has shape {matrix.shape}, but needs ({rows}, models): a column for each model."
        )
    models, width = matrix.shape[1], _block_width(matrix)
    starts = range(0, models, width)
    return models, [functools.partial(_fetch_columns, matrix, start, width) for start in starts]


class _MatrixColumns(Mapping[ModelName, Array]):
    """The columns of a matrix, fetched a block at a time so that it is never copied whole."""

    def __init__(self, matrix: Array) -> None:
        self._models, self._width = range(matrix.shape[1]), _block_width(matrix)
        fetch = functools.partial(_fetch_columns, matrix, width=self._width)
        self._block_at = functools.lru_cache(maxsize=2)(fetch)

    def __len__(self) -> int:
        return len(self._models)

    def __iter__(self) -> Iterator[ModelName]:
        return iter(self._models)

    def __getitem__(self, model: ModelName) -> Array:
        if not (isinstance(model, int | np.integer) and model in self._models):
            raise KeyError(model)
        place = model % self._width
        column: Array = self._block_at(model - place)[place][1]
        return column


def _as_matrix(scores: Any) -> Array | None:
    """Return scores that have several unnamed columns as an array, and otherwise None."""
    if isinstance(scores, list | tuple):
        if not (scores and np.ndim(scores[0])):
            return None
    elif getattr(scores, "ndim", 1) != 2 or column_names(scores) is not None:
        return None
    matrix = as_array(scores, "scores")
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return None
    if _are_class_probabilities(matrix):
        if matrix.shape[1] == 2:
            as_column(matrix, "scores")  # which refuses them, and says which column to pass
        raise ValueError(
            f"Each row of scores sums to 1, so its {matrix.shape[1]} columns seem to be classes "
            "and not models. Pass the positive class's column. If they are models, name them in a "
            "mapping."
        )
    return matrix


def _are_class_probabilities(matrix: Array) -> bool:
    """Return whether the rows are probabilities that sum to 1, or the logarithms of such."""
    if matrix.dtype.kind not in "biuf" or not len(matrix):
        return False
    sample = matrix[:: len(matrix) // _ROWS_TO_SAMPLE + 1].astype(np.float64)
    chances = np.exp(sample) if (sample <= 0).all() else sample
    is_in_range = ((chances >= 0) & (chances <= 1)).all()
    # They may have been rounded, as to two decimals or to bfloat16.
    return bool(is_in_range and (abs(chances.sum(axis=1) - 1) < 0.02).all())


def _block_width(matrix: Array) -> int:
    """Return how many columns to fetch at once. Reading a strided one also reads its neighbours."""
    if abs(matrix.strides[0]) <= _CACHE_LINE_BYTES:
        return 1
    return max(1, min(_CACHE_LINE_BYTES, _BLOCK_BYTES // max(len(matrix), 1)) // matrix.itemsize)


def _fetch_columns(matrix: Array, start: int, width: int) -> list[tuple[str, Any]]:
    """Return ``width`` columns of a matrix with their names. Several are copied, tile by tile."""
    block = matrix[:, start : start + width]
    if width > 1:
        strided, block = block, np.empty(block.shape, block.dtype, order="F")
        for row in range(0, len(block), _TILE_ROWS):
            block[row : row + _TILE_ROWS] = strided[row : row + _TILE_ROWS]
    return [(f"scores[:, {start + i}]", column) for i, column in enumerate(block.T)]
