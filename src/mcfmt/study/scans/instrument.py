"""One scan's sources, detectors and cameras, as they lie on its body."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcfmt.analysis.pose.fit import Pose, pose_from_contacts, pose_from_frames
from mcfmt.digest import digest_of
from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.volumes import World
from mcfmt.scene.anatomy import ROLES, Anatomy
from mcfmt.scene.optodes import Optode
from mcfmt.scene.rays import MissError
from mcfmt.scene.surface.placement import place, surface_point
from mcfmt.scene.volume import Volume
from mcfmt.study.geometry import cache, listing
from mcfmt.study.scans.posing import Posing
from mcfmt.study.scans.rig import Rig, album_of
from mcfmt.study.scans.shots import shots_of, turned_sources
from mcfmt.study.scans.sightings import takes
from mcfmt.study.schema.study import Study


class Listed(NamedTuple):
    """An optode that is switched off, or `beside` the body, keeps its place as None. So the others'
    files stay valid."""

    optodes: list[Optode | None]
    beside: list[str]

    @property
    def active(self) -> list[Optode]:
        return [optode for optode in self.optodes if optode]


class Instrument:
    """`study` is that of one case. `patch` gives the size of the patches that `auto` stands for."""

    def __init__(
        self,
        study: Study,
        data_dir: Path,
        anatomy: Anatomy,
        world: World | None,
        patch: Callable[[], float | str],
    ) -> None:
        self._study, self._keys, self._folder = study, study.measurements, data_dir
        self._anatomy, self._world, self._patch = anatomy, world, patch
        self._body = anatomy.at("excitation")

    def _given(self, role: str, posing: Posing) -> list[Optode | None]:
        groups = getattr(self._study, f"{role}s")
        with concerning(f"{role}s"):
            return listing.listed(
                groups, self._folder, self._world, lambda: self._body, posing.whole
            )

    def _turned(self, role: str, posing: Posing) -> list[Optode | None]:
        stage, given = posing.of(self._keys).stage, self._given(role, posing)
        if not stage or stage.sources == "body":
            return given
        with concerning("measurements.stage"):
            return turned_sources(stage, given)

    @cached_property
    def _told(self) -> Posing:
        with concerning("measurements.fiducials"):
            return Posing.by_fiducials(self._keys, self._folder, self._world)

    @cached_property
    def _names(self) -> list[str]:
        """Those of the sources. Luminescence has one frame a view, which needs no name."""
        if self._study.luminescence:
            return [""]
        return [source.name for source in self._given("source", self._told) if source]

    @cached_property
    def posing(self) -> Posing:
        """Simulated data, and MCX's functions, are of the optodes as they are told."""
        if self._keys.simulated or self._study.mc2 or not self._keys.fit_pose:
            return self._told
        is_photographed = self._keys.living_image and not self._keys.living_image.box
        if self._study.luminescence and self._keys.cameras and not is_photographed:
            return self._told  # a spot's steep sides would pass for the body's outline
        return self._told.then(self._by_frames() if self._keys.cameras else self._by_contacts())

    def _by_frames(self) -> Pose:
        keys, body = self._told.of(self._keys), self._body
        turned = self._turned("source", self._told)
        sources = [source for source in turned if source and _aimed(source, body, is_moved=True)]
        album = album_of(keys, keys, self._folder, body, self._names)
        with concerning("measurements"):
            found = takes(album, shots_of(keys, self._names), body, sources)
        key = digest_of(body.labels, body.grid, found)
        return cache.kept(key, lambda: pose_from_frames(body, found), "scans")

    def _by_contacts(self) -> Pose:
        given = (optode for role in ROLES for optode in self._given(role, self._told))
        optodes, body = [optode for optode in given if optode and optode.on_surface], self._body
        key = digest_of(body.labels, body.grid, optodes)
        return cache.kept(key, lambda: pose_from_contacts(body, optodes), "scans")

    @cached_property
    def rig(self) -> Rig:
        """Of a study with cameras."""
        body, names, posing = self._anatomy.at("emission"), self._names, self.posing
        patch = self._patch() if self._keys.patch == "auto" else self._keys.patch
        with concerning("measurements"):
            return Rig(self._folder, body, names, self._keys, posing, patch)

    @cached_property
    def sources(self) -> Listed:
        return self._on_the_body("source")

    @cached_property
    def detectors(self) -> Listed:
        if not self._keys.cameras:
            return self._on_the_body("detector")
        rig = self.rig
        with concerning("measurements"):
            return Listed(list(rig.detectors), [])

    def _on_the_body(self, role: str) -> Listed:
        stage, given = self._keys.stage, self._turned(role, self.posing)
        is_moved = bool(self.posing.whole or (stage and stage.sources == "lab"))
        aimed = [optode and _aimed(optode, self._body, is_moved=is_moved) for optode in given]
        if not any(aimed):
            if stage and given:
                raise InputError(
                    "every source misses the body; check their directions, and stage.centre"
                )
            return Listed(given, [])  # placing the first says what is wrong with it
        beside = [own.name for own, kept in zip(given, aimed, strict=True) if own and not kept]
        return Listed(aimed, beside)


def _aimed(optode: Optode, body: Volume, *, is_moved: bool) -> Optode | None:
    """Return None for one beside the body. Any other fault is left for its placing to name.

    One that was given on the skin may lie within the body once it `is_moved`, and is put back.
    """
    try:
        place(body, optode)
    except MissError:
        with suppress(InputError):  # it points away from the body
            assert optode.axis
            place(body, replace(optode, direction=np.negative(optode.axis)))  # type: ignore[arg-type]
            return optode
        return None
    except InputError:
        if is_moved and optode.on_surface:
            return replace(optode, position=surface_point(body, optode, inf))
    return optode
