"""Keys that describe the body's tissues and its dye."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from mcfmt.errors import InputError
from mcfmt.scene import dye
from mcfmt.scene.presets import dyes, organs
from mcfmt.study.schema.anatomy import Anatomy, Index
from mcfmt.study.schema.base import NonNegative, Positive, Real, Section

Nanometres = Annotated[Real, Field(ge=200, le=2500)]


class Optics(Section):
    mua: NonNegative | None = None
    """Absorption coefficient, without the dye's."""
    mus: NonNegative | None = None
    """Scattering coefficient."""
    musp: NonNegative | None = None
    """Reduced scattering coefficient, in place of `mus`."""
    g: Annotated[Real, Field(ge=-1, le=1)] | None = None
    """Henyey–Greenstein anisotropy."""
    n: Index | None = None
    """Refractive index."""

    @model_validator(mode="after")
    def _scatters_one_way(self) -> Self:
        if len(self.given("mus", "musp")) == 2:
            raise InputError("give either mus or musp, not both")
        return self

    def values(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.given(*Optics.model_fields)}


class Tissue(Optics):
    preset: Annotated[str, AfterValidator(organs.find)] | None = None
    """An organ from [the presets](presets.md), at `wavelengths`. Other keys override its values."""
    emission: Optics = Optics()
    """What differs at the emission wavelength."""
    concentration: NonNegative | None = None
    """Known dye, in µmol/L. It absorbs in the model, and is the truth for scores and simulation."""

    @property
    def is_complete(self) -> bool:
        return bool(self.preset) or len(self.values()) == 4


class Wavelengths(Section):
    excitation: Nanometres | None = None
    """In nm. For simulated light it is by default a preset dye's peak."""
    emission: Nanometres | None = None
    """The middle of the detected band; likewise, unless the dye's `filter` gives it."""

    @model_validator(mode="after")
    def _are_in_order(self) -> Self:
        if self.excitation and self.emission and self.emission < self.excitation:
            raise InputError("the emission is shorter than the excitation; swap them")
        return self


class Dye(Section):
    preset: Annotated[str, AfterValidator(dyes.find)] | None = None
    """A dye from [the presets](presets.md), at `wavelengths`. Other keys override its values."""
    absorption: Positive | None = None
    """The dye's mua at the excitation wavelength, per µmol/L. Required without a preset."""
    emission_absorption: NonNegative | None = None
    """The same at the emission wavelength, if it differs."""
    quantum_yield: Annotated[Real, Field(gt=0, le=1)] | None = None
    """η, required without a preset. The yield is detected_share · η · absorption ·
    concentration."""
    filter: tuple[Positive, Positive] | None = None
    """The edges of the emission filter's band in nm, from which a preset finds `detected_share`."""
    detected_share: Annotated[Real, Field(gt=0, le=1)] | None = None
    """The part of the emitted photons that lies in that band. A preset gives pmol of measured data
    only with one of these two. Without a preset it is 1: η then counts only the band's photons."""
    lifetime: Positive | None = None
    """Of its fluorescence."""

    @field_validator("filter", mode="before")
    @classmethod
    def _is_two_edges(cls, band: Any) -> Any:
        if band is not None and not (isinstance(band, list | tuple) and len(band) == 2):
            raise InputError("give the band's lower and upper edge in nm, such as [770, 800]")
        return band

    def at(self, wavelengths: Wavelengths | None) -> "Dye":
        """With the preset's values filled in. They do not count as typed, so it can move again."""
        at = wavelengths or Wavelengths()
        typed = set(self.given(*self.model_fields_set))
        values = self.model_dump(include=typed - {"preset", "filter"})
        if self.preset:
            values = dyes.values(self.preset, at.excitation, at.emission, self.filter, values)
        elif self.filter:
            raise InputError("filter needs a preset's spectrum; give detected_share in its place")
        if missing := [key for key in ("absorption", "quantum_yield") if key not in values]:
            raise InputError(f"{' and '.join(missing)} missing; add that, or a preset")
        return Dye.model_construct(typed, preset=self.preset, filter=self.filter, **values)

    def lacks(self) -> list[str]:
        """The keys without which its preset cannot turn measured light into pmol."""
        if not self.preset:
            return []
        preset, keys = dyes.DYES[self.preset], []
        if self.detected_share is None:
            band = "dye.filter (the edges of its band in nm) or " * bool(preset.emits)
            keys.append(f"{band}dye.detected_share (the part of the emission that is detected)")
        if preset.nominal and "quantum_yield" not in self.model_fields_set:
            keys.append(f"dye.quantum_yield (the preset of {self.preset} has none to rely on)")
        return keys

    def warn_if_nominal(self) -> None:
        if self.preset:
            dyes.warn_if_nominal(self.preset, self.model_fields_set)

    def stated(self) -> dye.Dye:
        return dye.Dye(**self.model_dump(exclude={"preset", "filter"}, exclude_none=True))

    @property
    def yield_per_concentration(self) -> float:
        return self.stated().yield_per_concentration


