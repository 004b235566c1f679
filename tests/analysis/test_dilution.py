"""The line through a dilution series."""

import numpy as np
import pytest

from mcfmt.analysis.dilution import Point, fit_line
from mcfmt.errors import InputError

PMOL = np.array([0, 0.5, 1, 2, 4, 8, 16, 32])


def points(amounts, pmol=PMOL, shared=0.1):
    halves = 2 * np.hypot(0.1, shared * np.array(amounts))
    each = enumerate(zip(pmol, amounts, halves, strict=True))
    return [Point(f"s{k}", x, y, y - half, y + half, 0.33) for k, (x, y, half) in each]


def test_the_factor_has_the_error_that_the_scans_share():
    line = fit_line(points(0.05 + 3 * PMOL))
    assert (line.factor, line.intercept, line.r2, line.most) == pytest.approx((3, 0.05, 1, 32))
    assert line.stderr == pytest.approx(0.3, rel=0.05)
    assert line.least == pytest.approx(0.11)


def test_the_factors_interval_holds_and_no_sound_series_is_refused():
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        amounts = 3 * PMOL * random.normal(1, 0.05, 8) + random.normal(0, 0.1, 8)
        line = fit_line(points(amounts, shared=0))
        held.append(abs(line.factor - 3) < 1.96 * line.stderr)
    assert np.mean(held) > 0.9


def test_levels_that_saturate_are_left_out():
    line = fit_line(points(np.minimum(3 * PMOL, 30)))
    assert (line.factor, line.most, len(line.used)) == pytest.approx((3, 8, 6))


def test_blanks_that_scatter_raise_the_limit():
    line = fit_line(points([-0.15, 0, 0.15, 3, 6, 12], [0, 0, 0, 1, 2, 4]))
    assert line.least == pytest.approx(3.3 * 0.15 / 3)


@pytest.mark.parametrize(
    ("amounts", "message"),
    [
        (3 * PMOL * np.where(PMOL == 4, 10, 1), "no line, least of all s4"),
        (3 * PMOL * np.where(PMOL == 2, 0.5, 1), "no line, least of all s3"),
        (3 * PMOL[::-1], "no line"),
        (0 * PMOL, "add stronger ones"),
    ],
)
def test_a_series_that_is_no_line_is_refused(amounts, message):
    with pytest.raises(InputError, match=message):
        fit_line(points(amounts))
