"""The physics suite runs with and without weight windows, on each back end of --device.

"scalar" is the GPU's thread body compiled for the CPU.
"""

from functools import partial

import pytest

import mcfmt


@pytest.fixture(params=[False, True], ids=["plain", "windows"])
def options(request, device):
    return {"device": device, "threads": 1, "variance_reduction": request.param}


@pytest.fixture
def simulate(options):
    return partial(mcfmt.simulate, **options)


@pytest.fixture
def monte_carlo(options):
    return partial(mcfmt.monte_carlo, **options)