class Body(Section):
    anatomy: Anatomy
    """The body's geometry."""
    tissues: dict[str, Tissue] = Field(default_factory=dict)
    """Optical properties, at the excitation wavelength, by tissue name. With `wavelengths` or
    `luminescence`, a tissue that is given none takes [the preset](presets.md) of its name."""
    wavelengths: Wavelengths | None = None
    """Those at which presets are read."""
    meant: list[Literal["size", "optics"]] = Field(default_factory=list)
    """What is right as given, though it looks like [a slip of unit](images.md#slips-of-unit)."""

    @field_validator("dye", check_fields=False)  # a key of the studies that extend this
    @classmethod
    def _fill_dye(cls, keys: Dye | None, info: ValidationInfo) -> Dye | None:
        return keys and keys.at(info.data.get("wavelengths"))

    def tissue_names(self) -> list[str]:
        """In the order of their labels, from 1."""
        return self.anatomy.tissue_names()

    def known_tissues(self) -> list[str]:
        """Those that keys may name."""
        return self.tissue_names()

    def mentions(self) -> dict[str, Iterable[str]]:
        """The tissue names that each field uses."""
        return {"tissues": self.tissues}

    @property
    def uses_atlas(self) -> bool:
        return self.anatomy.places_atlas

    def lacks_optics(self, name: str) -> bool:
        """Whether neither `tissues` nor a mesh gives a tissue any optical property."""
        own, mesh = self.tissues.get(name, Tissue()), self.anatomy.nirfast
        return not (own.preset or own.values() or (mesh and name in mesh.regions.values()))

    @model_validator(mode="after")
    def _take_presets(self) -> Self:
        known = self.wavelengths or getattr(getattr(self, "dye", None), "preset", None)
        known = known or getattr(self, "luminescence", None)
        for name in filter(self.lacks_optics, self.known_tissues() if known else ()):
            with suppress(InputError):  # what has no preset is reported with the optics it lacks
                own = self.tissues.get(name, Tissue())
                self.tissues[name] = own.model_copy(update={"preset": organs.find(name)})
        return self

    @model_validator(mode="after")
    def _names_agree(self, info: ValidationInfo) -> Self:
        known = self.known_tissues()
        for field, names in self.mentions().items():
            # A lab's table of tissues may hold more than this body has.
            spare = (info.context or ()) if field == "tissues" else ()
            if unknown := [name for name in names if name not in (*known, *spare)]:
                raise InputError(
                    f"{field}: the anatomy has no tissue {unknown[0]!r}; "
                    f"use one of {', '.join(known)}"
                )
        return self


class Case(Section):
    tissues: dict[str, Tissue] = Field(default_factory=dict)
    """Properties that replace those under the study's `tissues`."""
