"""A scan that cameras took: the detectors that their pixels are pooled onto, and their values."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from mcfmt.data.measurements import Channels
from mcfmt.data.recordings import Reading, channels_of, reading_of
from mcfmt.errors import InputError, concerning
from mcfmt.scene.cameras.patches import Patches
from mcfmt.scene.cameras.pooling import Pooling
from mcfmt.scene.cameras.readout import Readout, View
from mcfmt.scene.cameras.sight import seen_points
from mcfmt.scene.optodes import Detector
from mcfmt.scene.volume import Volume
from mcfmt.study.scans.frames import Album
from mcfmt.study.scans.living_images import LivingAlbum
from mcfmt.study.scans.posing import Posing
from mcfmt.study.scans.shots import Shot, shots_of
from mcfmt.study.schema.data import Data, Scan


def album_of(
    scan: Scan, keys: Data, data_dir: Path, body: Volume, sources: Sequence[str]
) -> Album | LivingAlbum:
    """`scan` is the study's measurements, which are `keys`, or their baseline or reference."""
    if scan.living_image:
        return LivingAlbum(data_dir, scan.living_image, keys.calibrated, is_lit=any(sources))
    return Album(data_dir, body, scan.saturation, keys.gates.count if keys.gates else 1)


class Rig:
    """The detectors are those of the study's own `measurements`; a reference scan shares them.

    `sources` are named as the study gives them, or [""] for luminescence. `patch` is as `Pooling`
    takes it.
    """

    def __init__(
        self,
        data_dir: Path,
        body: Volume,
        sources: Sequence[str],
        keys: Data,
        posing: Posing,
        patch: float | str,
    ) -> None:
        self.body, self._folder, self._sources, self._keys = body, data_dir, sources, keys
        self.album = album_of(keys, keys, data_dir, body, sources)
        self._posing, self.shots = posing, shots_of(posing.of(keys), sources)
        self.views = self._views(self.album, self.shots)
        lit = [shot.sources for shot in self.shots]
        self._pooling = Pooling(body, self.views, lit, patch, keys.max_angle)

    def _views(self, album: Album | LivingAlbum, shots: Sequence[Shot]) -> list[View]:
        found = []
        for shot in shots:
            with concerning(shot.field):
                found.append(View(shot.pose, album.shape(shot), shot.keys.binning))
                seen_points(self.body, shot.pose, (1, 1))  # refuses a pinhole in the body
        return found

    @property
    def patches(self) -> Patches | None:
        return self._pooling.patches

    def _readouts(self, shots: Sequence[Shot], views: Sequence[View]) -> list[Readout]:
        found, by_camera = [], dict[int, list[Readout]]()
        for index, (shot, view) in enumerate(zip(shots, views, strict=True)):
            with concerning(shot.field):
                found.append(self._pooling.readout(view, index))
            by_camera.setdefault(shot.number, []).append(found[-1])
        for number, readouts in by_camera.items():
            with concerning(f"cameras[{number}]"):
                self._pooling.require_sight(readouts)
        return found

    @cached_property
    def _own_readouts(self) -> list[Readout]:
        return self._readouts(self.shots, self.views)

    @property
    def detectors(self) -> Sequence[Detector | None]:
        return self._pooling.detectors(self._own_readouts)

    @property
    def pairs(self) -> set[tuple[str, str]]:
        """The names of each source, with those of the detectors that are in view under it."""
        each = zip(self.shots, self._own_readouts, strict=True)
        return {(s, d.name) for shot, own in each for s in shot.sources for d in own.detectors}

    @cached_property
    def readings(self) -> list[Reading]:
        return self._read(self.album, self.shots, self._own_readouts)

    def _read(
        self, album: Album | LivingAlbum, shots: Sequence[Shot], readouts: Sequence[Readout]
    ) -> list[Reading]:
        found = []
        for shot, readout in zip(shots, readouts, strict=True):
            with concerning(shot.field):
                found.append(reading_of(album.recording(shot), self.body, readout, album.gates))
        return found

    def channels(self, scan: Scan) -> Channels:
        times = self._keys.gates.times() if self._keys.gates else None
        if scan is self._keys:
            return channels_of(self.readings, times)
        album, shots = (
            album_of(scan, self._keys, self._folder, self.body, self._sources),
            shots_of(self._posing.of(scan), self._sources),
        )
        readouts = self._readouts(shots, self._views(album, shots))
        if not {d for readout in readouts for d in readout.detectors} <= set(self.detectors):
            raise InputError("cameras: their views differ from the measurements'; give the same")
        return channels_of(self._read(album, shots, readouts), times)
