"""The public names and signatures. Each released call must keep working."""

import dataclasses
import inspect
from pathlib import Path

import costsweep as cs
from public_modules import MODULES


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def describe(name, value):
    if not inspect.isclass(value):
        yield f"{name}{signature(value)}"
    elif issubclass(value, Exception):
        yield f"{name}: {value.__base__.__name__}"
    else:
        if not hasattr(value, "to_dict"):  # results are made by the library, not by users
            yield f"{name}{signature(value)}"
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        ours = [vars(base) for base in value.__mro__ if base.__module__.startswith("costsweep")]
        for member in sorted(set().union(*ours, (field.name for field in fields))):
            if not member.startswith(("_", "set_")):  # scikit-learn adds set_fit_request
                method = getattr(value, member, None)
                yield f"{name}.{member}{signature(method) if callable(method) else ''}"


def public_interface():
    return [
        line
        for prefix, module in MODULES.items()
        for name in module.__all__
        for line in describe(prefix + name, getattr(module, name))
    ]


def test_the_interface_is_the_released_one():
    released = Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert public_interface() == released


def test_nothing_else_is_exported():
    names = {name for name, value in vars(cs).items() if not inspect.ismodule(value)}
    assert {name for name in names if not name.startswith("_")} == set(cs.__all__)
