"""Errors and warnings keep their parts, so that a front end can word them without guessing."""

import ast
import pickle
from pathlib import Path

import pytest

import costsweep as cs
from costsweep._core.errors import prefixed, warn
from costsweep._core.messages import Column, Message, Remedy, Row, Term, Wording, join_messages


class Spoken(Wording):
    def term(self, term):
        return f"the <{term}>"

    def column(self, column):
        return f"the column {column.name}"

    def row(self, row):
        return f"line {row + 1}"

    def remedy(self, remedy):
        return f"see {remedy.name}."


MESSAGE = Message(
    "`y_true` has {found!r} at {row}. {first} of {column} is {share:.0%}. {advice}",
    found="y_true at `row` {5}",
    row=Row(3),
    first=Row(0),
    column=Column("cost_data", "y_true_hat"),
    share=0.5,
    advice=Remedy("help", "Call it."),
)


def test_a_message_is_the_librarys_sentence():
    assert str(ValueError(MESSAGE)) == (
        "y_true has 'y_true at `row` {5}' at row 3. Row 0 of cost_data['y_true_hat'] is 50%. "
        "Call it."
    )


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_front_end_words_the_parts_and_leaves_users_text(protocol):
    error = pickle.loads(pickle.dumps(ValueError(MESSAGE), protocol))  # as from a Dask worker
    assert Spoken().of(error) == (
        "The <y_true> has 'y_true at `row` {5}' at line 4. Line 1 of the column y_true_hat is "
        "50%. See help."
    )


def test_parts_survive_joining_prefixing_and_warning():
    both = join_messages(" and ", [Term("max_fpr"), Term("min_recall")])
    with pytest.raises(ValueError, match=r"^Row 5: ") as caught, prefixed("Row 5"):
        raise ValueError(Message("none meets {both}", both=both))
    assert Spoken().of(caught.value) == "Row 5: none meets the <max_fpr> and the <min_recall>"
    with pytest.warns(UserWarning, match="^max_fpr") as warned:
        warn(both)
    assert Spoken().of(warned[0].message) == "The <max_fpr> and the <min_recall>"


def test_every_template_is_a_literal():
    """Users' text in a template would have its braces and backticks taken for parts."""
    templates = [
        (path.name, node.lineno, node.args[0])
        for path in Path(cs.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Message"
    ]
    assert len(templates) > 20
    assert [x[:2] for x in templates if not isinstance(x[2], ast.Constant)] == []
