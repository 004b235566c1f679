"""Keys that say what differs in one animal, or on one day."""

from typing import Annotated, Any

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from mcfmt.data.uncertain import MOST_REGIONS
from mcfmt.study.schema.amounts import Place
from mcfmt.study.schema.anatomy import Anatomy
from mcfmt.study.schema.base import NonNegative, Real
from mcfmt.study.schema.body import Case
from mcfmt.study.schema.data import Data
from mcfmt.study.schema.optodes import Detectors, Sources

MOST_CASES = 1000
PARTS = ("anatomy", "sources", "detectors", "measurements", "amounts")
LABELS = ("animal", "group", "day")
BODY_FOLDER = r"body_[0-9a-f]{8}"


def _number_or_text(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        return check(value)
    except ValueError:
        return str(value)


class Subject(Case):
    """`study.cases.completed` has merged each of its parts with the study's."""

    anatomy: Anatomy | None = None
    """What differs from the study's `anatomy`, key by key."""
    sources: Annotated[list[Sources], Field(min_length=1)] | None = None
    """In place of the study's, or just a file. A group without a `type` is of the study's kind."""
    detectors: Annotated[list[Detectors], Field(min_length=1)] | None = None
    """Likewise. A group without a `radius` or a `side` is of the study's kind."""
    cameras: list[dict[str, Any]] | None = None
    """What differs from each of the study's `measurements.cameras`, key by key."""
    measurements: Data | None = None
    """What differs from the study's `measurements`, key by key."""
    amounts: dict[str, Place] | None = Field(None, max_length=MOST_REGIONS)
    """Further regions, or others in place of the study's of the same name. `null` removes one.
    A mask takes the study's `segment` unless it gives its own."""
    animal: str | None = None
    """The animal, whose days are joined in the plot of amounts."""
    group: str | None = None
    """Its group, such as `control`."""
    day: Annotated[Real, WrapValidator(_number_or_text)] | None = None
    """The day of the scan: a number, a time such as `24h`, a date, or a word such as `before`."""
    dose_nmol: NonNegative | None = None
    """The dye that was injected, in place of the study's. It holds for the animal's other cases
    too, unless they have their own."""
    concentration: NonNegative | None = None
    """In a `dilution` series, that of this scan's dye, in µmol/L."""

    def labels(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.given(*LABELS)}
