"""A scan's cameras, and its sources, at each angle of its stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mcfmt.errors import InputError, concerning
from mcfmt.scene.cameras import camera
from mcfmt.scene.optodes import Optode, check_count
from mcfmt.study.schema.cameras import BAND, Camera, Stage, at_angle, has_angle
from mcfmt.study.schema.data import Scan
from mcfmt.text import name_key


@dataclass(frozen=True, eq=False)
class Shot:
    """The frames of camera `number` at one `angle`, which is that of `step` of `steps`.

    For each frame, `spots` has the name that its file may bear, and `sources` the study's.
    """

    keys: Camera
    number: int
    pose: camera.Camera
    spots: Sequence[str]
    sources: Sequence[str]
    angle: float | None = None
    step: int = 0
    steps: int = 1

    def named(self, text: str, band: str = "") -> str:
        text = text.replace(BAND, band)
        return text if self.angle is None else at_angle(text, self.angle)

    @property
    def bands(self) -> list[str]:
        return self.keys.bands or [""]

    @property
    def field(self) -> str:
        return f"cameras[{self.number}]" + ("" if self.angle is None else f" at {self.angle:g}°")


def _name_at(name: str, angle: float) -> str:
    return f"a{angle:03g}_{name}"


def shots_of(scan: Scan, names: Sequence[str]) -> list[Shot]:
    """`names` are the sources', as the study gives them."""
    found, stage = [], scan.stage
    angles: Sequence[float | None] = stage.degrees() if stage else [None]
    for step, angle in enumerate(angles):
        for number, keys in enumerate(scan.cameras or ()):
            spots, pose = keys.sources or names, keys.pose()
            with concerning(f"cameras[{number}].sources"):
                sources = _sources(stage, spots, angle)
            if stage and angle is not None:
                pose = stage.turntable().seen_from_body(pose, angle)
                spots = [at_angle(name, angle) for name in spots]
            found.append(Shot(keys, number, pose, spots, sources, angle, step, len(angles)))
    return found


def _sources(stage: Stage | None, spots: Sequence[str], angle: float | None) -> Sequence[str]:
    if len(set(map(name_key, spots))) < len(spots):
        raise InputError("one is listed twice; keep one frame, or their mean")
    if not stage or angle is None:
        return spots
    if stage.sources == "body" or list(spots) == [""]:
        return [at_angle(name, angle) for name in spots]
    if any(map(has_angle, spots)):
        raise InputError("these differ by angle already; set stage.sources to body")
    return [_name_at(name, angle) for name in spots]


def turned_sources(stage: Stage, sources: Sequence[Optode | None]) -> list[Optode | None]:
    """Each of the lab's at each angle."""
    check_count(len(sources) * len(stage.degrees()))
    if inner := [source.name for source in sources if source and source.embedded]:
        raise InputError(
            f"source {inner[0]} is inside the body, and turns with it; set stage.sources to body"
        )
    turned = stage.turntable().seen_from_body
    return [
        source and replace(turned(source, angle), name=_name_at(source.name, angle))
        for angle in stage.degrees()
        for source in sources
    ]
