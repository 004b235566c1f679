"""A study's finished results, as tables and images for a notebook."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mcfmt.errors import InputError
from mcfmt.report.dye_image import DyeImage, read_dye_image
from mcfmt.report.stored_tables import NAMES
from mcfmt.tables.writing import as_typed
from mcfmt.text import natural_order

if TYPE_CHECKING:
    from pandas import DataFrame

FAILED_CASES = "records/failed.json"


class _Tables(Mapping[str, "DataFrame"]):
    def __init__(self, folder: Path) -> None:
        self._files = {path.stem: path for path in sorted(folder.glob("*.csv"))}

    def __getitem__(self, name: str) -> DataFrame:
        import pandas

        names = dict.fromkeys(NAMES, as_typed)
        return pandas.read_csv(
            self._files[name], converters=names, keep_default_na=False, na_values=[""]
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self)}>"


class Results:
    """What a study left in its folder, such as `results/study`. Opening it runs nothing.

    `tables` has each of its CSV files as a DataFrame, by name, and `amounts` and `checks` are two
    of them. `failed` says why each case that was left out failed. `report` is the page's path.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not (self.folder / "tables").is_dir():
            near = sorted([*self.folder.glob("results/*/tables"), *self.folder.glob("*/tables")])
            cure = " or ".join(str(path.parent) for path in near[:3]) or "results/NAME of a study"
            raise InputError(f"{folder}: holds no study's tables; give {cure}")
        self.tables: Mapping[str, DataFrame] = _Tables(self.folder / "tables")
        self.report = self.folder / "report.html"
        failed = self.folder / FAILED_CASES
        self.failed: dict[str, str] = json.loads(failed.read_bytes()) if failed.exists() else {}

    @property
    def amounts(self) -> DataFrame:
        """Each region's amount and 95% interval, in each case."""
        return self._table("amounts", "add regions under `amounts`, and run the study again")

    @property
    def checks(self) -> DataFrame:
        """Whether to believe each case."""
        return self._table("checks", "run the study to its end")

    @property
    def cases(self) -> list[str]:
        """Those that have an image."""
        found = {path.parts[-3] for path in self.folder.glob("*/*/reconstruction.h5")}
        return sorted(found, key=natural_order)

    def image(
        self, case: str | None = None, method: str | None = None, quantity: str = "yield"
    ) -> DyeImage:
        """`quantity` names any of its NIfTI files, such as "sensitivity" or "concentration".

        The case and the method may be left out where there is only one.
        """
        own = self.folder / _chosen("case", case, self.cases)
        methods = sorted(path.parent.name for path in own.glob("*/reconstruction.h5"))
        own /= _chosen("method", method, methods)
        maps = sorted(path.name.removesuffix(".nii.gz") for path in own.glob("*.nii.gz"))
        return read_dye_image(own, _chosen("quantity", quantity, maps))

    def _table(self, name: str, cure: str) -> DataFrame:
        if name not in self.tables:
            raise InputError(f"{self.folder}: has no tables/{name}.csv; {cure}")
        return self.tables[name]

    def __repr__(self) -> str:
        failed = f", {len(self.failed)} failed" * bool(self.failed)
        return f"<Results of {self.folder}: {len(self.cases)} cases{failed}; {self.tables!r}>"


def _chosen(what: str, given: str | None, known: Sequence[str]) -> str:
    if given in known or (given is None and len(known) == 1):
        return given or known[0]
    cure = f"give one of {', '.join(known)}" if known else "there is none yet, so run the study"
    raise InputError(f"{what} is {given!r}; {cure}")
