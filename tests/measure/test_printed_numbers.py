import math

import numpy as np
import pytest

from costsweep._core.engine import next_lower
from costsweep._core.formatting import (
    describe_breach,
    format_percent,
    format_share,
    format_threshold,
)
from costsweep._core.input.columns import are_decisions


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.float16])
def test_a_short_threshold_makes_the_same_decisions(kind):
    rng = np.random.default_rng(0)
    for _ in range(300):
        top = kind(rng.normal() * 10.0 ** rng.integers(-3, 4))
        below = min(
            kind(top - abs(top) * 10 ** rng.uniform(-17, 0.5)), np.nextafter(top, kind(-np.inf))
        )
        scores, shown = np.array([below, top]), float(format_threshold(top, below))
        assert (scores >= kind(shown)).tolist() == [False, True]
        assert (scores.astype(float) >= shown).tolist() == [False, True]


@pytest.mark.parametrize(
    ("threshold", "below", "frozen", "text"),
    [
        (0.73456789, 0.69, False, "0.7"),
        (0.73456789, 0.7, False, "0.73"),
        (0.73456789, 0.69, True, "0.7345"),
        (0.73456789, -math.inf, False, "0.7345"),
        (-0.123, -0.5, False, "-0.2"),
        (1234.5, 9, False, "1234"),
        (1.234e-12, 1.1e-12, False, "1.2e-12"),
        (0.1 + 0.2, 0.3, True, "0.30000000000000004"),
        (0.7000001, float(np.float32(0.7)), False, "0.7000001"),  # float32 rounds 0.7 down to it
        (-0.0, -1, False, "0"),
        (math.inf, 3, False, "inf"),
    ],
)
def test_short_thresholds(threshold, below, frozen, text):
    assert format_threshold(threshold, below, frozen=frozen) == text


def test_rounding_hides_no_breach_and_no_rare_case():
    breach = describe_breach("max_alert_rate", 0.1, 0.1000004)
    assert breach == "the limit of at most 10% of cases flagged, with 10.00004%"
    assert list(map(format_share, [0, 0.0002, 0.9998, 1])) == ["0.0%", "0.02%", "99.98%", "100.0%"]
    assert [format_percent(x) for x in (0.999999, 1)] == ["99.9999%", "100%"]


def test_a_long_column_is_read_to_its_end():
    scores = np.r_[np.zeros(200_000), 0.7, 1].astype(np.float32)
    assert next_lower(scores, 0.7) == next_lower(scores, 1) == scores[-2]  # just below 0.7
    assert next_lower(scores, 0) == -math.inf
    assert (are_decisions(scores[:-2]), are_decisions(scores)) == (True, False)
