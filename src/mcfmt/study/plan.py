"""A study resolved against its files: its anatomies, its optodes and its scans."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from mcfmt.analysis.checks.outline import Sighting
from mcfmt.data.emission import Emission, band_name
from mcfmt.data.gates import USUAL_PERIOD, harmonics_of
from mcfmt.data.measurements import Channels, Measurements
from mcfmt.data.timing import Clock
from mcfmt.data.uncertain import FEWEST_TO_SCREEN
from mcfmt.data.waves import Waves
from mcfmt.digest import digest_of, digest_of_file
from mcfmt.errors import InputError, concerning
from mcfmt.inverse.reconstruct import Lambda
from mcfmt.io.formats.download import download, verify
from mcfmt.io.formats.lab import read_channels
from mcfmt.io.formats.volumes import World
from mcfmt.progress import to_stderr
from mcfmt.scene.anatomy import ROLES, Anatomy, Tissue
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Optode, names_of
from mcfmt.scene.region import region_of
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels
from mcfmt.scene.voxelise.masks import VoxelMask
from mcfmt.scene.voxelise.resample import Image
from mcfmt.scene.voxelise.sizes import suited_binning
from mcfmt.study.geometry import bodies, body_keys, derived, listing, masks, numbering
from mcfmt.study.scans import baseline, colours, luminescence, matching
from mcfmt.study.scans.instrument import Instrument, Listed
from mcfmt.study.scans.living_images import LivingAlbum, per_irradiance
from mcfmt.study.scans.rig import Rig
from mcfmt.study.scans.sightings import sightings
from mcfmt.study.schema.amounts import Place, Places
from mcfmt.study.schema.body import Body, Wavelengths
from mcfmt.study.schema.common import Common, PublicFile
from mcfmt.study.schema.data import Scan
from mcfmt.study.schema.study import Study
from mcfmt.tables.timing import read_response
from mcfmt.text import name_key, natural_order

if TYPE_CHECKING:
    from mcfmt.scene.atlas.fit import Fit

Kind = TypeVar("Kind", bound=Common)


class Frame(NamedTuple):
    shape: tuple[int, ...]
    affine: Floats


class StudyFile(Generic[Kind]):
    """A study of any kind, with its file, its data and its results."""

    def __init__(self, study: Kind, path: Path, data_dir: Path) -> None:
        self.study, self.path, self.data_dir = study, path, data_dir
        self.results = f"results/{study.name}"
        self.failed: dict[str, str] = {}  # the cases that are left out, and why
        self.warnings: list[str] = []  # about the study itself, once it is checked

    @property
    def public_files(self) -> list[PublicFile]:
        """The study's `files`, and its atlas unless that is listed or lies elsewhere."""
        study, atlas = self.study, derived.DIGIMOUSE
        is_needed = isinstance(study, Body) and study.uses_atlas
        is_ours = derived.atlas_file(self.data_dir) == self.data_dir / atlas.path
        is_listed = any(file.path == atlas.path for file in study.files)
        return [*study.files, *[atlas] * (is_needed and is_ours and not is_listed)]

    def missing_downloads(self) -> list[PublicFile]:
        return [file for file in self.public_files if not (self.data_dir / file.path).exists()]

    def download(self) -> None:
        for file in self.missing_downloads():
            to_stderr(f"downloading {file.url}")
            download(file.url, file.sha256, self.data_dir / file.path)

    def verify_files(self) -> None:
        """Those that are here. A download is checked as it arrives."""
        for file in self.study.files:
            if (path := self.data_dir / file.path).exists():
                verify(path, file.sha256)


