"""Keys that describe measured or simulated light."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from mcfmt.analysis.rehearsal import Instrument, counts_for
from mcfmt.errors import InputError, concerning
from mcfmt.study.schema.base import NonNegative, Photons, Point, Positive, Section
from mcfmt.study.schema.cameras import Camera, Gating, PatchSize, Stage
from mcfmt.study.schema.dyes import Lifetime
from mcfmt.study.schema.living_image import LivingImage

ORIGINS = ("file", "cameras", "living_image", "simulated")
SETTINGS = ("exposure", "excitation_exposure", "power")


class Simulated(Section):
    noise: NonNegative = 0.02
    """Standard deviation of the Gaussian noise, relative to each value."""
    photons: Photons | None = None
    """Photons for each of the data's own Green's functions, if not the study's `photons`."""
    power: Positive | None = None
    """Each source's power in mW. With it, the light is counted: it has shot and read noise."""
    exposure: Positive = 1.0
    """The time in seconds for which each pair is counted."""
    wavelength: Annotated[Positive, Field(ge=200, le=3000)] = 750.0
    """In nm, for a photon's energy."""
    efficiency: Annotated[Positive, Field(le=1)] = 0.1
    """Counts for each photon that a detector collects: its filters and its quantum efficiency."""
    read_noise: NonNegative = 5.0
    """The standard deviation of each reading, in counts."""
    background: NonNegative | dict[str, NonNegative] = 0.0
    """The yield in 1/mm throughout the body, or by tissue. It varies by 30% over 4 mm."""
    leakage: Annotated[NonNegative, Field(lt=1)] = 0.0
    """The share of the excitation that passes the fluorescence filter."""
    gains: Annotated[NonNegative, Field(le=1)] = 0.0
    """The standard deviation of each optode's log gain."""
    drawn: bool = True
    """With `uncertain`, draw the data's optics and optodes from it, by the study's seed."""
    lifetimes: dict[str, Lifetime] | None = None
    """In ns, by tissue, of its dye and its background; elsewhere, the `dye`'s."""
    yields: dict[str, dict[str, NonNegative]] | None = None
    """With `dyes`: each one's yield in 1/mm, by tissue."""

    @model_validator(mode="after")
    def _counts_only_with_power(self) -> Self:
        for key in ("exposure", "wavelength", "efficiency", "read_noise"):
            if not self.power and getattr(self, key) != Simulated.model_fields[key].default:
                raise InputError(f"{key} has no effect without power; add that, in mW")
        return self

    def instrument(self) -> Instrument:
        counts = self.power and counts_for(
            self.power, self.exposure, self.wavelength, self.efficiency
        )
        sizes = self.model_dump(include={"read_noise", "leakage", "gains"})
        return Instrument(relative=self.noise, counts=counts, **sizes)


class Scan(Section):
    file: str | None = None
    """A table below `data_dir`: CSV, TSV, xlsx, MATLAB or NIRFAST's .paa."""
    cameras: Annotated[list[Camera], Field(min_length=1)] | None = None
    """Views of the body, in place of `file`. They take the place of `detectors` too."""
    living_image: LivingImage | None = None
    """[A folder of an IVIS](ivis.md), in place of `cameras`."""
    stage: Stage | None = None
    """The body turns, and each camera takes its frames at each angle."""
    saturation: Positive | None = None
    """The value, or a pixel's raw count, from which a channel is left out. A ceiling that the
    data show, such as 4095, is found without it."""
    exposure: Positive | None = None
    """The fluorescence is divided by it. With cameras, it replaces their `emission.exposure`."""
    excitation_exposure: Positive | None = None
    """Likewise for the excitation, in the same unit."""
    power: Positive | None = None
    """That of the sources, in any unit that all scans share. Both channels are divided by it."""

    @model_validator(mode="after")
    def _a_folder_has_its_settings(self) -> Self:
        if self.living_image and (given := self.given("stage", "saturation", *SETTINGS)):
            raise InputError(f"{given[0]} does not go with living_image; remove it")
        return self

    @model_validator(mode="after")
    def _exposes_the_frames(self) -> Self:
        own = {"emission": self.exposure, "excitation": self.excitation_exposure}

        def exposed(camera: Camera) -> Camera:
            for channel, frames in camera.channels.items():
                if own[channel] and not isinstance(frames.exposure, float):
                    raise InputError(
                        f"the scan has one exposure, and its {channel} one for each frame or band; "
                        "remove either"
                    )
            changes = {
                channel: frames.model_copy(update={"exposure": exposure})
                for channel, exposure in own.items()
                if exposure and (frames := getattr(camera, channel))
            }
            return camera.model_copy(update=changes)

        return self.model_copy(update={"cameras": self.cameras and [*map(exposed, self.cameras)]})

    @model_validator(mode="after")
    def _cameras_have_frames(self) -> Self:
        for number, camera in enumerate(self.cameras or ()):
            with concerning(f"cameras[{number}]"):
                camera.check_origin(is_simulated=bool(getattr(self, "simulated", None)))
        return self

    @model_validator(mode="after")
    def _angles_have_a_stage(self) -> Self:
        if self.stage and not self.cameras:
            raise InputError("stage has no effect without cameras; add them, or remove it")
        named = any(camera.names_angles for camera in self.cameras or ())
        if named and not self.stage:
            raise InputError("{angle} stands for the angles of a stage; add that key")
        return self


