"""How far the Green's functions are traced, where a study gives no `photons`."""

# Monte Carlo's standard deviation of an amount, over the width of its interval. Above this, the
# functions that count are topped up: so many times at most, and each time by this factor at most.
MOST_SHARE, MOST_TOP_UPS, MOST_GROWTH = 1 / 8, 2, 10

# By role: the error of a cube for a lone optode, and the most optodes that count as sharing it. A
# source also gives the excitation at each far detector, whose errors no other source averages out.
_SHARING = {"source": (0.014, 32), "detector": (0.02, 128)}
_FEWEST = 4
# Photons × (a cube's error)²: in a mouse, and in a body so dark that it gets no more.
USUAL_SPREAD, _MOST_SPREAD = 300, 2000


def cube_error(role: str, optodes: int | None) -> float:
    """Return the error at which a function stops. `optodes` is None for a camera's many.

    The errors of a role's functions average out in an amount. Their count is rounded down to a
    power of two, so that one more optode seldom changes the others.
    """
    alone, most = _SHARING[role]
    count = min(max(optodes or most, _FEWEST), most)
    return alone * (2 ** (count.bit_length() - 1)) ** 0.5


def most_photons(error: float) -> int:
    return round(_MOST_SPREAD / error**2)
