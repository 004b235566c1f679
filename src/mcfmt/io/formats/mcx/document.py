"""An MCX input, in JSON or in the older .inp, as keys such as Domain.Dim."""

import json
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError
from mcfmt.io.formats.mcx import keys
from mcfmt.io.formats.mcx.inp import read_inp
from mcfmt.text import read_text

logger = logging.getLogger(__name__)

_REQUIRED = object()


def read_json(path: Path) -> Any:
    hook = partial(keys.respelt, path)
    try:
        # Real inputs have newlines in strings.
        return json.loads(read_text(path), strict=False, object_pairs_hook=hook)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}; mend the JSON") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply; give an MCX input") from None


class Document:
    def __init__(self, path: Path) -> None:
        root = read_inp(path) if path.suffix.lower() == ".inp" else read_json(path)
        if not isinstance(root, dict):
            raise InputError(f"{path}: holds no keys; give an MCX input")
        self.path, self._values = path, dict(_flattened(root, ""))

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        if key not in self._values and default is _REQUIRED:
            raise InputError(f"{key} is missing; add it")
        return self._values.get(key, default)

    def flag(self, key: str, default: bool) -> bool:
        value = self.get(key, default)
        if value not in (0, 1):
            raise InputError(f"{key} is {value!r}; give true or false")
        return bool(value)

    @property
    def corner(self) -> float:
        """The coordinate, on each axis, of the first voxel's corner."""
        return 0.0 if self.flag("Domain.OriginType", False) else 1.0

    def refuse_what_we_lack(self) -> None:
        keys.refuse_what_we_lack(self._values)
        for key in keys.outputs_we_lack(self._values):
            self.warn(f"{key} asks for an output that is not written")

    def warn(self, message: str) -> None:
        logger.warning("%s: %s", self.path, message)


def _flattened(node: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    # MCX takes a key such as "Session.Photons" only where the section lacks it.
    for name, value in sorted(node.items(), key=lambda item: "." not in item[0]):
        if prefix + name in keys.SECTIONS and isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
