"""Sources and detectors. Positions are in mm, and every direction points into the body."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from mcfmt.errors import InputError, number
from mcfmt.scene.vectors import Vector, point, unit_vector

MOST_OPTODES = 100_000  # sources, and as many detectors


@dataclass(frozen=True)
class _Optode:
    position: Vector
    _: KW_ONLY
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", point("position", self.position))


@dataclass(frozen=True)
class _Directed(_Optode):
    direction: Vector

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "direction", unit_vector("direction", self.direction))


@dataclass(frozen=True)
class Beam(_Directed):
    """A source with an axis. It shines on the surface, unless it is `embedded`: then all of its
    power starts in tissue, without reflection or refraction."""

    _: KW_ONLY
    embedded: bool = False


@dataclass(frozen=True)
class Isotropic(_Optode):
    """A point inside the body that shines equally in all directions."""


@dataclass(frozen=True)
class Pencil(Beam):
    """A collimated beam without width."""


@dataclass(frozen=True)
class Disk(Beam):
    """A collimated beam of even irradiance within `radius`."""

    _: KW_ONLY
    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        number("radius", self.radius, above=0)


@dataclass(frozen=True)
class Gaussian(Beam):
    """A collimated beam whose irradiance falls to 1/e² of its peak at the radius `waist`."""

    _: KW_ONLY
    waist: float

    def __post_init__(self) -> None:
        super().__post_init__()
        number("waist", self.waist, above=0)


@dataclass(frozen=True)
class Fibre(Beam):
    """A fibre tip of even radiance over a core of `radius`, within the numerical aperture `na`."""

    _: KW_ONLY
    radius: float
    na: float

    def __post_init__(self) -> None:
        super().__post_init__()
        number("radius", self.radius, above=0)
        number("na", self.na, above=0)


@dataclass(frozen=True)
class Detector(_Directed):
    """An aperture on the surface: a disk of `radius` or a square of `side`.

    It collects the escaping rays that cross it within the numerical aperture `na` (by default,
    at any angle). An `inner_radius` makes the disk a ring.
    """

    _: KW_ONLY
    radius: float | None = None
    side: float | None = None
    na: float | None = None
    inner_radius: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.radius is None) == (self.side is None):
            raise InputError("a detector needs an area; give either radius or side")
        for field in ("radius", "side", "na"):
            if getattr(self, field) is not None:
                object.__setattr__(self, field, number(field, getattr(self, field), above=0))
        inner = number("inner_radius", self.inner_radius, least=0)
        if inner and inner >= (self.radius or 0):
            raise InputError(f"inner_radius is {inner:g}; give a radius above it")
        object.__setattr__(self, "inner_radius", inner)

    @property
    def area(self) -> float:
        if self.side:
            return self.side**2
        return math.pi * ((self.radius or 0) ** 2 - self.inner_radius**2)


@dataclass(frozen=True)
class Ball(Detector):
    """MCX's detector: all light that leaves within `radius` of a point. It has no adjoint."""


Source = Isotropic | Beam
Optode = Source | Detector


def role_of(optode: Optode) -> str:
    return "detector" if isinstance(optode, Detector) else "source"


def reciprocity(detector: Detector, n: float, n_outside: float) -> float:
    """A detector's function over its fluence as a source, in tissue of index `n`.

    It is the detector's étendue, π A NA², over an isotropic source's 4π n².
    """
    return detector.area * (detector.na or n_outside) ** 2 / (4 * n**2)


def check_count(count: int) -> None:
    if count > MOST_OPTODES:
        raise InputError(f"{count:,} optodes exceed the limit of {MOST_OPTODES:,}; bin them")


def names_of(optodes: Sequence[Optode]) -> tuple[str, ...]:
    """Each optode's name; one without a name goes by its place in the list, from 1."""
    check_count(len(optodes))
    names = tuple(optode.name or str(place) for place, optode in enumerate(optodes, 1))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the name {repeated[0]!r} is used twice; give each optode its own")
    return names
