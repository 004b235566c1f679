"""What every optode tells of itself. Placement, Monte Carlo and diffusion ask this, and never for
its type. A detector collects the reverse of the rays that it would emit."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from mcfmt.scene.optodes.profiles import Point, Profile
from mcfmt.scene.vectors import Vector, point, unit_vector
from mcfmt.scene.volume import Volume

KINDS: dict[str, Any] = {}  # each class, by its name in lower case


@dataclass(frozen=True)
class BaseOptode:
    position: Vector
    _: KW_ONLY
    name: str = ""

    def __init_subclass__(cls) -> None:
        KINDS.setdefault(cls.__name__.lower(), cls)

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", point("position", self.position))

    @property
    def axis(self) -> Vector | None:
        """None if it shines in all directions."""
        return None

    @property
    def profile(self) -> Profile:
        return Point()

    def max_sine(self, n: float) -> float:
        """Of the angle between a ray and the axis, in a medium of index `n`."""
        return 0.0

    def gain(self, n: float, n_outside: float) -> float:
        """Its Green's function over its fluence, in tissue of index `n`."""
        return 1.0

    def is_blind(self, volume: Volume) -> bool:
        """Whether it is placed without error, and yet no light can reach it."""
        return False


@dataclass(frozen=True)
class Directed(BaseOptode):
    direction: Vector

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "direction", unit_vector("direction", self.direction))

    @property
    def axis(self) -> Vector:
        return self.direction
