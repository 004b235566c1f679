"""Keys that every kind of study has."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import Field, field_validator

from mcfmt.errors import InputError
from mcfmt.study.schema.base import FolderName, Section, Whole

# This reaches sbatch's command line.
GpuModel = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class PublicFile(Section):
    path: str
    """Where the file belongs, below `data_dir`."""
    url: Annotated[str, Field(pattern=r"^https?://")]
    """Where to download it from, if it is missing."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    """Its checksum, which a file already present must match too."""

    @field_validator("path")
    @classmethod
    def _stays_below(cls, value: str) -> str:
        if PurePosixPath(value).is_absolute() or ".." in PurePosixPath(value).parts:
            raise InputError("leads out of data_dir; give a path below it")
        return value


class Common(Section):
    name: FolderName = Field(json_schema_extra={"default": "the file's stem"})
    """The folder below `results/`."""
    seed: Annotated[Whole, Field(ge=0)] = 1
    """Every random number derives from it."""
    data_dir: str = "."
    """The folder that holds the study's data files."""
    files: list[PublicFile] = Field(default_factory=list)
    """Data files to download when they are missing."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where photons are traced. `auto` takes a GPU if there is one; `cuda` fails without one."""
    paper_counts: bool = False
    """Trace as many photons as the paper did: `paper_photons` in place of `photons`."""
    gpu_model: GpuModel | None = None
    """The GPU to ask a cluster for, by the name that its Slurm uses."""
