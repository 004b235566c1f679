"""What does not go with a study's bioluminescence."""

from pathlib import Path

from mcfmt.data.emission import band_name
from mcfmt.errors import InputError, concerning
from mcfmt.scene.presets import absorbers
from mcfmt.study.schema.study import Study


def check_luminescence(study: Study) -> None:
    """`study` is that of one case."""
    keys, scan, image = study.luminescence, study.measurements, study.reconstruction
    assert keys
    cameras = [*(scan.cameras or ()), *((scan.baseline and scan.baseline.cameras) or ())]
    of_fluorescence = {
        **{key: getattr(study, key) for key in ("sources", "wavelengths", "dye", "dyes", "mc2")},
        **{key: getattr(study, key) for key in ("calibration", "region_fit")},
        "reconstruction.born": image.born,
        "reconstruction.lifetime": image.lifetime,
        "uncertain.leakage": study.uncertain and study.uncertain.leakage,
        **{
            f"measurements.{key}": getattr(scan, key)
            for key in ("simulated", "excitation_exposure", "power", "gates")
        },
        "measurements.living_image.excitation": scan.living_image and scan.living_image.excitation,
        **{
            f"measurements.cameras.{key}": any(getattr(camera, key) for camera in cameras)
            for key in ("sources", "excitation")
        },
        **{f"bands.{name}.wavelengths": x.wavelengths for name, x in (study.bands or {}).items()},
    }
    if unfit := [key for key, value in of_fluorescence.items() if value]:
        raise InputError(f"{unfit[0]}: it does not go with luminescence; remove it")
    if study.reuse and any(Path("results", study.reuse).glob("*/*/greens/source_*.h5")):
        raise InputError(
            f"reuse: the photons of {study.reuse} are of fluorescence; for its fitted optics, give "
            f"luminescence.optics_from: {study.reuse} in its place"
        )
    if keys.optics_from and not study.uncertainty.optics:
        raise InputError(
            "luminescence.optics_from: it needs uncertain optics; remove uncertain.optics"
        )
    known = list(map(band_name, keys.spectrum or ()))
    for name in study.bands or ():
        with concerning(f"bands.{name}"):
            if band_name(name) not in known:
                raise InputError("luminescence.spectrum has no such band; add it there")
    uses_presets = any(tissue.preset for tissue in study.tissues.values())
    for wavelength in keys.spectrum or () if uses_presets else ():
        if not absorbers.SHORTEST <= wavelength <= absorbers.LONGEST:
            raise InputError(
                f"luminescence.spectrum: the band {wavelength:g} lies outside the range of the "
                f"tissues' presets, {absorbers.SHORTEST} to {absorbers.LONGEST} nm; leave it out, "
                "or give each band's optics under `bands`"
            )
