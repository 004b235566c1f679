"""A study's luciferase, held against its scan's bands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcfmt.data.emission import OPEN, Emission, Line, band_name, lines_of
from mcfmt.data.fitted_optics import FittedOptics
from mcfmt.data.measurements import Channels
from mcfmt.digest import digest_of
from mcfmt.errors import InputError, concerning
from mcfmt.io.store.optics import read_optics
from mcfmt.scene.anatomy import Anatomy, Tissue
from mcfmt.scene.presets import luciferases
from mcfmt.study.schema.luminescence import Luminescence
from mcfmt.study.schema.study import Study

_USUAL_WIDTH, _SAMPLES = 20.0, 20  # of a filter, in nm; within it


def by_band(channels: Channels, keys: Luminescence) -> Channels:
    """With each row's band in the place of its source. A table has it there already."""
    typed = [pair[0] for pair in channels.pairs]
    typed = typed if channels.band is None else channels.band.tolist()
    names = {each: band_name(each) for each in dict.fromkeys(typed)}
    known = [f"{wavelength:g}" for wavelength in keys.spectrum or ()]
    for band in names.values() if known else ():
        if band not in (*known, OPEN):
            raise InputError(
                f"it has the band {band}, which luminescence.spectrum lacks, with only "
                f"{', '.join(known)}; add that band's share there"
            )
    pairs = [(names[each], pair[1]) for each, pair in zip(typed, channels.pairs, strict=True)]
    return replace(channels, pairs=pairs, band=None)


def emission_of(
    study: Study,
    bands: Sequence[str],
    widths: Mapping[str, float],
    tissues: Callable[[float, str], Sequence[Tissue]],
) -> Emission:
    """`widths` are those that the scan states. `tissues` takes a wavelength and its band."""
    keys, media = study.luminescence, []
    assert keys
    usual = _USUAL_WIDTH if keys.preset else 0
    known = {band: keys.width or widths.get(band, usual) for band in bands}
    lines = [x for band in bands for x in _lines(keys, band, known[band], not study.bands)]
    for band, wavelength, _ in lines:
        with concerning(f"luminescence: band {band}"):
            own = tissues(wavelength, band_name(wavelength) if band == OPEN else band)
        media.append({label: tissue.emission for label, tissue in enumerate(own, 1)})
    return Emission(
        lines=tuple(lines),
        media=tuple(media),
        traced=keys.traced,
        knows_widths=all(known.values()),
        preset=keys.preset,
    )


def _lines(keys: Luminescence, band: str, width: float, may_group: bool) -> list[Line]:
    """Bands that have optics of their own must keep their wavelengths."""
    if band == OPEN and keys.preset:
        return lines_of(band, *keys.sampled())
    offsets = width * ((np.arange(_SAMPLES) + 0.5) / _SAMPLES - 0.5)
    if keys.preset:
        at = float(band) + offsets
        return lines_of(band, at, luciferases.shares(keys.preset, at) * width / _SAMPLES)
    passed = {k: v for k, v in (keys.spectrum or {}).items() if band in (OPEN, band_name(k))}
    if not may_group:
        return [Line(band, *each) for each in passed.items()]
    at = np.add.outer(list(passed), offsets).ravel()
    return lines_of(band, at, np.repeat(list(passed.values()), _SAMPLES) / _SAMPLES)


def optics_in(
    path: Path, anatomy: Anatomy, tissues: Callable[[float, str], Sequence[Tissue]]
) -> FittedOptics:
    """Another study's, as changes from this one's `tissues` at their wavelength."""
    if not path.is_file():
        raise InputError(
            f"there is no {path}; run that study first, with `amounts`, in this folder"
        )
    known = read_optics(path)
    if not known.wavelength:
        raise InputError(
            f"{path} was fitted without a measured excitation, or without `wavelengths`; name a "
            "study that has both, or remove the key"
        )
    if known.body != digest_of(anatomy.labels, anatomy.grid):
        raise InputError(f"{path} is of another anatomy; give both the same, or remove the key")
    own, labels = tissues(known.wavelength, ""), np.unique(anatomy.labels[anatomy.labels > 0])
    stated = np.array([(own[k - 1].emission.mua, own[k - 1].emission.musp) for k in labels])
    mean = known.mean.copy()
    mean[: stated.size] += np.log(known.stated.clip(1e-6) / stated.clip(1e-6)).ravel()
    return replace(known, mean=mean, stated=stated)