class Plan(StudyFile[Study]):
    """Nothing is read or built until it is asked for, because every cluster job makes a Plan.

    Cases may differ in their body, scan, optodes and regions, so ask `of(case)` for those.
    """

    def __init__(
        self, study: Study, path: Path, data_dir: Path, whole: "Plan | None" = None
    ) -> None:
        super().__init__(study, path, data_dir)
        self._whole, self._parts = whole or self, dict[str, Plan]()
        # Of the whole study, so that its cases read each body once.
        self._digest_of_file = cache(digest_of_file)
        self._geometries: dict[str, bodies.Geometry] = {}
        self._anatomies: dict[str, Anatomy] = {}
        self._masks: dict[str, VoxelMask] = {}
        self._channels: dict[str, Channels] = {}
        self._scans: dict[tuple[str, bool], Measurements] = {}

    @property
    def cases(self) -> list[str]:
        """Those that have not failed."""
        return [case for case in self.study.cases if case not in self.failed]

    def of(self, name: str) -> "Plan":
        """Return the plan of one case alone. A body's folder stands for its first case that has
        its Jacobians there, or else its Green's functions."""
        if name not in self.study.cases:
            folders = self.body_folder, self.greens_folder
            if not (case := next((c for of in folders for c in self.cases if of(c) == name), None)):
                raise InputError(f"there is no case or body {name}")
            return self.of(case)
        if self._whole is not self or (len(self.study.cases) == 1 and not self.study.is_cohort):
            return self
        if name not in self._parts:
            self._parts[name] = Plan(self.study.of(name), self.path, self.data_dir, self)
        return self._parts[name]

    def each(self) -> list["Plan"]:
        return [self.of(case) for case in self.cases]

    def body_folder(self, case: str) -> str:
        """Return the folder of a case's Jacobians: its body's, if it has the cohort's optodes."""
        if case not in self.study.cases or not self._whole._is_cohort:
            return case
        scan, keys = self.of(case).study.measurements, self.study.cases[case]
        is_own = scan.cameras or scan.fiducials or keys.given("sources", "detectors")
        return case if is_own or not scan.fit_pose else self.greens_folder(case)

    def greens_folder(self, case: str) -> str:
        """Return the folder of a case's Green's functions: that of the first with its body.

        In a cohort it is named after the body, so it stays as other cases come and go.
        """
        if self._whole._is_cohort:
            return f"body_{self.of(case)._body_key[:8]}"
        key = self.of(case)._body_key
        return next(other for other in self.cases if self.of(other)._body_key == key)

    @property
    def body_folders(self) -> list[str]:
        return list(dict.fromkeys(map(self.body_folder, self.cases)))

    @property
    def traced_bodies(self) -> list[str]:
        return list(dict.fromkeys(map(self.greens_folder, self.cases)))

    @property
    def is_calibrated(self) -> bool:
        """All cases are, or none; and likewise simulated."""
        return self.of(self.cases[0]).study.is_calibrated

    @property
    def is_simulated(self) -> bool:
        return bool(self.of(self.cases[0]).study.measurements.simulated)

    @cached_property
    def _is_cohort(self) -> bool:
        return self.study.is_cohort

    @cached_property
    def _shape_key(self) -> str:
        if not self._whole._is_cohort:
            return ""
        with concerning("anatomy"):
            return bodies.shape_key(self.study, self.data_dir, self._whole._digest_of_file)

    @cached_property
    def _body_key(self) -> str:
        return digest_of(self._shape_key, body_keys.light_key(self.study))

    @property
    def _geometry(self) -> bodies.Geometry:
        known, digest = self._whole._geometries, self._whole._digest_of_file
        if self._shape_key not in known:
            known[self._shape_key] = bodies.geometry(self.study, self.data_dir, digest)
        return known[self._shape_key]

    @cached_property
    def region(self) -> Grid:
        keys, grid = self.study.region, self.grid
        with concerning("region"):
            return region_of(grid, keys.box.solid() if keys.box else None, self.binning)

    @cached_property
    def binning(self) -> int:
        if "binning" in self.study.region.model_fields_set or not self.study.anatomy.is_derived:
            return self.study.region.binning
        return suited_binning(self._geometry.labels, self.grid)

    @property
    def atlas_fit(self) -> "Fit | None":
        """How well the atlas fits this one case's body, if it has one."""
        return self._geometry.fit

    @property
    def mirrored_labels(self) -> Labels | None:
        """With the atlas's organs on the other side, unless the side is known."""
        return self._geometry.mirrored

    @property
    def grid(self) -> Grid:
        return self._geometry.grid

    @property
    def voxels(self) -> int:
        return self.grid.size

    def anatomy(self, case: str) -> Anatomy:
        own, known = self.of(case), self._whole._anatomies
        if own._body_key not in known:
            study, (keys,) = own.study, own.study.cases.values()
            if study.luminescence:
                tissues = own._tissues_at(traced := study.luminescence.traced, band_name(traced))
            else:
                tissues = bodies.tissues(study, self.data_dir, keys, study.dye)
            known[own._body_key] = bodies.anatomy_of(study, own._geometry, tissues)
        return known[own._body_key]

    def _tissues_at(self, wavelength: float, band: str) -> tuple[Tissue, ...]:
        study, at = self.study, Wavelengths(excitation=wavelength, emission=wavelength)
        keys = {band_name(name): own for name, own in (study.bands or {}).items()}.get(band)
        found = bodies.tissues(study, self.data_dir, study.cases[self.cases[0]], None, at, keys)
        return tuple(replace(tissue, excitation=tissue.emission) for tissue in found)

    @cached_property
    def emission(self) -> Emission | None:
        """What the bands of one case's scan see of its luciferase."""
        if not self.study.luminescence:
            return None
        bands = list(dict.fromkeys(band for band, _ in self.scan("measurements").pairs))
        album = self.study.measurements.living_image and self.rig.album
        widths = album.widths if isinstance(album, LivingAlbum) else {}
        found = luminescence.emission_of(self.study, bands, widths, self._tissues_at)
        if not (other := self.study.luminescence.optics_from):
            return found
        with concerning("luminescence.optics_from"):
            path = self.optics_file(other, self.study.methods[0])
            optics = luminescence.optics_in(path, self.first_anatomy, self._tissues_at)
        return replace(found, optics=optics)

    def optics_file(self, other: str, method: str) -> Path:
        """What another study has fitted to its case of the same name."""
        return Path("results", other, self.cases[0], method, "optics.h5")

    @property
    def first_anatomy(self) -> Anatomy:
        return self.anatomy(self.cases[0])

    @cached_property
    def amounts(self) -> Places:
        """The regions of `study.amounts`, with their masks read."""
        return {name: self._place(name, keys) for name, keys in self.study.amounts.items()}

    def _place(self, name: str, keys: Place) -> Place | VoxelMask:
        if not keys.file:
            return keys
        known, key = self._whole._masks, digest_of(self._shape_key, keys)
        if key not in known:
            labels, keys_of_image = self._geometry.labels, self.study.anatomy.image
            body = masks.Canvas(labels, self.grid, self.world, self._source, keys_of_image)
            with concerning(f"amounts.{name}"):
                known[key] = masks.read_mask(keys, self.data_dir, body)
        return known[key]

    def _source(self) -> Image:
        if self.study.anatomy.image:
            return bodies.image_of(self.study, self.data_dir)
        return Image(self._geometry.labels, self.grid.affine())

    @cached_property
    def instrument(self) -> Instrument:
        return Instrument(self.study, self.data_dir, self.first_anatomy, self.world, self._patch)

    def _patch(self) -> float | str:
        """MCX's files are named after their bins. In a cohort, a body's poses share its patches."""
        if self.study.mc2 or not self._whole._is_cohort:
            return "bins" if self.study.mc2 else "auto"
        scans = ((own, own.study.measurements) for own in self._with_this_body())
        first = next((own for own, keys in scans if keys.cameras and keys.patch == "auto"), self)
        return first.rig.patches.size if first is not self and first.rig.patches else "patches"

    @property
    def rig(self) -> Rig:
        return self.instrument.rig

    @property
    def pools(self) -> bool:
        """Whether its detectors are patches of skin."""
        return bool(self.study.measurements.cameras and self.rig.patches)

    @cached_property
    def sightings(self) -> list[Sighting]:
        if not self.study.measurements.cameras or self.study.measurements.simulated:
            return []
        return sightings(self.rig, self.listed("source").beside)

    def listed(self, role: str) -> Listed:
        return self.instrument.sources if role == "source" else self.instrument.detectors

    @cached_property
    def optodes(self) -> dict[str, list[Optode]]:
        return {role: self.listed(role).active for role in ROLES}

    def scan(self, key: str, *, excitation: bool = False) -> Measurements:
        """What the files under `measurements` or `calibration` hold.

        It has the excitation where the study uses that, or where that is asked for.
        """
        scan = getattr(self.study, key)
        if not (earlier := getattr(scan, "baseline", None)):
            return self._scan(key, scan, excitation)
        data = self._scan(key, scan, True)
        with concerning("baseline"):
            before = self._scan("baseline", earlier, data.excitation is not None)
            data = baseline.above(data, before)
        return data if excitation or self._keeps_excitation else data._with(excitation=None)

    @property
    def _keeps_excitation(self) -> bool:
        return self.study.uses_excitation or self.study.fits_body

    @property
    def born(self) -> bool:
        """Whether the Born ratio is fitted."""
        if (stated := self.study.reconstruction.born) is not None or self.study.mc2:
            return bool(stated)
        return self.is_simulated or self.scan("measurements").excitation is not None

    @property
    def knows_noise(self) -> bool:
        if self.study.fits_body or self.study.reconstruction.noise:
            return True
        has_sigma = not self.is_simulated and self.scan("measurements").sigma is not None
        return has_sigma or self.pairs >= FEWEST_TO_SCREEN

    @property
    def lam(self) -> Lambda:
        wanted = self.study.reconstruction.lam
        return ("discrepancy" if self.knows_noise else "lcurve") if wanted == "auto" else wanted

    @property
    def screens(self) -> bool:
        """Simulated data have no wild pairs, so they are screened only for their noise."""
        return not self.study.fits_body and (self.lam == "discrepancy" or not self.is_simulated)

    def channels(self, key: str, scan: Scan) -> Channels:
        """As its files hold them."""
        if key not in self._channels:
            if not (scan.file or self.study.measurements.cameras):
                raise InputError("cameras: the measurements have none; give a file here too")
            facts = {
                "calibrated": self.study.measurements.calibrated,
                "luminescent": bool(self.study.luminescence),
            }
            self._channels[key] = (
                read_channels(self.data_dir / scan.file, **facts)
                if scan.file
                else self.rig.channels(scan)
            )
        return self._channels[key]

    def _scan(self, key: str, scan: Scan, excitation: bool) -> Measurements:
        study, origin = self.study, self.data_dir / scan.file if scan.file else "cameras"
        channels = self.channels(key, scan)
        lit = channels.excitation is not None and bool(np.any(channels.excitation > 0))
        excitation = study.needs_excitation or (lit and (excitation or self._keeps_excitation))
        if (key, excitation) not in self._scans:
            roles = [
                matching.Role(
                    role,
                    names_of(self.optodes[role]),
                    listing.switched_off(getattr(study, f"{role}s"), self.data_dir, role),
                    self.listed(role).beside,
                )
                for role in ROLES
            ]
            clock = self._clock
            with concerning(origin):
                if study.luminescence:
                    channels = luminescence.by_band(channels, study.luminescence)
                    bands = sorted({band for band, _ in channels.pairs}, key=natural_order)
                    roles[0] = matching.Role("band", bands, ())
                elif scan.living_image:
                    channels = per_irradiance(channels, self.listed("source").optodes)
                channels = colours.in_bands(channels, study.band_names)
                data = matching.arranged(channels, scan, roles, clock, excitation=excitation)
            self._scans[key, excitation] = data._with(
                calibrated=study.measurements.calibrated,
                simulated=study.synthetic,
                luminescent=bool(study.luminescence),
            )
        return self._scans[key, excitation]

    @cached_property
    def _clock(self) -> Clock | None:
        keys = self.study.measurements
        with concerning("measurements.irf"):
            response = read_response(self.data_dir / keys.irf) if keys.irf else None
        return Clock(keys.period, keys.frequency, response) if self.study.is_timed else None

    @cached_property
    def scan_frequencies(self) -> tuple[float, ...]:
        """In MHz. Steady light, which is the sum of any gates, has zero."""
        keys = self.study.measurements
        if not self.study.is_timed:
            return (0.0,)
        if not keys.simulated:
            with concerning("measurements.file" if keys.file else "measurements"):
                return Waves.of(self.scan("measurements")).frequencies
        return (keys.frequency,) if keys.frequency else harmonics_of(keys.period or USUAL_PERIOD)

    @property
    def frequencies(self) -> tuple[float, ...] | None:
        """Those that its Green's functions need, besides zero."""
        return tuple(filter(None, self.scan_frequencies)) or None

    @property
    def body(self) -> str:
        """The folder of the first case's Jacobians. MCX's files may be each case's own."""
        return self.cases[0] if self.study.mc2 else self._whole.body_folder(self.cases[0])

    @property
    def traced_in(self) -> str:
        """The folder of the first case's Green's functions."""
        return self._whole.greens_folder(self.cases[0])

    @property
    def traced_case(self) -> "Plan":
        """The plan of the case whose Green's functions this one uses."""
        return self._whole.of(self.traced_in)

    def band_tissues(self, case: str) -> dict[str, tuple[Tissue, ...]]:
        """Of the bands whose optics are not the study's."""
        study, found = self.study, {}
        for name, band in (study.bands or {}).items() if study.dyes else ():
            with concerning(f"bands.{name}"):
                found[name] = bodies.tissues(
                    study, self.data_dir, study.cases[case], None, band.wavelengths, band
                )
        return {name: own for name, own in found.items() if own != self.anatomy(case).tissues}

    @cached_property
    def rehearsed_pairs(self) -> list[tuple[str, str]]:
        """Those that the cameras of a simulated scan would see."""
        names = {name_key(name): name for name in names_of(self.optodes["source"])}
        return sorted((names[key], d) for s, d in self.rig.pairs if (key := name_key(s)) in names)

    @property
    def pairs(self) -> int:
        if self.study.measurements.simulated and self.study.measurements.cameras:
            return len(self.rehearsed_pairs)
        if self.study.measurements.simulated:
            return len(self.optodes["source"]) * len(self.optodes["detector"])
        return len(set(self.scan("measurements").pairs))

    @cached_property
    def mcx_frame(self) -> Frame:
        """The voxels on which MCX ran: the segmentation's own, in its file's order."""
        if not self.study.anatomy.volume:
            return Frame(self.grid.shape, self.grid.affine())
        image = bodies.image_of(self.study, self.data_dir)
        return Frame(image.values.shape, image.affine)

    def mc2_files(self, case: str, role: str) -> list[Path]:
        pattern = getattr(self.study.mc2, f"{role}s").replace("{case}", case)
        return [self.data_dir / pattern.replace("{name}", o.name) for o in self.optodes[role]]

    @property
    def world(self) -> World | None:
        """Which way x and y point, as the anatomy or else the backdrop says."""
        return bodies.world(self.study, self.data_dir)

    @property
    def folders(self) -> list[str]:
        """Those of each case that hold Green's functions from our own photons."""
        wanted = [*self.study.methods, *(["data"] if self.is_simulated else [])]
        return [
            name
            for name in ("mc", "mc_blind", "data")
            if name in wanted and not (name == "mc" and self.study.mc2)
        ]

    def bins(self, folder: str) -> int:
        if folder == "data":
            everywhere = self.study.measurements.glows_everywhere
            box = None if everywhere else self.first_anatomy.dye_bounds()
            return region_of(self.grid, box, 1).size
        return self.region.size

    @cached_property
    def _numbered(self) -> dict[str, list[tuple[str, Optode]]]:
        whole, found = self._whole, {}
        for role in ROLES:
            shared = self.listed(role).optodes
            if whole._is_cohort:
                shared, groups = [], getattr(whole.study, f"{role}s")
                with suppress(InputError):  # no case of this body need use them
                    body = cache(partial(self.first_anatomy.at, "excitation"))
                    shared = listing.listed(groups, self.data_dir, self.world, body)
            found[role] = numbering.numbered(self.listed(role).optodes, shared)
        return found

    def own_numbers(self, role: str) -> list[str]:
        """Return those of the Green's functions of this case's `optodes`."""
        return [number for number, _ in self._numbered[role]]

    def _with_this_body(self) -> Iterator["Plan"]:
        key = self.of(self.cases[0])._body_key
        return (own for own in self._whole.each() if own._body_key == key)

    @cached_property
    def traced(self) -> dict[str, dict[str, Optode]]:
        """By role and number, the optodes of all cases that have this body."""
        found = {}
        for role in ROLES:
            optodes = dict(each for own in self._with_this_body() for each in own._numbered[role])
            found[role] = {number: optodes[number] for number in sorted(optodes, key=int)}
        return found

    def numbers(self, role: str) -> list[str]:
        return list(self.traced[role])

    def numbered(self) -> list[tuple[str, str]]:
        return [(role, number) for role in ROLES for number in self.numbers(role)]

    def known_concentrations(self, case: str) -> dict[str, float]:
        """The tissues that hold known dye. This needs no data file."""
        given = (*self.study.tissues.items(), *self.study.cases[case].tissues.items())
        known = {name: t.concentration for name, t in given if t.concentration is not None}
        return {name: value for name, value in known.items() if value}

    def can_fit(self) -> bool:
        """A line through fewer than three targets, or through equal ones, says nothing."""
        if len({target.within for target in self.study.targets.values()}) < 3:
            return False
        for case in self.cases:
            known = self.known_concentrations(case)
            levels = [{known.get(t, 0) for t in x.tissues} for x in self.study.targets.values()]
            if len(levels) < 3 or len(set(map(frozenset, levels))) < 2:
                return False
        return True
