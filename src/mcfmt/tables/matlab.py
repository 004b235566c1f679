"""MATLAB files of both generations."""

import warnings
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError
from mcfmt.text import parsing


def read_variables(path: Path) -> dict[str, Any]:
    """A struct's fields are named `struct.field`."""
    from pymatreader import read_mat

    with parsing(path, "a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about objects, which are then simply not arrays
        content = read_mat(path)
    found: dict[str, Any] = {}
    for name, value in content.items():
        if isinstance(value, dict):
            found |= {f"{name}.{field}": inner for field, inner in value.items()}
        elif not name.startswith("__"):
            found[name] = value
    return found


def read_array(path: Path, variable: str | None) -> Any:
    """The variable, or else the only 3-D array."""
    found = read_variables(path)
    if variable is None:
        if len(solid := [name for name, v in found.items() if getattr(v, "ndim", 0) == 3]) != 1:
            raise InputError(f"{path}: has {len(solid)} 3-D arrays {solid}; name one as variable")
        variable = solid[0]
    if variable not in found:
        raise InputError(f"{path}: holds no variable {variable!r}; give one of {list(found)}")
    return found[variable]
