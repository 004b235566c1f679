"""A study resolved against its files: the anatomies, the optodes, and the jobs to run."""

import hashlib
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from mcfmt.errors import InputError, concerning
from mcfmt.formats.download import verify
from mcfmt.formats.volumes import World, world_of
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Optode
from mcfmt.scene.placement import place
from mcfmt.scene.region import region_of
from mcfmt.scene.volume import Labels, Volume
from mcfmt.study import bodies, listing, scans
from mcfmt.study.schema.common import Common, PublicFile
from mcfmt.study.schema.study import Study
from mcfmt.study.tasks import Purpose, Task

ROLES = ("source", "detector")


Kind = TypeVar("Kind", bound=Common)

# Which Green's functions each folder of a case holds.
FOLDERS: dict[str, Purpose] = {"mc": "model", "mc_blind": "model", "data": "data"}


class Located(Generic[Kind]):
    """A study of any kind, with its file, its data and its results."""

    def __init__(self, study: Kind, path: Path, data_dir: Path) -> None:
        self.study, self.path, self.data_dir = study, path, data_dir
        self.results = f"results/{study.name}"

    def keys(self, *names: str) -> dict[str, Any]:
        """A slice of the study as plain values, for a rule's `params`."""
        return self.study.model_dump(mode="json", include=set(names), by_alias=True)

    def missing_downloads(self) -> list[PublicFile]:
        return [file for file in self.study.files if not (self.data_dir / file.path).exists()]

    def verify_files(self) -> None:
        """Those that are here. A download is checked as it arrives."""
        for file in self.study.files:
            if (path := self.data_dir / file.path).exists():
                verify(path, file.sha256)

    def data_files(self, name: str | None) -> list[str]:
        return [] if name is None else [str(self.data_dir / name)]


