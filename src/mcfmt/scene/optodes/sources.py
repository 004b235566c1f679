"""The kinds of source."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal

from mcfmt.errors import number
from mcfmt.scene.optodes.base import BaseOptode, Directed
from mcfmt.scene.optodes.profiles import Bell, Profile, Round


@dataclass(frozen=True)
class Beam(Directed):
    """A source with an axis. It shines on the surface, unless it is `embedded`: then all of its
    power starts in tissue, without reflection or refraction."""

    role: ClassVar[Literal["source"]] = "source"

    _: KW_ONLY
    embedded: bool = False

    @property
    def on_surface(self) -> bool:
        return not self.embedded


@dataclass(frozen=True)
class Isotropic(BaseOptode):
    """A point inside the body that shines equally in all directions."""

    role: ClassVar[Literal["source"]] = "source"
    embedded: ClassVar[bool] = True
    on_surface: ClassVar[bool] = False

    def max_sine(self, n: float) -> float:
        return 1.0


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

    @property
    def profile(self) -> Profile:
        return Round(self.radius)


@dataclass(frozen=True)
class Gaussian(Beam):
    """A collimated beam whose irradiance falls to 1/e² of its peak at the radius `waist`."""

    _: KW_ONLY
    waist: float

    def __post_init__(self) -> None:
        super().__post_init__()
        number("waist", self.waist, above=0)

    @property
    def profile(self) -> Profile:
        return Bell(self.waist)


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

    @property
    def profile(self) -> Profile:
        return Round(self.radius)

    def max_sine(self, n: float) -> float:
        return self.na / n
