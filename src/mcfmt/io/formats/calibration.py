"""A saved calibration: an instrument's scale, with the settings for which it holds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, ValidationError

from mcfmt.data.scale import Scale
from mcfmt.errors import InputError
from mcfmt.text import read_text

Settings = dict[str, str]


class _Saved(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    factor: PositiveFloat
    stderr: NonNegativeFloat
    absorption: tuple[NonNegativeFloat, NonNegativeFloat]
    settings: Settings


def calibration_text(scale: Scale, settings: Mapping[str, str], **more: Any) -> str:
    return json.dumps(scale._asdict() | {"settings": settings} | more, indent=1, ensure_ascii=False)


def read_calibration(path: str | Path) -> tuple[Scale, Settings]:
    try:
        saved = _Saved.model_validate_json(read_text(Path(path)))
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        raise InputError(
            f"{path}: is no calibration ({fault}); name the calibration.json of a dilution series "
            "or of a reference scan"
        ) from None
    return Scale(saved.factor, saved.stderr, saved.absorption), saved.settings


def read_scale(path: str | Path) -> Scale:
    return read_calibration(path)[0]
