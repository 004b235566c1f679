"""Inputs that several scripts load alike, from files and settings of the same names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mcfmt.analysis.scores import Scored, Target
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import Measurements
from mcfmt.data.scale import Scale
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.tikhonov import Problem
from mcfmt.io.formats.calibration import read_scale
from mcfmt.io.store import kinds
from mcfmt.io.store.forward import read_factors
from mcfmt.jobs.job import Job, OnDemand
from mcfmt.scene.anatomy import Anatomy, Optodes

with_stderr = partial(read_factors, stderr=True)
with_noise = partial(read_factors, noise=True)


@dataclass(frozen=True)
class Scoring:
    """What an image is scored against."""

    case: str
    method: str
    targets: Mapping[str, Target]
    yield_per_concentration: float | None

    def of(self, image: str, anatomy: str) -> Scored:
        files = kinds.read(image), kinds.read(anatomy)
        return Scored(self.case, self.method, *files, self.targets, self.yield_per_concentration)


def scored(job: Job) -> Scored:
    """Load the inputs `image` and `anatomy`, with the setting `scoring`."""
    return job.settings.scoring.of(*job.paths("image"), *job.paths("anatomy"))


def each_scored(job: Job) -> Sequence[Scored]:
    """Load the inputs `images` and `anatomies`, with the setting `scorings`."""
    each = zip(job.settings.scorings, job.paths("images"), job.paths("anatomies"), strict=True)
    return OnDemand(lambda item: Scoring.of(*item), list(each))


def problem(job: Job, curve: LCurve | None = None) -> Problem:
    """Load the inputs `jacobian` and `data`, with the setting `posing`."""
    return job.settings.posing.problem(job.load("jacobian"), job.load("data"), curve)


def scan(job: Job) -> tuple[Anatomy, Optodes, Factors, Measurements]:
    """Load the inputs `anatomy`, `jacobian` and `data`, with the setting `optodes`."""
    factors = job.load("jacobian", partial(read_factors, stderr=True, noise=True))
    return job.load("anatomy"), job.settings.optodes, factors, job.load("data")


def scale(job: Job) -> Scale | None:
    """Load the input `reference` or, without one, take the setting `scale`."""
    return job.load("reference", read_scale) or job.settings.scale
