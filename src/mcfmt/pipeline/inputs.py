"""The stages that store what a study gives: its body, its optodes and its data."""

import logging
from collections.abc import Collection, Mapping

import numpy as np

from mcfmt.analysis.rehearsal import UNEVEN, Instrument, uneven
from mcfmt.analysis.scores import true_yield
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import Channels, Measurements, warn_of_left_out
from mcfmt.data.rows import Pair
from mcfmt.data.table import Table
from mcfmt.digest import digest_of
from mcfmt.errors import InputError
from mcfmt.io.formats import label_names
from mcfmt.io.formats.volumes import World
from mcfmt.jobs.products import Map
from mcfmt.operators.jacobian import Jacobian
from mcfmt.pipeline.rehearsing import as_measured
from mcfmt.scene.anatomy import Anatomy, Optodes
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.volume import Labels
from mcfmt.study.checks.validation import OPTODE_COLUMNS, place_optodes

logger = logging.getLogger(__name__)


def label_files(anatomy: Anatomy, world: World | None) -> tuple[Map, str, str]:
    """The labels as an image, and their names for ITK-SNAP and for 3D Slicer."""
    names = [tissue.name for tissue in anatomy.tissues]
    image = Map(anatomy.labels, anatomy.grid, labels_title(anatomy.labels), world)
    return image, label_names.for_itk_snap(names), label_names.for_slicer(names)


def labels_title(labels: Labels) -> str:
    """It holds their digest, by which a file that was corrected since is known."""
    return f"mcfmt's labels {digest_of(labels)}"


def list_optodes(anatomy: Anatomy, optodes: Optodes) -> Table:
    rows = place_optodes(anatomy, optodes)
    if moves := [row["moved_mm"] for row in rows if row["moved_mm"] > 1e-9]:
        logger.info(
            "%d of %d optodes were moved along their axes onto the surface, by up to %.3g mm; "
            "see tables/optodes.csv",
            len(moves),
            len(rows),
            max(moves),
        )
    return Table(OPTODE_COLUMNS, rows)


def simulate_scan(
    anatomy: Anatomy,
    factors: Factors,
    *,
    yield_per_concentration: float,
    instrument: Instrument,
    background: float | Mapping[str, float],
    excitation: bool,
    seed: tuple[int, ...],
    seen: Collection[Pair] | None = None,
) -> Measurements:
    jacobian = Jacobian(*factors)
    truth = true_yield(anatomy, yield_per_concentration, jacobian.grid)
    if background:
        named = background if isinstance(background, Mapping) else {}
        levels = [0, *(named.get(t.name, 0) if named else background for t in anatomy.tissues)]
        field = uneven(anatomy.grid, *UNEVEN, np.random.default_rng([*seed, 1]))
        truth += integrate(np.array(levels)[anatomy.labels] * field, anatomy.grid, jacobian.grid)
    clean = [jacobian @ per_tissue(truth, jacobian.tissue).ravel()]
    if not clean[0].any():
        raise InputError("no simulated fluorescence reaches a detector; use more photons")
    clean += [jacobian._excitation()] if excitation or instrument.leakage else []
    counts = len(factors.excitation.names), len(factors.emission.names)
    noisy = instrument.measure(clean, counts, np.random.default_rng(seed))[: 1 + excitation]
    if not noisy[0].any():
        raise InputError("no fluorescence is counted; raise the power, or give a read_noise")
    channels = Channels(list(jacobian.pairs), [""] * jacobian.shape[0], *noisy)
    return as_measured(channels, seen)


def store_scan(data: Measurements, table_name: str) -> tuple[Measurements, Table]:
    warn_of_left_out(data, f"see tables/{table_name}")
    columns = "band" if data.luminescent else "source", "detector", "reason"
    return data, Table.of(columns, [(*pair, reason) for pair, reason in data.left_out])
