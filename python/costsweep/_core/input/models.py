"""One model's scores, or several by name."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from costsweep._core.input.columns import (
    Array,
    as_array,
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


def by_model(scores: Any) -> dict[ModelName, Any]:
    """Return each model's scores by its name. A bare column is one model, named None."""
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


def scores_of(model: ModelName, scores: Any) -> Any:
    """Return one model's scores, from a table of models or from a bare column."""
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
    models, width = matrix.shape[1], 1
    if abs(matrix.strides[0]) > _CACHE_LINE_BYTES:
        # Reading a strided column pulls its neighbours into the cache, so copy them together.
        width = max(1, min(_CACHE_LINE_BYTES, _BLOCK_BYTES // rows) // matrix.itemsize)
    starts = range(0, models, width)
    return models, [functools.partial(_fetch_columns, matrix, start, width) for start in starts]


def _fetch_columns(matrix: Array, start: int, width: int) -> list[tuple[str, Any]]:
    """Return ``width`` columns of a matrix with their names. Several are copied, tile by tile."""
    block = matrix[:, start : start + width]
    if width > 1:
        strided, block = block, np.empty(block.shape, block.dtype, order="F")
        for row in range(0, len(block), _TILE_ROWS):
            block[row : row + _TILE_ROWS] = strided[row : row + _TILE_ROWS]
    return [(f"scores[:, {start + i}]", column) for i, column in enumerate(block.T)]
