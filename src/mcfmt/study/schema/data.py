"""Keys that describe measured or simulated light."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mcfmt.analysis.rehearsal import Instrument, counts_for
from mcfmt.errors import InputError
from mcfmt.scene.camera import View
from mcfmt.study.schema.base import Count, NonNegative, Photons, Point, Positive, Section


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


class Frames(Section):
    file: str
    """Below `data_dir`: a TIFF stack or a folder of TIFFs, with a frame for each source in turn;
    or a name with `{source}` in it, which stands for each source's name."""
    dark: str | None = None
    """Frames without light at the same exposure. Their mean is subtracted."""
    exposure: Positive = 1.0
    """In any unit that both channels share."""


class Camera(Section):
    centre: Point
    """Any point that appears at the middle of the frame."""
    right: Point
    """The direction in which columns count up."""
    down: Point
    """The direction in which rows count up. The camera looks along `right` × `down`."""
    pixel: Positive
    """The side of a pixel, on the body."""
    binning: Count
    """Pixels along each side of one detector."""
    na: Annotated[Positive, Field(le=1)] = 0.1
    """The lens's numerical aperture, on the body's side."""
    sources: list[str] | None = None
    """The names of the sources, in the order of the frames; by default, all of the study's."""
    emission: Frames
    """The frames through the fluorescence filter."""
    excitation: Frames | None = None
    """The frames at the source's wavelength."""
    leakage: Annotated[NonNegative, Field(lt=1)] = 0.0
    """The share of the excitation, per unit of exposure, that passes the fluorescence filter."""

    def view(self) -> View:
        return View(self.centre, self.right, self.down, self.pixel, self.binning, self.na)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.view()
        if self.leakage and not self.excitation:
            raise InputError("leakage needs the excitation's frames; add them")
        return self


class Scan(Section):
    file: str | None = None
    """A table below `data_dir`: CSV, TSV, xlsx, MATLAB or NIRFAST's .paa."""
    cameras: Annotated[list[Camera], Field(min_length=1)] | None = None
    """Views of the body, in place of `file`. Their bins are the study's detectors."""
    saturation: Positive | None = None
    """The value, or a pixel's raw count, from which a channel is left out. For frames it is by
    default the largest that their type can hold."""


class Data(Scan):
    simulated: Simulated | None = None
    """Simulate the data from the tissues' known dye, with other random numbers than the model's."""
    calibrated: bool = False
    """Measured values are detected over incident power or, for the Born ratio, on the
    excitation's scale. The yield is then in 1/mm."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        self.require_one("simulated", "file", "cameras")
        return self


class Calibration(Scan):
    concentrations: dict[str, Positive] | None = None
    """The dye in the reference scan of `file` or `cameras`, in µmol/L by tissue."""
    factor: Positive | None = None
    """The image's value for 1 µmol/L, as another study found it, in place of a reference scan."""
    factor_stderr: Positive | None = None
    """Its standard error, which then counts in the intervals of pmol."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        self.require_one("factor", "file", "cameras")
        self.require_one("factor", "concentrations")
        if self.factor_stderr and self.factor_stderr >= (self.factor or 0):
            raise InputError("factor_stderr needs a factor that is larger; give one")
        return self
