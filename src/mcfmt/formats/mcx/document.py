"""An MCX input, in JSON or in the older .inp, as keys such as Domain.Dim."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError
from mcfmt.formats.text import read_text

logger = logging.getLogger(__name__)

_REQUIRED = object()
_SECTIONS = ("Session", "Forward", "Domain", "Optode", "Optode.Source")

# Keys that we read, and those that only steer MCX's own execution.
_KNOWN = {
    "Session": "ID Photons RNGSeed DoMismatch DoSpecular DoNormalize OutputType RootPath "
    "DoSaveVolume DoPartialPath DoAutoThread Debug DebugFlag SaveDataMask OutputFormat MinEnergy "
    "MaxDetPhoton ThreadNum ThreadBlock",
    "Forward": "T0 T1 Dt",
    "Domain": "VolumeFile Dim OriginType LengthUnit Media CacheBoxP0 CacheBoxP1",
    "Optode": "Detector",
    "Optode.Source": "Type Pos Dir Param1 Param2 ID",
}
_FREQUENCY = "frequency-domain replay", (0,)
# Keys that would change the fluence: the feature, and the values at which they do nothing.
_UNSUPPORTED: dict[str, tuple[str, tuple[Any, ...]]] = {
    "Optode.Source.Frequency": _FREQUENCY,
    "Forward.Omega": _FREQUENCY,
    "Domain.MediaFormat": ("properties by voxel", ("byte",)),
    "Domain.Step": ("voxels of other sides", ([1, 1, 1],)),
    "Domain.VoxelSize": ("voxels of other sides", ([1, 1, 1],)),
    "Session.BCFlags": ("boundary conditions by face", ("", "______", "______000000")),
    "Optode.Source.SrcNum": ("several patterns", (1,)),
}
_FURTHER_OUTPUTS = [f"Session.Do{name}" for name in ("SaveRef", "SaveExit", "SaveSeed", "DCS")]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path), strict=False)  # real inputs have newlines in strings
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}; mend the JSON") from None


class Document:
    def __init__(self, path: Path) -> None:
        root = _read_inp(path) if path.suffix.lower() == ".inp" else read_json(path)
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

    def refuse_what_we_lack(self) -> None:
        for key, (feature, harmless) in _UNSUPPORTED.items():
            if (value := self.get(key, harmless[0])) not in harmless:
                shown = json.dumps(value)[:40]
                raise InputError(f"{key} = {shown}: {feature} is not supported; remove the key")
        for key in self._values.keys() - _UNSUPPORTED.keys() - set(_FURTHER_OUTPUTS):
            section, _, name = key.rpartition(".")
            # MCX skips what stands beside its sections, such as Help.
            if key in _SECTIONS or (section in _KNOWN and name not in _KNOWN[section].split()):
                raise InputError(f"{key} is not supported in this form; remove it")
        for key in _FURTHER_OUTPUTS:
            if self.get(key, False):
                logger.warning("%s: %s asks for an output that is not written", self.path, key)


def _flattened(node: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        if prefix + name in _SECTIONS and isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _read_inp(path: Path) -> dict[str, Any]:
    texts = (line.partition("#")[0].split() for line in read_text(path).splitlines())
    lines = [(number, words) for number, words in enumerate(texts, 1) if words]

    def take(what: str, least: int, numeric: bool = True) -> list[Any]:
        if not lines:
            raise InputError(f"{path}: ends before {what}; add it")
        number, words = lines.pop(0)
        try:
            values = [float(word) for word in words] if numeric else words
        except ValueError:
            values = []
        if len(values) < least:
            raise InputError(f"{path}, line {number}: give {what}, as {least} numbers")
        return values

    session = {"Photons": take("the photons", 1)[0], "RNGSeed": take("the seed", 1)[0]}
    position, direction = take("the source's position", 3), take("its direction", 3)
    forward = dict(zip(("T0", "T1", "Dt"), take("the time gates", 3), strict=False))
    name = " ".join(take("the volume's file", 1, numeric=False))
    axes = [take(f"the voxel's size and the count along {axis}", 2) for axis in "xyz"]
    media = [take("mus, g, mua and n", 4) for _ in range(int(take("the count of media", 1)[0]))]
    count, *radius = take("the count of detectors", 1)
    detectors = [take("a detector's position", 3) for _ in range(int(count))]
    source = {"Pos": position[:3], "Dir": direction}
    if lines:
        source["Type"] = take("the source's type", 1, numeric=False)[0]
        source |= {key: take(key, 1) for key in ("Param1", "Param2") if lines}
    domain = {
        "VolumeFile": name,
        "Dim": [axis[1] for axis in axes],
        "LengthUnit": axes[0][0],
        "Step": [1 if axis[0] == axes[0][0] else axis[0] for axis in axes],
        "OriginType": position[3] if position[3:] else 0,
        "Media": [[0, 0, 1, 1], *([mua, mus, g, n] for mus, g, mua, n, *_ in media)],
    }
    balls = [{"Pos": row[:3], "R": [*row[3:], *radius, None][0]} for row in detectors]
    optode = {"Source": source, "Detector": balls}
    return {"Session": session, "Forward": forward, "Domain": domain, "Optode": optode}
