"""Figures. They avoid pyplot, whose global state is not safe across threads.

Planning a study draws nothing, so each module here, and Matplotlib, loads on first use.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcfmt.report.figures import (
        absorption,
        amounts,
        cohort,
        colours,
        curves,
        dilution,
        frames,
        gallery,
        scene,
        slices,
        speed,
        studies,
        style,
    )

__all__ = [
    "absorption",
    "amounts",
    "cohort",
    "colours",
    "curves",
    "dilution",
    "frames",
    "gallery",
    "scene",
    "slices",
    "speed",
    "studies",
    "style",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
