"""SciPy's continuous distributions: frozen ones, and the newer kind such as ``stats.Uniform``."""

import sys
from typing import Any


def is_distribution(spread: object) -> bool:
    return _is_frozen(spread) or any(
        kind.__module__.startswith("scipy.stats")
        and kind.__name__ in ("ContinuousDistribution", "Mixture")  # SciPy exports only the second
        for kind in type(spread).__mro__
    )


def is_uniform(distribution: Any) -> bool:
    return type(distribution) is getattr(sys.modules["scipy.stats"], "Uniform", None)


def quantile_function(distribution: Any) -> Any:
    return distribution.ppf if _is_frozen(distribution) else distribution.icdf


def describe_distribution(distribution: Any) -> str:
    if not _is_frozen(distribution):
        return " ".join(str(distribution).split())
    named = (f"{name}={value}" for name, value in distribution.kwds.items())
    return f"{distribution.dist.name}({', '.join([*map(str, distribution.args), *named])})"


def distribution_parameters(distribution: Any) -> tuple[str, dict[str, float]] | None:
    """Its name in ``scipy.stats`` and its parameters, or None if it has no such name."""
    if not _is_frozen(distribution):
        return None
    family = distribution.dist
    stock: Any = getattr(sys.modules["scipy.stats"], family.name, None)
    if type(family) is not type(stock) or (family.a, family.b) != (stock.a, stock.b):
        return None
    names = parameter_names(family)
    given = {
        "loc": 0,
        "scale": 1,
        **dict(zip(names, distribution.args, strict=False)),
        **distribution.kwds,
    }
    return family.name, {name: float(given[name]) for name in names}


def parameter_names(family: Any) -> list[str]:
    return [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]


def _is_frozen(spread: object) -> bool:
    stats = sys.modules.get("scipy.stats")  # whoever holds a distribution has imported it
    return stats is not None and isinstance(getattr(spread, "dist", None), stats.rv_continuous)
