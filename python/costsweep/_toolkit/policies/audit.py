"""Drawing the unflagged cases that are to be labelled."""

import hashlib
from typing import Any

import numpy as np

from costsweep._core.engine import RuleOnRows, match_groups
from costsweep._core.engine.groups import comparable
from costsweep._core.input.columns import Array
from costsweep._core.scalars import as_share
from costsweep._toolkit.intervals.resampling import draw_seeds


def draw_audit(flagged: Any, rate: float, seed: Any) -> Any:
    """Draw unflagged rows at random. Each has its own draw, which no other row's flag moves."""
    rate = _as_rate(rate)
    if isinstance(flagged, bool) and not isinstance(seed, np.random.Generator | None):
        raise ValueError(
            "With one seed, every single score would get the same draw. Pass a Generator as the "
            "seed, or none."
        )
    if seed is not None and not isinstance(seed, np.random.Generator):
        # The same seed may have split or simulated these rows, and would then draw those again.
        seed = np.random.SeedSequence(seed, spawn_key=tuple(b"audit"))
    drawn = (np.random.default_rng(seed).random(np.shape(flagged)) < rate) & np.logical_not(flagged)
    return drawn if drawn.ndim else bool(drawn)


def draw_episodes(
    flagged: Array, rate: float, seed: Any, batch: RuleOnRows, earlier: RuleOnRows | None
) -> Array:
    """Draw whole episodes that have raised no alert.

    An episode's draw follows from its name and the seed, so it is the same in every batch.
    """
    rate, episodes, ids = _as_rate(rate), batch.episodes, batch.episode_ids
    assert episodes
    assert ids
    examples = episodes.one_each(np.arange(len(flagged)))
    parts = [ids, *([batch.periods] if batch.periods and batch.stated.splits_episodes else [])]
    names = (map(comparable(x.names)[1].__getitem__, x.of_row[examples].tolist()) for x in parts)
    key = draw_seeds(0 if seed is None else seed, 1).item().to_bytes(8, "little")
    texts = (
        repr([_plain(x) for x in name]).encode(errors="backslashreplace")
        for name in zip(*names, strict=True)
    )
    digests = b"".join(hashlib.blake2b(x, digest_size=8, key=key).digest() for x in texts)
    is_drawn = np.frombuffer(digests, "<u8") / 2**64 < rate
    is_drawn[episodes.of_row[flagged]] = False
    if earlier and earlier.episode_ids and not batch.stated.splits_episodes:
        alerted = match_groups(
            earlier.episode_ids, ids, batch.stated.episode, ("earlier", "cost_data")
        )
        is_drawn[alerted[alerted >= 0]] = False
    return np.asarray(is_drawn[episodes.of_row])


def _as_rate(rate: float) -> float:
    if not (rate := as_share(rate, "rate")):
        raise ValueError("rate must be above 0, such as 0.02 to audit 2% of the unflagged rows.")
    return rate


def _plain(name: Any) -> Any:
    """Return a name in one spelling, so that 7.0 and a file's "7" are drawn as 7 is."""
    if isinstance(name, tuple):
        return [_plain(x) for x in name]
    return str(int(name) if isinstance(name, float) and name.is_integer() else name).removesuffix(
        ".0"
    )
