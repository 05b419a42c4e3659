"""What sentences call a case and the positive class, which a front end may let its user name."""

import contextlib
import contextvars
import re
from collections.abc import Iterator
from typing import NamedTuple


class _Names(NamedTuple):
    case: str | None = None  # the singular, and after a slash any irregular plural
    positive: str | None = None
    has_episodes: bool = False  # so that the case's name is an episode's, and not a row's


_OWN_WORDS = re.compile(
    r"(?i)\b(real (cases|episodes|rows?)|a case|an episode|cases|episodes)\b|(?<=are )real\b"
)
_UNNAMED = _Names()
_NAMES = contextvars.ContextVar("names", default=_UNNAMED)


@contextlib.contextmanager
def naming(case: str | None, positive: str | None) -> Iterator[None]:
    """Write the block's sentences with these nouns, such as "payment" and "fraud"."""
    token = _NAMES.set(_Names(case, positive))
    try:
        yield
    finally:
        _NAMES.reset(token)


def name_episodes() -> None:
    """Give the case's name to episodes, for the rest of a `naming` block."""
    _NAMES.set(_NAMES.get()._replace(has_episodes=True))


class _Nouns:
    """The words for the current `naming` block, or the library's own outside one."""

    @property
    def case(self) -> str:
        return self._of_rows()[0]

    @property
    def cases(self) -> str:
        return self._of_rows()[1]

    @property
    def a_case(self) -> str:
        return _with_article(self.case)

    @property
    def episode(self) -> str:
        return _forms(_NAMES.get().case or "episode")[0]

    @property
    def episodes(self) -> str:
        return _forms(_NAMES.get().case or "episode")[1]

    @property
    def an_episode(self) -> str:
        return _with_article(self.episode)

    @property
    def real(self) -> str:
        """What a positive case is, as in "12 are real"."""
        return _NAMES.get().positive or "real"

    @property
    def real_cases(self) -> str:
        name = _NAMES.get().positive
        return f"cases of {name}" if name else f"real {self.cases}"

    @property
    def real_episodes(self) -> str:
        name = _NAMES.get().positive
        return f"{self.episodes} with {name}" if name else f"real {self.episodes}"

    @property
    def real_row(self) -> str:
        name = _NAMES.get().positive
        return f"row labelled {name}" if name else "positive row"

    @property
    def real_rows(self) -> str:
        name = _NAMES.get().positive
        return f"rows labelled {name}" if name else "positive rows"

    def fill(self, constant: str) -> str:
        """Put the nouns in one of the library's own constants, which holds no text of a user's."""

        def noun(words: re.Match[str]) -> str:
            named: str = getattr(self, words[0].lower().replace(" ", "_"))
            return capitalized(named) if words[0][0].isupper() else named

        return _OWN_WORDS.sub(noun, constant)

    def _of_rows(self) -> tuple[str, str]:
        case, _, has_episodes = _NAMES.get()
        return _forms("case" if case is None else "row" if has_episodes else case)


NOUNS = _Nouns()


def capitalized(text: str) -> str:
    """Start a sentence with a capital, and leave any others, as in "ICU stays"."""
    return text[:1].upper() + text[1:]


def _forms(name: str) -> tuple[str, str]:
    """Return a noun's singular and its plural."""
    one, _, many = name.partition("/")
    if re.search("[^aeiou]y$", one):
        return one, many or f"{one[:-1]}ies"
    return one, many or one + ("es" if re.search("(s|x|z|ch|sh)$", one) else "s")


def _with_article(noun: str) -> str:
    return f"{'an' if re.match('(?i)[aeio]|u(?!s|ni)', noun) else 'a'} {noun}"
