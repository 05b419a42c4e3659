"""One model's scores, or several by name."""

from typing import Any, TypeAlias

from costsweep._spec.columns import column_names, plain

# None stands for the one model of scores that came without a name.
ModelName: TypeAlias = str | int | None


def by_model(scores: Any) -> dict[ModelName, Any]:
    names = column_names(scores)
    if names is None:
        return {None: scores}
    if not names:
        raise ValueError("scores holds no models. Pass at least one.")
    models: dict[ModelName, Any] = {}
    for key in names:
        name = plain(key)
        if not isinstance(name, str | int) or isinstance(name, bool):
            raise TypeError(f"A model's name must be a string or an integer, not {name!r}.")
        if name in models:
            raise ValueError(
                f"scores has two columns named {name!r}. Give each model its own name."
            )
        models[name] = scores[key]
    return models


def scores_of(model: ModelName, scores: Any) -> Any:
    """That model's scores, from a named set or given alone."""
    names = column_names(scores)
    if names is None:
        return scores
    if model is None and len(names) == 1:
        return scores[names[0]]
    if model not in names:
        wanted = "one model's scores" if model is None else f"the model {model!r}"
        raise ValueError(f"This needs {wanted}, but scores has the columns {names}.")
    return scores[model]


def argument_name(model: ModelName) -> str:
    return "scores" if model is None else f"scores[{model!r}]"
