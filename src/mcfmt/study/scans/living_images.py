"""A study's Living Image folder, as the recording of its one camera."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.data.emission import OPEN, band_name
from mcfmt.data.measurements import Channels
from mcfmt.data.recordings import Recording
from mcfmt.errors import InputError
from mcfmt.io.formats.living_image import LivingImage
from mcfmt.scene.cameras.camera import Camera, Frame
from mcfmt.scene.cameras.sight import seen_points
from mcfmt.scene.optodes import Optode, Pattern
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume
from mcfmt.study.scans.shots import Shot
from mcfmt.study.schema import living_image

_SAMPLES = 4  # along a pixel's side


def per_irradiance(channels: Channels, sources: Sequence[Optode | None]) -> Channels:
    """The lamp is as bright whatever its stated size, but a source has unit power in all."""
    if sources[1:]:
        return channels
    if not isinstance(lamp := sources[0], Pattern):
        raise InputError("one click is lit from above; give its source as a wide pattern")
    light: Any = {key: values / math.prod(lamp.size) for key, values in channels.light().items()}
    return replace(channels, **light)


class LivingAlbum:
    """It serves as an `Album` does, with the fluorescent clicks or else the luminescent."""

    gates = 1

    def __init__(
        self, data_dir: Path, keys: living_image.LivingImage, calibrated: bool, *, is_lit: bool
    ) -> None:
        self._keys, self._image, self._is_lit = keys, LivingImage(data_dir / keys.folder), is_lit
        self._mouse, self._calibrated = self._image.mouse(keys.mouse, box=keys.box), calibrated

    def shape(self, shot: Shot) -> Frame:
        return self._mouse.shape

    @property
    def filters(self) -> str:
        return ", ".join(self._bands)

    @cached_property
    def _bands(self) -> list[str]:
        """The emission's. A sequence's clicks of the other kind are passed over."""
        keys, image = self._keys, self._image
        kind = "fluorescence" if self._is_lit else "luminescence"
        others = [click.band for click in image.clicks if click.is_fluorescent != self._is_lit]
        others += [image.through(keys.excitation)[0].band] if keys.excitation else []
        bands = [image.through(band)[0].band for band in keys.bands or ()]
        if unfit := [band for band in bands if band in others]:
            raise InputError(f"bands: {unfit[0]} is no {kind}; remove it")
        if not (bands := bands or [band for band in image.bands if band not in others]):
            raise InputError(
                f"{image.folder}: has only clicks through {', '.join(image.bands)}, and no "
                f"{kind}; give a folder with{'' if self._is_lit else 'out'} an excitation filter"
            )
        return bands

    @property
    def widths(self) -> dict[str, float]:
        """In nm, of the filters that the instrument has measured."""
        each = ((band, self._image.through(band)[0].passband) for band in self._bands)
        return {band_name(band): passband.width for band, passband in each if passband}

    def recording(self, shot: Shot) -> Recording:
        excitation, count = self._keys.excitation, len(shot.sources)
        for band in filter(None, [*self._bands, excitation]):
            if len(clicks := self._image.through(band)) != count:
                if not self._is_lit:
                    raise InputError(
                        f"{self._image.folder}: has {len(clicks)} clicks through {band}, as a "
                        "series in time does; name one click, or leave that band out of `bands`"
                    )
                raise InputError(
                    f"{self._image.folder}: has {len(clicks)} clicks through {band}, and the study "
                    f"{count} sources; list a source for each in their order, or name one click"
                )
        if self._calibrated and self._is_lit and (count == 1 or excitation):
            unknown = (
                "the scale of the excitation's clicks" if excitation else "the lamp's irradiance"
            )
            raise InputError(
                f"calibrated: the folder does not state {unknown}; remove that, and give a "
                "calibration"
            )
        return Recording(
            shot.pose,
            {band: self._mouse.frames(band) for band in self._bands},
            self._mouse.frames(excitation) if excitation else None,
            sources=shot.sources,
        )

    def pictures(self, shot: Shot, *, is_posed: bool = True) -> Iterator[Floats]:
        """The mouse's shape in the photograph or, in a box, its light."""
        if (cover := self._mouse.cover) is not None:
            return (cover for _ in shot.sources)
        frames = self._mouse.frames(self._keys.excitation or self._bands[0])
        return (frame.picture() for frame in frames)

    def surface_flux(self, camera: Camera, region: Volume, band: str) -> float | None:
        """In photons/s over the region as the camera sees it, by default in the first band.

        For luminescence it is that of the open filter, or else the bands' sum. It is the mean of a
        raster's clicks, and None if a pixel there is saturated or unseen.
        """
        rows, columns = shape = self._mouse.shape
        fine = np.moveaxis(np.indices((rows * _SAMPLES, columns * _SAMPLES)), 0, -1)
        places = (fine + 0.5) / _SAMPLES
        seen = np.isfinite(seen_points(region, camera, shape, places)[0][..., 0])
        shares = seen.reshape(rows, _SAMPLES, columns, _SAMPLES).mean(axis=(1, 3))
        bands = [band or self._bands[0]]
        if not self._is_lit:
            bands = [each for each in self._bands if band_name(each) == OPEN] or self._bands
        fluxes = [[self._mouse.flux(x, shares) for x in self._image.through(k)] for k in bands]
        flux = float(np.mean(fluxes, axis=1).sum())
        return flux if shares.any() and np.isfinite(flux) else None
