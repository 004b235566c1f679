"""Keys that describe cameras, their frames, and a stage that turns the body."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, WrapValidator, model_validator

from mcfmt.data.gates import FEWEST_GATES
from mcfmt.errors import InputError
from mcfmt.scene.cameras import camera, turntable
from mcfmt.study.schema.base import Count, NonNegative, Point, Positive, Real, Section
from mcfmt.text import name_key

_ANGLE = re.compile(r"\{angle(?::([^{}]*))?\}")
_MOST_ANGLES = 3600
SOURCE, BAND = "{source}", "{band}"


def has_angle(text: str) -> bool:
    return bool(_ANGLE.search(text))


def at_angle(text: str, angle: float) -> str:
    """With `{angle}` or, in one of Python's formats, `{angle:03}` filled in."""
    value = int(angle) if angle.is_integer() else angle
    try:
        return _ANGLE.sub(lambda found: format(value, found[1] or ""), text)
    except ValueError:
        raise InputError(
            f"{text}: cannot write the angle {value} so; give {{angle}}, or a format such as "
            "{angle:03} or {angle:05.1f}"
        ) from None


def _or_give(cure: str) -> WrapValidator:
    """One complaint about a key that has several forms, in place of one for each."""

    def checked(value: Any, check: Any) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise InputError(f"is {value!r:.60}; give {cure}") from None

    return WrapValidator(checked)


_Each = Positive | Annotated[list[Positive], Field(min_length=1)]
_Share = Annotated[NonNegative, Field(lt=1)]
PatchSize = Annotated[Positive | Literal["auto", "bins"], _or_give("a length in mm, auto or bins")]
PerFrame = Annotated[
    _Each | dict[str, _Each],
    _or_give("a number above 0, a list of one for each frame, or either for each band"),
]
Leakage = Annotated[_Share | dict[str, _Share], _or_give("a share below 1, or one for each band")]


class Flat(Section):
    file: str
    """Frames of an evenly lit field through the same filter, or a map of the pixels' gains."""
    dark: str | None = None
    """Frames without light at the flat's exposure. Their mean is subtracted."""


class Frames(Section):
    file: str
    """Below `data_dir`: a TIFF stack or a folder of TIFFs, with a frame for each source in turn,
    angle after angle. A name with `{source}`, `{angle}` or `{band}` in it stands for one file for
    each."""
    dark: str | None = None
    """Frames without light at the same exposure. Their mean is subtracted. It may be named as
    `file` is."""
    exposure: PerFrame = 1.0
    """In any unit that both channels share: a number, a list in the frames' order, or either for
    each band."""
    power: PerFrame | None = None
    """That of the source, given as `exposure` is. By default it is the other channel's."""
    flat: Flat | None = None
    """Each pixel is divided by its response, relative to the median pixel's. By default it is
    the other channel's."""


class Gating(Section):
    count: Annotated[Count, Field(ge=FEWEST_GATES, le=4096)]
    """The frames of each source."""
    step: Positive
    """From one gate to the next, in ns."""
    first: Real = 0.0
    """The first gate's middle, in ns on the clock of `irf`."""

    def times(self) -> list[float]:
        return [self.first + gate * self.step for gate in range(self.count)]