class Baseline(Scan):
    @model_validator(mode="before")
    @classmethod
    def _a_name_is_its_file(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        self.require_one("file", "cameras")
        return self


class Fiducials(Section):
    instrument: str | list[Point]
    """Three or more points in the frame of the optodes and cameras: a list, or a file below
    `data_dir` as for optodes."""
    anatomy: str | list[Point]
    """The same points in the anatomy's frame. Two files are matched by name, and lists by order."""


class Data(Scan):
    simulated: Simulated | None = None
    """Simulate the data from the tissues' known dye, with other random numbers than the model's.
    With `cameras`, their patches or bins are the detectors."""
    calibrated: bool = False
    """Measured values are the photons in the filter's band over those incident or, for the Born
    ratio, on the excitation's scale. The filter's transmission in that band and the detector's
    efficiency are [divided out](presets.md#the-scale). The yield is then in 1/mm. With
    `luminescence` they are the photons/s that a detector collects, and amounts are in photons/s."""
    instrument: dict[str, str] = Field(default_factory=dict)
    """Further settings, such as `{gain: 2, filter: 800LP}`. They change no result, but a saved
    calibration that states others is refused."""
    patch: PatchSize = "auto"
    """The spacing in mm of the patches of skin that the cameras' pixels are pooled onto, each one
    detector. With `bins`, each view's own bins are the detectors; `auto` keeps those only where
    they are few."""
    max_angle: Annotated[Positive, Field(lt=90)] = 60.0
    """Skin that a camera sees at more degrees than this from its normal is left out."""
    baseline: Baseline | None = None
    """A scan of the same animal in the same pose before injection, or just its file. It is taken
    off the measurements. Their `saturation`, `stage` and cameras' keys hold where it has none."""
    fiducials: Fiducials | None = None
    """Markers that [bring the instrument to the anatomy](pose.md), where their frames differ."""
    fit_pose: bool = True
    """[Fit the pose](pose.md) to the frames, or to optodes that touch the skin."""
    period: Annotated[Positive, Field(ge=1, le=1000)] | None = None
    """The time between two pulses, in ns; by default the gates' span or, if simulated, 12.5."""
    frequency: Annotated[Positive, Field(ge=1, le=5000)] | None = None
    """In MHz, for phases without that column. Simulated light is then modulated, not pulsed."""
    irf: str | None = None
    """A table of `time` and `response` below `data_dir`, for timed light without its excitation."""
    gates: Gating | None = None
    """The cameras are gated: each source has a frame for each gate, one after another."""

    @property
    def glows_everywhere(self) -> bool:
        """Whether simulated dye may lie outside the tissues that have a concentration."""
        return bool(self.simulated and (self.simulated.background or self.simulated.yields))

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        self.require_one("simulated", "file", *["cameras"] * (not self.simulated))
        if self.simulated and (given := self.given("baseline", "irf", "gates", *SETTINGS)):
            raise InputError(f"{given[0]} is only for measured data; remove it")
        if self.living_image and self.gates:
            raise InputError("gates does not go with living_image; remove it")
        if self.frequency and self.given("period", "gates"):
            raise InputError("frequency is for phases, and period and gates for pulses; remove one")
        for key in ("patch", "max_angle", "gates"):
            if not self.cameras and getattr(self, key) != Data.model_fields[key].default:
                raise InputError(f"{key} has no effect without cameras; remove it")
        return self


class Calibration(Scan):
    saved: str | None = None
    """The `calibration.json` of [a dilution series](amounts.md#calibration) or of another study's
    reference, below `data_dir`. `calibration: FILE` is short for it."""
    concentrations: dict[str, Positive] | None = None
    """The dye in the reference scan of `file` or `cameras`, in µmol/L by tissue."""
    factor: Positive | None = None
    """The image's value for 1 µmol/L, as another study found it, in place of a reference scan."""
    factor_stderr: Positive | None = None
    """Its standard error, which then counts in the intervals of pmol."""

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_a_saved_one(cls, value: Any) -> Any:
        if isinstance(value, dict) and "concentrations" not in value:
            name = value.get("file")
            return {"saved": name} if str(name).lower().endswith(".json") else value
        return {"saved": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        self.require_one("saved", "factor", "file", "cameras")
        self.require_one("saved", "factor", "concentrations")
        if not self.concentrations and (given := self.given(*SETTINGS)):
            raise InputError(f"{given[0]} has no effect without a reference scan; remove it")
        if self.factor_stderr and self.factor_stderr >= (self.factor or 0):
            raise InputError("factor_stderr needs a factor that is larger; give one")
        return self


class Dilution(Section):
    region: str
    """The one of `amounts` that holds the dye."""
    microlitres: Positive | None = None
    """The volume of the solution; by default the region's, which must then have no margin."""
