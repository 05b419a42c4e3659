"""Policies in files."""

import costsweep as cs
from costsweep._cli.errors import UserError

_LARGEST_POLICY = 1 << 24


def read_policy(name: str) -> cs.Policy:
    with open(name, "rb") as file:
        text = file.read(_LARGEST_POLICY)
    try:
        return cs.Policy.from_json(text)
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None
