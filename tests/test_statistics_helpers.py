"""The comparison on which the physics tests rest can fail."""

import numpy as np
import pytest
from statistics_helpers import assert_agree


@pytest.mark.parametrize(
    ("ours", "se", "theirs", "message"),
    [
        (1.03, 0.005, 1, "against"),
        (1, 0.02, 1, "too noisy"),
        ([1, 1e-6], [0.005, 1e-6], [1, 1e-6], "too noisy"),
        (0, 0.005, 0, "too noisy"),
        (1, np.inf, 1, "against|too noisy"),
        (1, np.nan, 1, "against"),
        (np.nan, 0.005, 1, "against"),
        (1 + 1e-9, 0, 1, "against"),
    ],
)
def test_a_difference_or_a_wide_error_fails(ours, se, theirs, message):
    assert_agree([1.01, 0], [0.005, 0], [1, 0], precision=0.05)
    with pytest.raises(AssertionError, match=message):
        assert_agree(ours, se, theirs, precision=0.05)
