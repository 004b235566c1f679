"""The study that predicts camera frames: two runs for each source, then each camera's view."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from mcfmt import memory
from mcfmt.data.simulation import Simulation
from mcfmt.data.table import Table
from mcfmt.errors import concerning
from mcfmt.jobs.machine import Machine
from mcfmt.jobs.products import Stack
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.optodes import Optode
from mcfmt.scene.surface.placement import place_all
from mcfmt.scene.vectors import Floats
from mcfmt.study.geometry import bodies, listing
from mcfmt.study.plan import StudyFile
from mcfmt.study.schema.body import Dye
from mcfmt.study.schema.prediction import PredictionStudy, Viewpoint

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcfmt.analysis.predict import Sample

Plan = StudyFile[PredictionStudy]
CHANNELS = ("emission", "excitation")
_MOST_DRAWN = 4  # sources


@cache
def scene_of(plan: Plan) -> tuple[Anatomy, tuple[Optode, ...]]:
    study, folder = plan.study, plan.data_dir
    filling = bodies.tissues(study, folder, dye=study.dye)
    anatomy = bodies.anatomy_of(study, bodies.geometry(study, folder), filling)
    volume = anatomy.at("excitation")
    with concerning("sources"):
        listed = listing.optodes(study.sources, folder, bodies.world(study, folder), lambda: volume)
        return anatomy, place_all(volume, listed)


@lru_cache(maxsize=1)
def _sample(anatomy: Anatomy, dye: Dye) -> "Sample":
    """An anatomy's media hold the dye's absorption already."""
    from mcfmt.analysis.predict import Sample

    yields = anatomy.concentration() * dye.yield_per_concentration
    return Sample(anatomy.at("excitation"), anatomy.at("emission"), yields)


def anatomy_of(plan: Plan) -> Anatomy:
    return scene_of(plan)[0]


def source_of(plan: Plan, number: str) -> Optode:
    return scene_of(plan)[1][int(number) - 1]


def source_names(plan: Plan) -> list[str]:
    return [source.name for source in scene_of(plan)[1]]


def trace_light(
    anatomy: Anatomy,
    dye: Dye,
    source: Optode,
    index: int,
    photons: int,
    seed: int,
    machine: Machine,
) -> tuple[Simulation, Simulation]:
    """Return the light of a source, and that of the dye which it excites."""
    from mcfmt.transport.precision import Goal

    sample, goal = _sample(anatomy, dye), Goal(photons, None)
    with machine.acquire() as device:
        excited = sample.excite(source, index, seed, goal, device)
        return excited, sample.emit(excited, index, seed, goal, device)


def take_frames(
    anatomy: Anatomy,
    dye: Dye,
    view: Viewpoint,
    names: Sequence[str],
    emission: Sequence[Simulation],
    excitation: Sequence[Simulation],
) -> tuple[Stack, Stack, Table, "Figure"]:
    """Each channel's stack has a page for each source."""
    sample = _sample(anatomy, dye)
    weights, frames = sample.weights(view.camera(), view.frame), []
    rows: list[Sequence[object]] = []
    runs = zip(names, emission, excitation, strict=True)
    for page, (name, emitted, excited) in enumerate(runs, 1):
        means, errors = sample.seen(weights, excited, emitted).reshape(2, 2, -1)
        frames.append(means.astype(np.float32).reshape(2, *view.frame))
        for channel, mean, error in zip(CHANNELS, means, errors, strict=True):
            noise = float(error.sum() / mean.sum()) if mean.any() else np.nan
            rows.append((name, page, channel, float(mean.sum()), float(mean.max()), noise))
    stacks = Stack(np.array(frames)[:, 0]), Stack(np.array(frames)[:, 1])
    columns = "source", "page", "channel", "sum", "peak", "pixel_noise"
    return *stacks, Table.of(columns, rows), _draw(frames[:_MOST_DRAWN], names)


def _draw(frames: Sequence[Floats], names: Sequence[str]) -> "Figure":
    from mcfmt.report.figures.style import new_figure, plain

    figure = new_figure(1 + 3.4 * len(frames), 6, "Predicted frames (modelled)")
    panels = figure.subplots(2, len(frames), squeeze=False, sharex=True, sharey=True)
    for column, (both, name) in enumerate(zip(frames, names, strict=False)):
        for axes, channel, frame in zip(panels[:, column], CHANNELS, both, strict=True):
            figure.colorbar(axes.imshow(frame, cmap="magma", vmin=0), shrink=0.8)
            axes.set_title(plain(f"source {name}, {channel}"), fontsize=10)
            axes.set(xlabel="column", ylabel="row")
            axes.label_outer()
    return figure


def check(plan: Plan) -> None:
    from mcfmt.analysis.predict_pixels import frame_of

    plan.study.dye.warn_if_nominal()
    anatomy, sources = scene_of(plan)
    sample = _sample(anatomy, plan.study.dye)
    sample.warn_of_clear_skin()
    for name, view in plan.study.cameras.items():
        with concerning(f"cameras.{name}"):
            rows, columns = frame_of(view.frame)
            pages = f"{len(sources):,} pairs of frames"
            memory.require(12 * len(sources) * rows * columns, pages, "bin them")
            sample.weights(view.camera(), view.frame)
