"""Refuse scans that cannot be set side by side: one that is used twice, or one on another scale."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mcfmt.digest import digest_of, digest_of_file
from mcfmt.errors import InputError
from mcfmt.io.formats.images.tiff import in_folder
from mcfmt.io.formats.living_image import LivingImage
from mcfmt.study.loading.folders import CHANNELS, named
from mcfmt.study.plan import Plan
from mcfmt.study.schema.cases import Subject
from mcfmt.study.schema.data import SETTINGS, Scan
from mcfmt.study.schema.study import Study
from mcfmt.tables.days import place_of

_SHARED = ("exposure", "power")  # settings that hold for both colours


class Use(NamedTuple):
    """`role` is measurements, baseline or excitation, and `name` that of the file."""

    case: str
    keys: Subject
    role: str
    name: str


def shared_scans(plan: Plan) -> dict[str, str]:
    """The cases that wrongly share a scan with another, with the reason."""
    if len(plan.cases) < 2:
        return {}
    users: dict[str, list[Use]] = {}
    digest = cache(digest_of_file)
    for case in plan.cases:
        for content, use in _uses(plan.of(case), case, digest):
            users.setdefault(content, []).append(use)
    found: dict[str, str] = {}
    for uses in users.values():
        # Scans come first, so that where one is another's baseline, only that other is at fault.
        uses.sort(key=lambda use: use.role == "baseline")
        for one, other in itertools.combinations(uses, 2):
            if why := _conflict(one, other, bool(plan.study.cohort)):
                for use in (one, other) if one.role == other.role else (other,):
                    found.setdefault(use.case, why)
    return found


def _uses(plan: Plan, case: str, digest: Callable[[Path], str]) -> Iterator[tuple[str, Use]]:
    """A digest of each scan that the case uses: of a table's values, or of frames' bytes."""
    keys, data = plan.study.cases[case], plan.study.measurements
    for role, scan in (("measurements", data), ("baseline", data.baseline)):
        if scan and scan.file:
            table = plan.channels(role, scan)
            values = table.fluorescence[
                sorted(range(len(table.pairs)), key=table.pairs.__getitem__)
            ]
            yield digest_of(values), Use(case, keys, role, scan.file)
        if scan and (own := scan.living_image):
            clicks = LivingImage(plan.data_dir / own.folder).clicks
            content = [digest(click._light.file) for click in clicks], own.mouse, own.box, own.bands
            yield digest_of(*content), Use(case, keys, role, own.folder)
            continue
        for frames in filter(None, (camera.emission for camera in (scan and scan.cameras) or ())):
            files = _files(plan.data_dir, name := frames.file)
            yield digest_of(sorted(map(digest, files))), Use(case, keys, role, name)
    for frames in filter(None, (camera.excitation for camera in data.cameras or ())):
        places = [str(file.resolve()) for file in _files(plan.data_dir, frames.file)]
        yield digest_of(places), Use(case, keys, "excitation", frames.file)


def _files(data_dir: Path, name: str) -> list[Path]:
    found = named(name, data_dir)
    return [file for path in found for file in (in_folder(path) if path.is_dir() else [path])]


def _conflict(one: Use, other: Use, in_table: bool) -> str | None:
    """Why the two cannot have the same data. If only one is a baseline, it is `other`."""
    if one.case == other.case:
        return None if one.role == other.role else "baseline: it is the scan itself; name another"
    a, b = one.keys, other.keys
    differing = [
        key for key in a.labels() if b.labels().get(key, a.labels()[key]) != a.labels()[key]
    ]
    names = (
        one.name if one.name == other.name else f"{one.name} and {other.name} hold the same data"
    )
    both = f"the cases {one.case} and {other.case}"
    if one.role != other.role:
        days = [place_of(str(keys.day)) for keys in (a, b)]
        is_later = days[0] is not None and days[1] is not None and days[0] > days[1]
        if is_later or {"animal", "group"} & {*differing}:
            whose = "a later day" if is_later else "another animal"
            return (
                f"baseline: {other.name} is the scan of {one.case}, of {whose}; name this "
                "animal's scan before injection"
            )
        return None
    # One baseline, or one excitation, may serve an animal throughout.
    differing = [key for key in differing if key != "day" or one.role == "measurements"]
    if differing:
        return (
            f"{one.role}: {both} differ in their {differing[0]}, and have one scan ({names}); "
            "name each one's own"
        )
    if one.role == "measurements" and not _are_variants(a, b, in_table):
        return (
            f"measurements: {both} have one scan ({names}); name each one's own, or for two ways "
            "to analyse it give both the same animal and keys that differ"
        )
    return None


def _are_variants(a: Subject, b: Subject, in_table: bool) -> bool:
    """Whether they are two ways to analyse one scan, rather than a row that was copied."""
    if not (a.measurements and b.measurements) or (a.tissues, a.amounts) != (b.tissues, b.amounts):
        return True
    files: Any = {"file": True, "living_image": {"folder"}, "cameras": {"__all__": set(CHANNELS)}}
    keys = [
        (own.anatomy, own.model_dump(exclude={"measurements": files})["measurements"])
        for own in (a, b)
    ]
    return keys[0] != keys[1] and bool((a.animal and b.animal) or not in_table)


def unlike_tables(plan: Plan) -> dict[str, str]:
    """The cases with a table whose settings put it on another scale than the rest, with the reason.

    The Born ratio cancels a setting that both colours share.
    """
    tables = [
        (case, scan.file, own.born, channels.per | {*scan.given(*SETTINGS)}, channels.fixed)
        for case, own in zip(plan.cases, plan.each(), strict=True)
        for role, scan in _scans(own.study).items()
        if scan.file and not own.study.is_calibrated
        for channels in [own.channels(role, scan)]
    ]
    having = {key: file for _, file, _, per, _ in tables for key in per}
    first: dict[str, tuple[str, str]] = {}
    found = {}
    for case, file, born, per, fixed in tables:
        needed = {"excitation_exposure": "exposure"} if born else {k: k for k in _SHARED}
        for key, own in needed.items():
            if key in having and own not in per:
                why = f"it does not state its {own}, and {having[key]} does; give both theirs"
                found[case] = f"{file}: {why}"
        for key in sorted(fixed.keys() - per):
            other, value = first.setdefault(key, (file, fixed[key]))
            if value != fixed[key] and (not born or key.startswith(("fluorescence", "excitation"))):
                found[case] = (
                    f"{file}: its {key} is {fixed[key]}, and that of {other} is {value}; bring the "
                    "scans to one scale and label them alike, or give each one's exposure, gain or "
                    "power as a column of plain numbers"
                )
    return found


def _scans(study: Study) -> dict[str, Scan]:
    data = study.measurements
    scans = {"measurements": data, "baseline": data.baseline, "calibration": study.calibration}
    return {role: scan for role, scan in scans.items() if scan}


def check_scale(plan: Plan, whole: Study) -> None:
    """An exposure or a power that is divided out of one scan must be known for the others too."""
    study, scan = plan.study, plan.study.measurements
    others = [case.measurements or whole.measurements for case in whole.cases.values()]
    for key in SETTINGS:
        has_it = getattr(scan, key) is not None
        if not has_it and any(other.given(key) for other in others):
            raise InputError(f"measurements.{key}: other cases have it; give this one's too")
        if has_it and scan.calibrated and not (plan.born or study.luminescence):
            raise InputError(
                f"measurements.{key}: calibrated values are shares of the incident light, whatever "
                f"the {key}; remove that, or for raw counts remove calibrated"
            )
        for name, other in (
            ("measurements.baseline", scan.baseline),
            ("calibration", study.calibration),
        ):
            cancels = key == "power" and plan.born
            if (
                not other
                or getattr(other, "saved", None)
                or cancels
                or has_it == bool(other.given(key))
            ):
                continue
            if not (other.file or other.cameras):
                raise InputError(
                    f"calibration.factor: it holds for one {key}, and the scan states its own; "
                    f"bring the scans to the reference's {key}, and remove theirs"
                )
            raise InputError(f"{name}: only one of it and the scan has its {key}; give both theirs")


def other_units(plan: Plan) -> dict[str, str]:
    """The uncalibrated cases that lack the Born ratio of the others, and so its unit."""
    plain = [case for case in plan.cases if not plan.of(case).born]
    if plain == plan.cases or plan.is_calibrated:
        return {}
    cure = "add it, or set reconstruction.born to false"
    return dict.fromkeys(plain, f"measurements: it lacks the excitation, which others have; {cure}")