class Camera(Section):
    centre: Point
    """A point that appears at the middle of the frame."""
    right: Point
    """The direction in which columns count up."""
    down: Point
    """The direction in which rows count up. The camera looks along `right` × `down`."""
    pixel: Positive
    """The side of a pixel, in the plane through `centre`."""
    distance: Positive | None = None
    """From the pinhole to `centre`. Without it the view is orthographic."""
    binning: Count
    """Pixels along each side of a bin, which is the smallest that a detector may be."""
    na: Annotated[Positive, Field(le=1)] = 0.1
    """The lens's numerical aperture, on the body's side."""
    sources: Annotated[list[str], Field(min_length=1)] | None = None
    """The names of the sources, in the order of the frames; by default, all of the study's."""
    bands: Annotated[list[str], Field(min_length=1)] | None = None
    """The emission filters, named as in the dyes' spectra or, for luminescence, by their nm.
    `{band}` in a name stands for each."""
    frame: tuple[Count, Count] | None = None
    """Rows and columns. It takes the place of the files in a [rehearsal](cameras.md#rehearsal)."""
    emission: Frames | None = None
    """The frames through the fluorescence filter. Measured data need them."""
    excitation: Frames | None = None
    """The frames at the source's wavelength."""
    settings: str | None = None
    """A [table](cameras.md#exposure-and-power) below `data_dir` with each frame's exposures or
    power, in place of those keys."""
    leakage: Leakage = 0.0
    """The share of the excitation, per unit of exposure, that passes the fluorescence filter; or
    that of each band."""
    mask: str | None = None
    """A TIFF that is zero at the pixels to leave out. Its name may hold `{angle}`."""

    def pose(self) -> camera.Camera:
        return camera.Camera(
            self.centre, self.right, self.down, self.pixel, self.distance, na=self.na
        )

    @property
    def any_flat(self) -> Flat | None:
        """It serves a channel that has none, or their ratio would bear the lens's vignetting."""
        return next((frames.flat for frames in self.channels.values() if frames.flat), None)

    @property
    def channels(self) -> dict[str, Frames]:
        return {name: getattr(self, name) for name in self.given("emission", "excitation")}

    @property
    def names_angles(self) -> bool:
        files = [frames.file for frames in self.channels.values()]
        return any(map(has_angle, [*files, *(self.sources or ()), self.mask or ""]))

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.pose()
        if self.leakage and not self.excitation:
            raise InputError("leakage needs the excitation's frames; add them")
        self._check_bands()
        return self

    def check_origin(self, *, is_simulated: bool) -> None:
        if not is_simulated:
            if not self.emission:
                raise InputError("emission: missing; add it")
            if self.frame:
                raise InputError("frame: the files give their own size; remove it")
            return
        given = self.given("emission", "excitation", "bands", "settings", "mask")
        if given := given + ["leakage"] * bool(self.leakage):
            raise InputError(f"{given[0]} is only for measured frames; remove it, or simulated")
        if not self.frame:
            raise InputError("frame: missing; give the camera's [rows, columns]")

    def _check_bands(self) -> None:
        bands, by_band = self.bands or [], {"leakage": self.leakage}
        if len(set(map(name_key, bands))) < len(bands):
            raise InputError("bands: one is listed twice; remove it")
        if bands[1:] and self.emission and BAND not in self.emission.file:
            raise InputError(f"emission.file: it names one file for all bands; put {BAND} in it")
        for name, frames in self.channels.items():
            if BAND in frames.model_dump_json() and not bands:
                raise InputError(f"{name}: {BAND} stands for the camera's bands; add that key")
            by_band |= {f"{name}.{key}": getattr(frames, key) for key in ("exposure", "power")}
        for key, value in by_band.items():
            if isinstance(value, dict) and not (bands and set(value) == set(bands)):
                cure = f"give it for {', '.join(bands)}" if bands else "add the key bands"
                raise InputError(f"{key}: it is given for the bands {', '.join(value)}; {cure}")


class Stage(Section):
    axis: Point
    """The body turns about this direction by the right-hand rule, as the angle grows."""
    centre: Point
    """Any point on the axis."""
    angles: Annotated[list[Real], Field(min_length=1, max_length=_MOST_ANGLES)] | None = None
    """In degrees, in the order of the frames. The cameras are given as they stand at 0."""
    count: Annotated[Count, Field(le=_MOST_ANGLES)] | None = None
    """In place of `angles`: so many, evenly spaced from 0."""
    step: Real | None = None
    """The degrees between those; by default they fill a whole turn."""
    sources: Literal["lab", "body"] = "lab"
    """Where the sources are fixed. Those in the lab are given as they stand at 0, and light another
    spot at each angle. Those on the body are used as given."""

    def degrees(self) -> list[float]:
        count = self.count or 0
        return self.angles or [round(k * (self.step or 360 / count), 9) + 0.0 for k in range(count)]

    def turntable(self) -> turntable.Turntable:
        return turntable.Turntable(self.centre, self.axis)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.require_one("angles", "count")
        if self.step is not None and not (self.step and self.count):
            raise InputError("step needs a count, and must not be 0; correct or remove it")
        if len(set(self.degrees())) < len(self.degrees()):
            raise InputError("angles: one is listed twice; keep one, or their frames' mean")
        self.turntable()
        return self