class Plan(Located[Study]):
    """Nothing is read or built until it is asked for, because every cluster job makes a Plan."""

    def __init__(self, study: Study, path: Path, data_dir: Path) -> None:
        super().__init__(study, path, data_dir)
        self._anatomies: dict[str, Anatomy] = {}
        self._listed: dict[str, list[Optode | None]] = {}
        self.warnings: list[str] = []  # from reading its files, before any job had a log

    def anatomy_keys(self, case: str) -> dict[str, Any]:
        keys = self.keys("anatomy", "tissues", "dye")
        if keys["dye"]:
            del keys["dye"]["quantum_yield"]  # no photon depends on it
        return {**keys, "case": self.study.cases[case].model_dump(mode="json")}

    @cached_property
    def _geometry(self) -> tuple[Labels, Grid]:
        return bodies.geometry(self.study, self.data_dir)

    @cached_property
    def region(self) -> Grid:
        keys = self.study.region
        with concerning("region"):
            return region_of(
                self._geometry[1], keys.box.solid() if keys.box else None, keys.binning
            )

    @property
    def grid(self) -> Grid:
        return self._geometry[1]

    @property
    def voxels(self) -> int:
        return self._geometry[1].size

    def anatomy(self, case: str) -> Anatomy:
        if case not in self._anatomies:
            study, (labels, grid) = self.study, self._geometry
            with concerning(f"in {case}") if len(study.cases) > 1 else nullcontext():
                tissues = bodies.tissues(study, self.data_dir, study.cases[case], study.dye)
            self._anatomies[case] = Anatomy(labels, grid, tissues, study.anatomy.n_outside)
        return self._anatomies[case]

    @property
    def first_anatomy(self) -> Anatomy:
        """For what depends on the body's shape alone, which all cases share."""
        return self.anatomy(next(iter(self.study.cases)))

    @cached_property
    def _body(self) -> Volume:
        return self.first_anatomy.at("excitation")

    def placed(self, anatomy: Anatomy) -> Iterator[tuple[str, Volume, list[Optode]]]:
        """Each role, with the body at its wavelength and its optodes on the surface."""
        for role in ROLES:
            volume, placed = anatomy.at("excitation" if role == "source" else "emission"), []
            for optode in self.optodes[role]:
                with concerning(f"{role}s: {role} {optode.name}"):
                    placed.append(place(volume, optode))
            yield role, volume, placed

    def listed(self, role: str) -> list[Optode | None]:
        """One that is switched off keeps its place, so that the others' files stay valid."""
        if role not in self._listed:
            with concerning(f"{role}s"):
                found = listing.listed(
                    getattr(self.study, f"{role}s"), self.data_dir, self.world, lambda: self._body
                )
            if role == "detector" and self.study.measurements.cameras:
                with concerning("measurements"):
                    views = scans.camera_detectors(self, self.study.measurements)
                found = [detector for view in views for detector in view.values()]
            self._listed[role] = found
        return self._listed[role]

    @cached_property
    def optodes(self) -> dict[str, list[Optode]]:
        return {role: [optode for optode in self.listed(role) if optode] for role in ROLES}

    def switched_off(self, role: str) -> list[str]:
        return listing.switched_off(getattr(self.study, f"{role}s"), self.data_dir, role)

    def optode_files(self) -> list[str]:
        return listing.files([*self.study.sources, *self.study.detectors], self.data_dir)

    def optode_digest(self) -> str:
        return hashlib.sha256(repr((self.optodes, self.region)).encode()).hexdigest()

    def mc2_files(self, case: str, role: str) -> list[Path]:
        pattern = getattr(self.study.mc2, f"{role}s").replace("{case}", case)
        return [self.data_dir / pattern.replace("{name}", o.name) for o in self.optodes[role]]

    @property
    def world(self) -> World | None:
        """Which way x and y point, as the anatomy or else the backdrop says."""
        if self.study.anatomy.volume or not self.study.backdrop:
            return bodies.world(self.study, self.data_dir)
        return world_of(self.data_dir / self.study.backdrop)

    @property
    def is_lps(self) -> bool:
        return self.world == "LPS"

    @property
    def folders(self) -> list[str]:
        """Those of each case that hold Green's functions from our own photons."""
        wanted = [*self.study.methods, *(["data"] if self.study.measurements.simulated else [])]
        return [
            name for name in FOLDERS if name in wanted and not (name == "mc" and self.study.mc2)
        ]

    def bins(self, case: str, folder: str) -> int:
        if folder == "data":
            return region_of(self.grid, self.anatomy(case).dye_bounds(), 1).size
        return self.region.size

    def functions(self, case: str, folder: str) -> list[tuple[str, Task]]:
        """The file and the task of each source, then of each detector."""
        stem = f"results/{self.study.reuse or self.study.name}/{case}/{folder}/greens"
        return [
            (f"{stem}/{role}_{number}.h5", self.task(folder, role, number))
            for role in ROLES
            for number in self.numbers(role)
        ]

    def numbers(self, role: str) -> list[str]:
        """Files go by an optode's place in the list, since its name may be any text."""
        return [f"{place:04d}" for place, optode in enumerate(self.listed(role), 1) if optode]

    def task(self, folder: str, role: str, number: str) -> Task:
        study, index = self.study, int(number) - 1
        if not 0 <= index < len(self.listed(role)) or not (optode := self.listed(role)[index]):
            raise InputError(f"{self.path}: there is no {role} number {number}")
        simulated = study.measurements.simulated
        for_data = folder == "data"
        return Task(
            optode=optode,
            index=index,
            purpose=FOLDERS[folder],
            ignored=tuple(study.inclusions) if folder == "mc_blind" else (),
            rel_error=study.rel_error,
            photons=(simulated.photons if for_data and simulated else None)
            or study.photons_to_trace,
            exits=role == "source" and study.tallies_exits,
            seed=study.seed,
            roulette=study.roulette,
            variance_reduction=study.variance_reduction,
            box=study.region.box.solid() if study.region.box and not for_data else None,
            binning=1 if for_data else study.region.binning,
        )

    def fingerprints(self, case: str, folder: str) -> dict[str, str]:
        return {path: task.fingerprint for path, task in self.functions(case, folder)}

    def known_concentrations(self, case: str) -> dict[str, float]:
        """The tissues that hold known dye. This needs no data file."""
        given = (*self.study.tissues.items(), *self.study.cases[case].tissues.items())
        known = {name: t.concentration for name, t in given if t.concentration is not None}
        return {name: value for name, value in known.items() if value}

    def can_fit(self) -> bool:
        """A line through fewer than three targets, or through equal ones, says nothing."""
        for case in self.study.cases:
            known = self.known_concentrations(case)
            levels = [{known.get(t, 0) for t in x.tissues} for x in self.study.targets.values()]
            if len(levels) < 3 or len(set(map(frozenset, levels))) < 2:
                return False
        return True
