"""A CT's values as Hounsfield units, without the padding around its field of view."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError

Field = NDArray[np.float32]

AIR, GAS, SKIN, SOFT = -1000.0, -820.0, -500.0, 40.0
_LUNG, _BONE = -300.0, 300.0
_DENSEST = 2000.0  # so that metal spreads no further than bone


class Thresholds(NamedTuple):
    """In the file's own units. Those that are None are the usual ones, if it is in HU."""

    skin: float | None = None
    lung: float | None = None
    bone: float | None = None


@dataclass(frozen=True)
class Units:
    """`air` and `skin` are the file's values for −1000 and −500 HU. `lung` and `bone` are in HU."""

    air: float
    skin: float
    lung: float
    bone: float
    padding: float | None

    @classmethod
    def of(cls, sample: NDArray[Any], given: Thresholds) -> "Units":
        """Judge them from evenly spread voxels of a CT, which include its corners."""
        padding, values = _padding(sample), sample[np.isfinite(sample)].astype(float)
        if not values.size or not np.ptp(values):
            raise InputError("has one value throughout; check the file")
        rest = values[values != padding]
        is_hounsfield = _is_hounsfield(values, rest)
        if given.skin is None and not is_hounsfield:
            if rest.size and rest.max() < SKIN and abs(np.median(rest) - AIR) < 200:
                raise InputError("shows nothing but air; check the file")
            raise InputError(_complaint(values, rest))
        skin = SKIN if given.skin is None else given.skin
        if not values.min() < skin < values.max():
            raise InputError(
                f"thresholds.skin is {skin:g}, and its values run from {values.min():g} to "
                f"{values.max():g}; give one between the air's and the tissue's"
            )
        air = _air(values, rest, skin)

        def level(own: float | None, usual: float, never: float) -> float:
            if own is None:
                own = usual if is_hounsfield else never
            return AIR + (own - air) * (SKIN - AIR) / (skin - air)

        lung, bone = level(given.lung, _LUNG, -np.inf), level(given.bone, _BONE, np.inf)
        return cls(air, skin, lung, bone, padding)

    def hounsfield(self, values: NDArray[Any]) -> Field:
        """Convert whole rows of voxels, which run along the last axis."""
        found = values.astype(np.float32)
        found -= self.air
        found *= (SKIN - AIR) / (self.skin - self.air)
        found += AIR
        found[~(found > 2 * AIR)] = AIR  # also what is not a number
        if self.padding is not None:
            # The field of view is convex, so padding lies at a row's two ends.
            is_equal = values == self.padding
            found[np.logical_and.accumulate(is_equal, axis=-1)] = AIR
            found[np.logical_and.accumulate(is_equal[..., ::-1], axis=-1)[..., ::-1]] = AIR
        return np.minimum(found, max(_DENSEST, 2 * self.bone), out=found)


def _padding(sample: NDArray[Any]) -> float | None:
    """Return the value that fills the corners, if it is zero or the least or greatest of all."""
    corners = sample[np.ix_(*[[0, -1]] * 3)]
    finite = sample[np.isfinite(sample)]
    for value in (0, finite.min(initial=0), finite.max(initial=0)):
        if np.sum(corners == value) >= 2 and np.mean(sample == value) > 0.02:
            # A made-up CT may have a bed across its corners, as even as the body on it.
            return None if SKIN < value < _DENSEST and value else float(value)
    return None


def _is_hounsfield(values: NDArray[Any], rest: NDArray[Any]) -> bool:
    matter = rest[rest > SKIN]
    has_air = np.mean(np.abs(values - AIR) < 200) > 0.01
    return bool(has_air and matter.size and np.mean(np.abs(matter) < 250) > 0.15)


def _air(values: NDArray[Any], rest: NDArray[Any], skin: float) -> float:
    """Where little but padding lies below the skin's value, the padding is the air."""
    is_own = np.sum(rest < skin) > 0.3 * np.sum(rest > skin)
    return float(np.median(rest[rest < skin] if is_own else values[values < skin]))


def _complaint(values: NDArray[Any], rest: NDArray[Any]) -> str:
    """Say which values the air and the tissue have, and the thresholds that follow from them."""
    has_own_air = np.ptp(rest) and rest.std() > 0.5 * abs(np.median(rest) - rest.min())
    pool = rest if has_own_air or rest.size > values.size / 2 else values
    pool = pool if np.ptp(pool) else values
    middle = pool.mean()
    for _ in range(10):
        air, soft = np.median(pool[pool <= middle]), np.median(pool[pool > middle])
        middle = (air + soft) / 2
    skin, lung, bone = air + (soft - air) * (np.array([SKIN, _LUNG, _BONE]) - AIR) / (SOFT - AIR)
    return (
        f"is not in Hounsfield units: its air seems to be {air:.4g} and its tissue {soft:.4g}, not "
        f"-1000 and near 0; convert it, or give its own thresholds, such as thresholds: {{skin: "
        f"{skin:.4g}, lung: {lung:.4g}, bone: {bone:.4g}}}. For an MRI give only skin"
    )
