"""How an optode's light is spread across its axis.

Lengths are in mm, and points are [n, 2] along the optode's `transverse_axes`.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mcfmt.scene.vectors import Floats

_MOST_STEPS, _SPOKES = 24, 6
# A wide beam misses the body if none of so many rays meets it. MCX gives up after as many.
_PROBES = 1000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_WAISTS = 3  # beyond them lies 1.5 × 10⁻⁸ of a Gaussian's light


class Profile:
    sampler: ClassVar[str]  # what Monte Carlo draws it by: one of the kernel's SAMPLERS

    @property
    def reach(self) -> float:
        """The radius that holds all of the light."""
        raise NotImplementedError

    def parameters(self, voxel: float) -> dict[str, float]:
        """The fields of the kernel's APERTURE that the sampler reads, with lengths in voxels."""
        raise NotImplementedError

    def points(self, spacing: float) -> Floats:
        """About `spacing` apart, each with an equal share of the light."""
        raise NotImplementedError

    def probes(self) -> Floats:
        """Enough points to tell whether any of the light meets the body."""
        return self.points(self.reach / _MOST_STEPS)


@dataclass(frozen=True)
class Point(Profile):
    sampler = "point"
    reach = 0.0

    def parameters(self, voxel: float) -> dict[str, float]:
        return {}

    def points(self, spacing: float) -> Floats:
        return np.zeros((1, 2))


@dataclass(frozen=True)
class Square(Profile):
    sampler = "square"
    side: float

    @property
    def reach(self) -> float:
        return self.side / math.sqrt(2)

    def parameters(self, voxel: float) -> dict[str, float]:
        return {"size": self.side / 2 / voxel}

    def points(self, spacing: float) -> Floats:
        steps = (shares(self.side, spacing) - 0.5) * self.side
        return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


class _Radial(Profile):
    def _radii(self, shares: Floats) -> Floats:
        """Those that part these shares of the light from the rest."""
        raise NotImplementedError

    def _wheel(self, width: float, spacing: float) -> Floats:
        radii = self._radii(shares(width, spacing))
        spokes = _SPOKES * math.ceil(min(radii.max() / spacing, 8))
        return (radii[:, None, None] * _ways(2 * np.pi * np.arange(spokes) / spokes)).reshape(-1, 2)

    def probes(self) -> Floats:
        turns = np.arange(_PROBES)
        return self._radii((turns + 0.5) / _PROBES)[:, None] * _ways(turns * _GOLDEN_ANGLE)


@dataclass(frozen=True)
class Round(_Radial):
    """Even from `inner_radius` to `radius`."""

    sampler = "round"
    radius: float
    inner_radius: float = 0.0

    @property
    def reach(self) -> float:
        return self.radius

    def parameters(self, voxel: float) -> dict[str, float]:
        return {"size": self.radius / voxel, "hole": (self.inner_radius / self.radius) ** 2}

    def points(self, spacing: float) -> Floats:
        return self._wheel(self.radius - self.inner_radius, spacing)

    def _radii(self, shares: Floats) -> Floats:
        return np.sqrt(self.inner_radius**2 + (self.radius**2 - self.inner_radius**2) * shares)


@dataclass(frozen=True)
class Enclosure(Round):
    """A sphere that takes all light which leaves the body within it."""

    sampler = "ball"


@dataclass(frozen=True)
class Bell(_Radial):
    """A Gaussian that falls to 1/e² at the radius `waist`."""

    sampler = "gaussian"
    waist: float

    @property
    def reach(self) -> float:
        return _WAISTS * self.waist

    def parameters(self, voxel: float) -> dict[str, float]:
        return {"size": self.waist / voxel}

    def points(self, spacing: float) -> Floats:
        return self._wheel(2 * self.waist, spacing)

    def _radii(self, shares: Floats) -> Floats:
        return self.waist * np.sqrt(-np.log(shares) / 2)


def shares(width: float, spacing: float) -> Floats:
    """The middles of equal parts of (0, 1), about one for each `spacing` in `width`."""
    count = int(np.clip(math.ceil(width / spacing), 2, _MOST_STEPS))
    return (np.arange(count) + 0.5) / count


def _ways(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])
