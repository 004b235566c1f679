"""A study's frames beside its body, as the fit and the check of their poses take them."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from mcfmt.analysis.checks.outline import Sighting
from mcfmt.analysis.pose.clues import Take
from mcfmt.errors import concerning
from mcfmt.scene.cameras.readout import binned
from mcfmt.scene.cameras.silhouette import Plane, silhouette
from mcfmt.scene.optodes import Optode
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume
from mcfmt.study.scans.frames import Album
from mcfmt.study.scans.living_images import LivingAlbum
from mcfmt.study.scans.rig import Rig
from mcfmt.study.scans.shots import Shot
from mcfmt.text import name_key

WIDEST = 5.0  # mm from a source's middle; wider light does not fade with the distance from that
_MOST_PIXELS = 160  # along a side
_MOST_VIEWS, _MOST_FRAMES = 24, 120


def _of_each_source(
    album: Album | LivingAlbum, shot: Shot, pictures: Iterable[Floats]
) -> Iterator[Plane]:
    """Yield the mean over its gates, on fewer pixels."""
    frame, pixel, total = album.shape(shot), shot.pose.pixel, np.zeros(1)
    k = min(math.ceil(max(frame) / _MOST_PIXELS), *frame)
    for count, picture in enumerate(pictures, 1):
        with np.errstate(invalid="ignore"):
            total = total + binned(np.nan_to_num(picture, posinf=np.inf), k) / binned(
                ~np.isnan(picture), k
            )
        if not count % album.gates:
            yield Plane(total / album.gates, -pixel * np.divide(frame, 2), k * pixel)
            total = np.zeros(1)


def sightings(rig: Rig, left_out: Collection[str]) -> list[Sighting]:
    """The frames of the sources that are `left_out` do not count."""
    found, several = [], len({shot.number for shot in rig.shots}) > 1
    unused = set(map(name_key, left_out))
    for shot, (camera, frame, _) in zip(rig.shots, rig.views, strict=True):
        total = np.zeros(1)
        planes = _of_each_source(rig.album, shot, rig.album.pictures(shot))
        for source, plane in zip(shot.sources, planes, strict=True):
            top = np.max(plane.values, where=np.isfinite(plane.values), initial=0)
            total = total + np.minimum(plane.values, top) * (name_key(source) not in unused)
        mean = Plane(total / len(shot.sources), plane.corner, plane.side)
        name = shot.field if several or shot.angle is None else f"{shot.angle:g}°"
        shape = silhouette(rig.body, camera, frame)
        found.append(Sighting(name, camera, mean, shape, shot.number, shot.angle))
    return found


def takes(
    album: Album | LivingAlbum, shots: Sequence[Shot], body: Volume, sources: Sequence[Optode]
) -> list[Take]:
    """Of enough of a stage's angles. `sources` are those that light the body."""
    shots = [shot for shot in shots if not shot.step % math.ceil(shot.steps / _MOST_VIEWS)]
    named, found = {name_key(source.name): source for source in sources}, []
    every = math.ceil(sum(len(shot.sources) for shot in shots) / _MOST_FRAMES)
    for shot in shots:
        with concerning(shot.field):
            shape = silhouette(body, shot.pose, album.shape(shot))
        total, spots, frames = np.zeros(1), [], []
        planes = _of_each_source(album, shot, album.pictures(shot, is_posed=False))
        for index, (name, plane) in enumerate(zip(shot.sources, planes, strict=True)):
            source, light = (
                named.get(name_key(name)),
                np.where(np.isinf(plane.values), np.nan, plane.values),
            )
            total = total + (light if source or not name else np.zeros(light.shape))
            is_spot = source and source.on_surface and source.profile.reach <= WIDEST
            if source and is_spot and not (index + shot.step) % every:
                spots.append(source)
                frames += [light] * bool(shot.keys.excitation)
        mean = Plane(total / len(shot.sources), plane.corner, plane.side)
        found.append(
            Take(shot.field, shot.pose, mean, shape, shot.number, shot.angle, spots, frames)
        )
    return found
