"""What a calibration depends on, so that a study with other settings refuses it."""

from mcfmt.analysis.dilution import FEWEST_LEVELS
from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.calibration import Settings, read_calibration
from mcfmt.study.plan import Plan
from mcfmt.study.scans.living_images import LivingAlbum
from mcfmt.study.schema.data import SETTINGS, Scan
from mcfmt.study.schema.study import Study
from mcfmt.text import name_key

_DIVIDED = {True: "divided out", False: "not stated"}


def settings_of(plan: Plan, key: str = "measurements") -> Settings:
    """Those of one case's scan, or of its `calibration`, as far as they are known."""
    study, scan, per = plan.study, getattr(plan.study, key), set[str]()
    found = {"reconstruction.born": plan.born, "measurements.calibrated": study.is_calibrated}
    further = study.measurements.instrument.items()
    stated: dict[str, object] = {f"measurements.instrument.{k}": value for k, value in further}
    for part, names in (("wavelengths", "excitation emission"), ("dye", "preset filter")):
        stated |= {f"{part}.{k}": getattr(getattr(study, part), k, None) for k in names.split()}
    if study.dye and not study.dye.preset:
        stated |= {f"dye.{k}": getattr(study.dye, k) for k in ("absorption", "quantum_yield")}
    if scan.file:
        channels = plan.channels(key, scan)
        per |= channels.per
        for name in sorted(channels.fixed.keys() - per):
            if not plan.born or name.startswith(("fluorescence", "excitation")):
                stated[f"the table's {name}"] = channels.fixed[name]
    if scan.living_image and isinstance(album := plan.rig.album, LivingAlbum):
        stated["the IVIS's filter"] = album.filters
    elif not study.is_calibrated:
        per |= _divided_out(scan)
        for name in SETTINGS[:2] if plan.born else SETTINGS[::2]:
            stated[f"the {name}"] = _DIVIDED[name in per]
    kind = "an IVIS" if scan.living_image else "a camera" if scan.cameras else "a table"
    texts = {name: str(value).lower() for name, value in found.items()}
    if not study.is_calibrated:
        texts["the scan's source"] = kind
    return texts | {name: str(value) for name, value in stated.items() if value is not None}


def _divided_out(scan: Scan) -> set[str]:
    found = set(scan.given(*SETTINGS))
    for camera in scan.cameras or ():
        for channel, frames in camera.channels.items():
            if camera.settings or "exposure" in frames.model_fields_set:
                found.add("exposure" if channel == "emission" else "excitation_exposure")
            found |= {"power"} if frames.power else set()
    return found


def check_saved(plan: Plan) -> None:
    """`plan` is that of one case. A setting that only one of the two states cannot be compared."""
    if not (plan.study.calibration and (name := plan.study.calibration.saved)):
        return
    with concerning("calibration"):
        saved = {name_key(k): v for k, v in read_calibration(plan.data_dir / name)[1].items()}
    differing = [
        f"{key} is {own} here, and {other} there"
        for key, own in settings_of(plan).items()
        if name_key(other := saved.get(name_key(key), own)) != name_key(own)
    ]
    if differing:
        raise InputError(
            f"calibration: {name} was made with other settings: {'; '.join(differing)}. Give both "
            "studies the same, or calibrate again with this one's"
        )


def check_series(study: Study) -> None:
    """Of the whole study."""
    cases = study.cases.items()
    if not (keys := study.dilution):
        if named := [name for name, case in cases if case.concentration is not None]:
            raise InputError(f"cases.{named[0]}.concentration needs the key dilution; add that")
        return
    unfit = {key: getattr(study, key) for key in ("calibration", "dyes", "luminescence")}
    unfit |= {"reconstruction.lifetime": study.is_timed, "a second method": study.methods[1:]}
    if given := [key for key, value in unfit.items() if value]:
        raise InputError(f"dilution: it does not go with {given[0]}; remove that")
    for name, case in cases:
        if keys.region not in study.of(name).amounts:
            raise InputError(f"dilution.region: is {keys.region}; add that under amounts")
        if case.concentration is None:
            raise InputError(f"dilution: {name} has no concentration; give it, or 0 for a blank")
    if len({case.concentration for _, case in cases}) < FEWEST_LEVELS:
        raise InputError(f"dilution: a line needs {FEWEST_LEVELS} concentrations; add scans")


def unlike_series(plan: Plan) -> dict[str, str]:
    """The scans of a dilution series whose settings are not the first one's, with the reason."""
    each = {case: settings_of(plan.of(case)) for case in plan.cases if plan.study.dilution}
    return {
        case: f"{key} is {value}, and {other} in {plan.cases[0]}; give a series one setting"
        for case, own in each.items()
        for key, value in own.items()
        if (other := each[plan.cases[0]].get(key, value)) != value
    }
