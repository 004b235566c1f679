"""Random mice, as a lab has them: a CT, optodes and scans, with a truth that the fit never sees.

A mouse is a piece of Digimouse's trunk, scaled, bent and turned, whose soft organs have slipped
against its skeleton. Its optics come from another table than the presets, and vary within each
organ. No part of the truth is drawn from the fit's priors: the fields are sums of a few plane
waves, and the organs' optics are uniform in their logarithms.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

import mcfmt
from mcfmt.scene.vectors import Floats

Random = np.random.Generator
VOXEL = 0.4
# Digimouse's labels; the HU; μa and μs′ in 1/mm at 750 nm, near Alexandrakis et al. (2005).
ORGANS = {
    "body": ((), 40, 0.024, 0.75),
    "bone": ((2,), 700, 0.018, 1.9),
    "lung": ((21,), -550, 0.055, 1.5),
    "heart": ((9,), 50, 0.035, 0.85),
    "liver": ((18,), 60, 0.105, 0.65),
    "spleen": ((16,), 55, 0.115, 0.65),
    "kidney": ((19,), 40, 0.04, 1.7),
    "stomach": ((15,), 10, 0.008, 1.35),
    "bladder": ((13,), 5, 0.005, 0.4),
}
LABEL = {name: k for k, name in enumerate(ORGANS, 1)}
_BEND = 0.7  # mm, along each axis
_MUA_STEPS, _MUSP_STEPS = np.linspace(-0.45, 0.45, 7), np.array([-0.12, 0, 0.12])


def waves(points: Floats, wavelength: float, random: Random, count: int = 6) -> Floats:
    """A field of unit variance over points [..., 3], of waves half to twice so long."""
    ways = Rotation.random(count, random).apply([1, 0, 0])
    ways *= 2 * np.pi / wavelength * 2 ** random.uniform(-1, 1, (count, 1))
    phases = points @ ways.T + random.uniform(0, 2 * np.pi, count)
    return np.cos(phases).sum(axis=-1) * np.sqrt(2 / count)


@dataclass(frozen=True, eq=False)
class Original:
    """What mice are made from: labels of `LABEL`, with y along the animal. `middle` is its trunk's,
    and `slip` how far the soft organs are to move along each axis, in mm."""

    labels: np.ndarray
    voxel: float
    middle: tuple[float, float, float]
    slip: float


@cache
def _digimouse() -> Original:
    file = Path(os.environ.get("MCFMT_DATA", "data")) / "atlases/digimouse.mat"
    table = np.array([0] + 21 * [1], np.uint8)
    for name, (labels, *_) in ORGANS.items():
        table[list(labels)] = LABEL[name]
    return Original(table[loadmat(file)["digimouse"]], 0.2, (18, 52, 10), slip=1.0)


@dataclass(frozen=True, eq=False)
class Mouse:
    """`labels` are those of `LABEL`. The trunk lies along the grid's `axis`."""

    labels: np.ndarray
    grid: mcfmt.Grid
    axis: int

    @classmethod
    def drawn(cls, random: Random, original: Original | None = None) -> "Mouse":
        original = original or _digimouse()
        axis = int(random.integers(3))
        half = np.roll([13.2, 20, 20], axis)
        grid = mcfmt.Grid.covering(tuple(-half), tuple(half), VOXEL)
        points = np.stack(np.broadcast_arrays(*grid.centres()), axis=-1)
        roll = [random.uniform(-180, 180), *random.uniform(-6, 6, 2)]
        turn = Rotation.from_euler("yxz", np.add(roll, [0, 180 * random.integers(2), 0]), True)
        upright = turn.apply(np.roll(points, 1 - axis, axis=-1).reshape(-1, 3))
        place = upright.reshape(points.shape) / random.uniform(0.88, 1.1, 3)
        place += np.add(original.middle, [0, random.uniform(-4, 4), 0])

        def moved(length: float) -> Floats:
            return np.stack([waves(points, length, random) for _ in range(3)], axis=-1)

        def at(where: Floats) -> np.ndarray:
            cells = np.moveaxis(where / original.voxel, -1, 0)
            return ndimage.map_coordinates(original.labels, cells, order=0)

        place += _BEND * moved(50)
        frame, soft = at(place), at(place + original.slip * moved(40))
        is_soft = (frame == 1) | (frame > LABEL["lung"])
        labels = np.where(is_soft, np.where(soft > LABEL["lung"], soft, 1), frame)
        # Limbs that the cut has parted from the trunk are left out.
        body = ndimage.gaussian_filter(1.0 * (labels > 0), 1.5, mode="nearest") > 0.5
        pieces = ndimage.label(body)[0]
        body = pieces == np.bincount(pieces[body]).argmax()
        return cls((np.maximum(labels, 1) * body).astype(np.uint8), grid, axis)

    @property
    def points(self) -> Floats:
        return np.stack(np.broadcast_arrays(*self.grid.centres()), axis=-1)

    def ct(self, random: Random) -> Floats:
        """In HU, blurred and noisy, with gas in the stomach, on a flat bed that touches it."""
        values = np.array([-1000.0, *(organ[1] for organ in ORGANS.values())])[self.labels]
        gas = (self.labels == LABEL["stomach"]) & (waves(self.points, 6, random) > 1.2)
        values[gas] = -900
        height = self.points[..., (self.axis + 1) % 3]
        under = height[self.labels > 0].min() - height
        values[(under > 0) & (under < 0.9)] = 120
        return ndimage.gaussian_filter(values, 0.6) + random.normal(0, 40, values.shape)

    def volumes(self, random: Random, spectra: Floats | None = None) -> Iterator[mcfmt.Volume]:
        """At excitation and at emission, or with each of the factors `spectra` [organ, 2] on the
        optics. Each organ is split into levels of μa and μs′."""
        levels = [
            np.abs(sd * waves(self.points, 12, random, 12)[..., None] - steps).argmin(axis=-1)
            for sd, steps in ((0.2, _MUA_STEPS), (0.08, _MUSP_STEPS))
        ]
        shape = len(ORGANS), len(_MUA_STEPS), len(_MUSP_STEPS)
        labels = 1 + np.ravel_multi_index((self.labels.clip(1) - 1, *levels), shape)
        optics = np.array([organ[2:] for organ in ORGANS.values()])
        optics *= np.exp(random.uniform(-0.45, 0.45, optics.shape))
        apart = (1.0, 0.97) * np.exp(random.uniform(-1, 1, optics.shape) * (0.1, 0.02))
        g = random.uniform(0.8, 0.92)
        for own in (optics, optics * apart) if spectra is None else optics * spectra:
            media = {}
            for label, (organ, a, s) in enumerate(np.ndindex(shape), 1):
                mua, musp = own[organ] * np.exp([_MUA_STEPS[a], _MUSP_STEPS[s]])
                media[label] = mcfmt.Medium.reduced(mua=mua, musp=musp, g=g, n=1.37)
            inside = (labels * (self.labels > 0)).astype(np.uint8)
            yield mcfmt.Volume(inside, media, voxel=VOXEL, origin=self.grid.origin)

    def optodes(self) -> dict[str, list]:
        """Rings of 10 sources and of 13 detectors, half a mm off the skin and facing it."""
        smooth = ndimage.gaussian_filter(1.0 * (self.labels > 0), 3, mode="nearest")
        inward, middle = np.gradient(smooth), self.points[self.labels > 0].mean(axis=0)

        def read(field: Floats, points: Floats) -> Floats:
            return ndimage.map_coordinates(field, self.grid.coordinates(points).T - 0.5, order=1)

        def rings(heights: Floats, count: int) -> Iterator[tuple[Floats, Floats]]:
            for ring, height in enumerate(heights):
                for angle in 2 * np.pi * (np.arange(count) + ring / 2) / count:
                    way = np.roll([0, np.cos(angle), np.sin(angle)], self.axis)
                    ray = middle + np.arange(0, 19, 0.1)[:, None] * way
                    ray[:, self.axis] = height
                    skin = ray[np.argmax(read(smooth, ray) < 0.4)][None]
                    normal = np.ravel([read(each, skin) for each in inward])
                    normal /= np.linalg.norm(normal)
                    yield skin[0] - 0.5 * normal, normal

        sources = [mcfmt.Pencil(*ray) for ray in rings(np.linspace(-10, 10, 5), 10)]
        detectors = [mcfmt.Detector(*ray, radius=1.5) for ray in rings(np.linspace(-11, 11, 6), 13)]
        return {
            role: [replace(each, name=f"{role[0].upper()}{k}") for k, each in enumerate(own, 1)]
            for role, own in (("source", sources), ("detector", detectors))
        }
