"""Policies and ladders in files."""

import costsweep as cs
from costsweep._decide.stored import OtherKindError
from costsweep._files.errors import UserError
from costsweep._files.options import LARGEST_POLICY


def read_stored(name: str) -> cs.Policy | cs.Ladder:
    with open(name, "rb") as file:
        text = file.read(LARGEST_POLICY + 1)
    if len(text) > LARGEST_POLICY:
        raise UserError(
            f"{name} is beyond the limit of {LARGEST_POLICY >> 20} MiB for a policy. Check that it "
            "is the file that select wrote."
        )
    try:
        try:
            return cs.Policy.from_json(text)
        except OtherKindError:
            return cs.Ladder.from_json(text)
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None


def read_policy(name: str) -> cs.Policy:
    if isinstance(stored := read_stored(name), cs.Ladder):
        raise UserError(
            f"{name} is a ladder, which only apply and sql take. Test it with Ladder.evaluate."
        )
    return stored


def score_column(stored: cs.Policy | cs.Ladder, given: str | None) -> str:
    if given is None and getattr(stored, "model", None) is None:
        kind = type(stored).__name__.lower()
        raise UserError(f"The {kind} does not name its model. Name the column, with --score.")
    return str(getattr(stored, "model", None)) if given is None else given
