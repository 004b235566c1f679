"""MCX's older input: values in a fixed order, a group on each line."""

from itertools import takewhile
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError, concerning, whole_number
from mcfmt.text import read_text


def read_inp(path: Path) -> dict[str, Any]:
    texts = (line.partition("#")[0].split() for line in read_text(path).splitlines())
    lines = [(number, words) for number, words in enumerate(texts, 1) if words]

    def take(what: str, least: int, numeric: bool = True) -> list[Any]:
        if not lines:
            raise InputError(f"{path}: ends before {what}; add it")
        number, words = lines.pop(0)
        try:
            values = _numbers(words) if numeric else words
        except ValueError:
            values = []
        if len(values) < least:
            raise InputError(f"{path}, line {number}: give {what}, as {least} numbers")
        return values

    def count(what: str, value: float) -> range:
        with concerning(path):
            return range(whole_number(what, value, least=0))

    session = {"Photons": take("the photons", 1)[0], "RNGSeed": take("the seed", 1)[0]}
    position, direction = take("the source's position", 3), take("its direction", 3)
    forward = dict(zip(("T0", "T1", "Dt"), take("the time gates", 3), strict=False))
    name = " ".join(take("the volume's file", 1, numeric=False))
    axes = [take(f"the voxel's size and the count along {axis}", 2) for axis in "xyz"]
    kinds = take("the count of media", 1)[0]
    media = [take("mus, g, mua and n", 4) for _ in count("the count of media", kinds)]
    places, *radius = take("the count of detectors", 1)
    detectors = [take("a detector's position", 3) for _ in count("the count of detectors", places)]
    source = {"Pos": position[:3], "Dir": direction}
    if lines:
        source["Type"] = take("the source's type", 1, numeric=False)[0]
        source |= {key: take(key, 1) for key in ("Param1", "Param2") if lines}
    domain = {
        "VolumeFile": name,
        "Dim": [axis[1] for axis in axes],
        "Step": [axis[0] for axis in axes],
        "OriginType": position[3] if position[3:] else 0,
        "Media": [[0, 0, 1, 1], *([mua, mus, g, n] for mus, g, mua, n, *_ in media)],
    }
    balls = [{"Pos": row[:3], "R": [*row[3:], *radius, None][0]} for row in detectors]
    optode = {"Source": source, "Detector": balls}
    return {"Session": session, "Forward": forward, "Domain": domain, "Optode": optode}


def _numbers(words: list[str]) -> list[float]:
    """MCX skips the rest of a line, so a remark needs no #."""
    return [float(word) for word in takewhile(_is_value, words)]


def _is_value(word: str) -> bool:
    return word.lower() in ("nan", "inf", "-inf") or word.lstrip("+-.")[:1].isdigit()
