"""The layout that all of NIRFAST's files share: lines of words, then rows of numbers."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.vectors import Floats
from mcfmt.text import read_text


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    text: list[list[str]]  # the words of each line above the numbers, in lower case
    rows: Floats

    @property
    def header(self) -> list[str]:
        return self.text[-1] if self.text else []

    def says(self, flag: str) -> bool:
        return [flag] in self.text

    def columns(self, *names: str) -> list[Floats]:
        if missing := [name for name in names if name not in self.header]:
            raise InputError(
                f"{self.path}: no column {missing[0]!r}; the header needs {' '.join(names)}"
            )
        if len(self.header) != self.rows.shape[1]:
            raise InputError(
                f"{self.path}: the header has {len(self.header)} names and the rows "
                f"{self.rows.shape[1]} numbers; give one name a column"
            )
        return [self.rows[:, self.header.index(name)] for name in names]


def read_table(path: Path, width: int | None = None, *, finite: bool = True) -> Table:
    text: list[list[str]] = []
    rows: list[list[float]] = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := _words(line)):
            continue
        try:
            row = [float(word) for word in words]
        except ValueError:
            if rows or words[0].startswith(tuple("+-.0123456789")):
                raise InputError(
                    f"{path}, line {line_number}: cannot read {line.strip()[:40]!r}; "
                    "give numbers with decimal points, separated by spaces or tabs"
                ) from None
            text.append([word.lower() for word in words])
            continue
        width = width or len(row)
        if len(row) != width or (finite and not all(map(math.isfinite, row))):
            raise InputError(f"{path}, line {line_number}: give {width} finite numbers a line")
        rows.append(row)
    if not rows:
        raise InputError(f"{path}: holds no numbers; check that the file is complete")
    return Table(path, text, np.array(rows))


def _words(line: str) -> list[str]:
    """MATLAB also parts numbers by commas or semicolons, and ignores what follows a %."""
    line = line.partition("%")[0].replace('"', "").strip(" \t\0\x1a").rstrip(",; ")
    if ";" in line or ("," in line and not re.search(r"[^,\s]\s+[^,\s]", line)):
        return [word.strip() for word in line.split(";" if ";" in line else ",")]
    return line.split()
