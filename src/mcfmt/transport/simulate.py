"""Forward runs: one source's fluence, and the Green's functions of many optodes."""

from collections.abc import Iterator, Sequence

from mcfmt import memory
from mcfmt.data.greens import Greens
from mcfmt.data.simulation import Simulation
from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Detector, Optode, Source, names_of
from mcfmt.scene.sensors import Gates, Sensor
from mcfmt.scene.surface.placement import place_all
from mcfmt.scene.volume import Volume
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.condensed import Scattering
from mcfmt.transport.experiment import Experiment, OnProgress
from mcfmt.transport.packing import Domain
from mcfmt.transport.precision import Goal, trace_all, trace_until
from mcfmt.transport.stacking import stack


def simulate(
    volume: Volume,
    source: Source,
    *,
    photons: int,
    rel_error: float | None = None,
    seed: int = 0,
    region: Grid | None = None,
    detectors: Sequence[Detector] = (),
    sensors: Sequence[Sensor] = (),
    gates: Gates | None = None,
    frequencies: Sequence[float] = (),
    resume: Simulation | None = None,
    variance_reduction: bool = False,
    scattering: Scattering = "exact",
    roulette: float = 1e-4,
    fresnel: bool = True,
    device: str = "auto",
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Simulation:
    """Trace `photons` from one source, and tally fluence on `region` (default: every voxel).

    With `rel_error`, `photons` is a cap: the run stops once every sensor, or without sensors the
    region's fluence, has that relative standard error. `resume` tops up an earlier result of the
    same call, and `photons` is then the new total. Light is dropped when the last gate closes.
    With `frequencies` in MHz, the result's `modulated` holds the complex light at each.

    A photon lighter than `roulette` plays roulette; at 0 none does. `variance_reduction` splits
    photons and plays roulette by weight windows instead, which gives the same means with far less
    noise at depth. Without `fresnel`, light crosses every change of index straight. "condensed"
    `scattering` takes fewer, wider deflections once the light is diffuse, which biases steady light
    by under 1%. With `gates` that are more than a time limit, it is exact.

    `device` is "auto", "cpu" or "cuda". The result depends on `seed` but not on `threads`
    (default: all cores). `progress` is called with (done, total).
    """
    goal = Goal(photons, rel_error)
    roles = [getattr(optode, "role", None) for optode in (source, *detectors)]
    if roles != ["source"] + ["detector"] * len(detectors):
        raise InputError("give a source as source, and only Detectors as detectors")
    experiment = Experiment(
        Domain.of(volume, region, gates, sensors, frequencies=frequencies),
        place_all(volume, [source])[0],
        place_all(volume, detectors),
        seed=seed,
        roulette=roulette,
        fresnel=fresnel,
        variance_reduction=variance_reduction,
        scattering=scattering,
    )
    with acquire(device, threads) as chosen:
        return trace_until(experiment, goal, chosen, resume, progress)


def monte_carlo(
    volume: Volume,
    optodes: Sequence[Optode],
    *,
    photons: int,
    rel_error: float | None = None,
    seed: int = 0,
    region: Grid | None = None,
    detectors: Sequence[Detector] = (),
    frequencies: Sequence[float] = (),
    variance_reduction: bool = True,
    scattering: Scattering = "exact",
    roulette: float = 1e-4,
    device: str = "auto",
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Greens:
    """The Green's function of each source or, by reciprocity, of each detector.

    Each optode gets `photons` photons and random streams of its own. For the Born ratio, give the
    sources their `detectors`. With `frequencies`, the result's `at` gives the complex functions.
    See `simulate` for the rest.
    """
    goal = Goal(photons, rel_error)
    if not optodes:
        raise InputError("optodes is empty; give at least one source or detector")
    names, placed = names_of(optodes), place_all(volume, optodes)
    watching = place_all(volume, detectors)
    domain = Domain.of(volume, region, exits=bool(detectors), frequencies=frequencies)
    each = (12 + 8 * len(domain.frequencies)) * domain.region.size
    memory.require(each * len(names), f"{len(names):,} functions", "bin the region")

    orders = (
        (
            Experiment(
                domain,
                optode,
                seed=seed,
                index=index,
                roulette=roulette,
                variance_reduction=variance_reduction,
                scattering=scattering,
            ),
            goal,
            None,
        )
        for index, optode in enumerate(placed)
    )

    def counted(runs: Iterator[Simulation]) -> Iterator[Simulation]:
        for done, each in enumerate(runs, 1):
            yield each
            if progress:
                progress(done, len(placed))

    with acquire(device, threads) as chosen:
        return stack(names, counted(trace_all(orders, chosen)), volume, watching)
