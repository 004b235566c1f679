"""Commands that trace one source of an MCX input."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mcfmt
from mcfmt.cli.outputs import HDF5, is_hdf5, prepare_file
from mcfmt.errors import InputError, concerning, whole_number
from mcfmt.progress import Progress

if TYPE_CHECKING:
    from mcfmt.io.formats.mcx.scene import Scene

logger = logging.getLogger(__name__)


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Estimator(StrEnum):
    unbiased = "unbiased"
    published = "published"


SceneFile = Annotated[Path, typer.Argument(help="An MCX input: JSON or .inp.")]
Out = Annotated[Path, typer.Option(help="The HDF5 file to write.")]
Photons = Annotated[float | None, typer.Option(help="In place of Session.Photons.")]
Seed = Annotated[int | None, typer.Option(help="In place of Session.RNGSeed.")]
Threads = Annotated[int | None, typer.Option(help="CPU threads; by default, all.")]
OnDevice = Annotated[Device, typer.Option(help="Where to trace photons.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Add to the run in --out; --photons is the new total.")
]


def _read(scene: Path, out: Path, endings: tuple[str, ...] = HDF5) -> "Scene":
    from mcfmt.io.formats.mcx.scene import read_mcx

    given = read_mcx(scene)
    prepare_file(out, endings)
    return given


def _length(scene: Path, given: "Scene", photons: float | None, seed: int | None) -> dict[str, Any]:
    if photons is None and not given.photons:
        raise InputError(f"{scene}: Session.Photons is missing; add it, or give --photons")
    count = whole_number("--photons", given.photons if photons is None else photons, least=2)
    return {"photons": count, "seed": given.seed if seed is None else seed}


def _on(device: Device, threads: int | None) -> dict[str, Any]:
    return {"device": device.value, "threads": threads, "progress": Progress("photons")}


def _sensors(given: "Scene", at: str | None, detector: int | None, gate: int | None) -> list[Any]:
    sensors = [] if detector is None else [mcfmt.Sensor(detector=str(detector), gate=gate)]
    if at is not None:
        grid, index = given.volume.grid, at.replace(" ", "").split(",")
        if len(index) != 3 or not all(part.isdecimal() for part in index):
            raise InputError(f"--at: {at!r} is not a voxel; give I,J,K, counted from 0")
        x, y, z = ((int(part) + 0.5) * grid.voxel for part in index)
        sensors.append(mcfmt.Sensor(at=(x, y, z), gate=gate))
        with concerning(f"--at {at}"):
            sensors[-1].voxels(given.volume)
    if gate is not None and not sensors:
        raise InputError("--gate needs a sensor; add --at or --detector")
    return sensors


def _report(result: "mcfmt.Simulation", out: Path) -> None:
    print(
        f"{result.photons:,} photons in {result.transport_seconds:.2f} s on {result.device} "
        f"({result.estimator}); absorbed {result.energy.absorbed:.5f} "
        f"± {result.energy_stderr.absorbed:.5f}; wrote {out}"
    )
    for value, error, hits in zip(
        result.sensed, result.sensed_stderr, result.sensed_hits, strict=True
    ):
        print(f"sensor: {value:.5g} ± {error:.2g}, from {hits:,} photons")


def simulate(
    scene: SceneFile,
    out: Annotated[Path, typer.Option(help="The file to write: .h5, or .mc2 or .nii as MCX's.")],
    photons: Photons = None,
    seed: Seed = None,
    threads: Threads = None,
    device: OnDevice = Device.auto,
    rel_error: Annotated[
        float | None, typer.Option(help="Stop at this relative error; --photons is then the cap.")
    ] = None,
    at: Annotated[str | None, typer.Option(help="Watch the voxel I,J,K, counted from 0.")] = None,
    detector: Annotated[int | None, typer.Option(help="Watch this detector, from 1.")] = None,
    gate: Annotated[int | None, typer.Option(help="Watch only this time gate, from 0.")] = None,
    variance_reduction: Annotated[
        bool, typer.Option("--variance-reduction", help="Weight windows: less noise at depth.")
    ] = False,
    resume: Resume = False,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Reflect about the curved surface, not voxels' faces.")
    ] = False,
    condensed: Annotated[
        bool, typer.Option("--condensed", help="Fewer scatterings, unless gates resolve time.")
    ] = False,
) -> None:
    """Trace one source of an MCX input, and write its fluence and what its detectors collect."""
    from mcfmt.io.store.runs import read_simulation, write_simulation

    given = _read(scene, out, (*HDF5, ".mc2", ".nii", ".nii.gz"))
    if resume and not is_hdf5(out):
        raise InputError("--resume: only an HDF5 file holds enough; end --out in .h5")
    if not (given.normalised or is_hdf5(out)):
        raise InputError(f"{scene}: Session.DoNormalize false is not supported; set it to true")
    if given.frequencies and not is_hdf5(out):
        logger.warning("%s: holds the steady light; for the modulated, end --out in .h5", out)
    result = mcfmt.simulate(
        given.volume._with(surface="smooth") if smooth else given.volume,
        given.source,
        detectors=given.detectors,
        sensors=_sensors(given, at, detector, gate),
        gates=given.gates,
        frequencies=given.frequencies if is_hdf5(out) else (),
        fresnel=given.fresnel,
        rel_error=rel_error,
        variance_reduction=variance_reduction,
        scattering="condensed" if condensed else "exact",
        resume=read_simulation(out)[0] if resume else None,
        **_length(scene, given, photons, seed),
        **_on(device, threads),
    )
    if is_hdf5(out):
        write_simulation(out, result)
    else:
        from mcfmt.io.formats.mcx.output import write_output

        write_output(out, given, result.fluence)
    _report(result, out)


def seeds(
    scene: SceneFile,
    out: Out,
    target: Annotated[int, typer.Option(help="The detector that is the region of interest.")] = 1,
    photons: Photons = None,
    seed: Seed = None,
    threads: Threads = None,
    device: OnDevice = Device.auto,
    resume: Resume = False,
) -> None:
    """Two-step perturbation, step one: store the seeds of the photons that reach a detector."""
    from mcfmt.io.store.runs import read_seeds, write_seeds

    given = _read(scene, out)
    if not 1 <= target <= len(given.detectors):
        raise InputError(
            f"{scene}: Optode.Detector has no number {target}; add it, or set --target"
        )
    found = mcfmt.find_seeds(
        given.volume,
        given.source,
        given.detectors[target - 1],
        fresnel=given.fresnel,
        resume=read_seeds(out) if resume else None,
        **_length(scene, given, photons, seed),
        **_on(device, threads),
    )
    write_seeds(out, found)
    print(f"{found.effective_fraction:.3%} of {found.photons:,} seeds are effective; wrote {out}")


def replay(
    seeds: Annotated[Path, typer.Argument(help="The file that `mcfmt seeds` wrote.")],
    scene: SceneFile,
    out: Out,
    estimator: Annotated[
        Estimator, typer.Option(help="The published one gives relative profiles only.")
    ] = Estimator.unbiased,
    share: Annotated[float, typer.Option(help="The share of the other seeds to trace.")] = 0.3,
    threads: Threads = None,
    device: OnDevice = Device.auto,
) -> None:
    """Step two: replay stored seeds through a scene with other mua and mus."""
    from mcfmt.io.store.runs import read_seeds, write_simulation

    given, stored = _read(scene, out), read_seeds(seeds)
    if out.exists() and out.samefile(seeds):
        raise InputError(f"--out: {out} holds the seeds; choose another file")
    with concerning(f"{seeds} with {scene}"):
        if given.frequencies:
            raise InputError("a replay is not modulated; remove Frequency and Omega")
        if (given.source, given.fresnel) != (stored.source, stored.fresnel):
            raise InputError("Optode.Source or DoMismatch differs; change only mua and mus")
        result = mcfmt.replay(
            stored,
            given.volume,
            detectors=given.detectors,
            gates=given.gates,
            region=given.volume.grid,
            estimator=estimator.value,
            share=share,
            **_on(device, threads),
        )
    write_simulation(out, result)
    _report(result, out)


def devices() -> None:
    """List the devices that can trace photons, and say why others cannot."""
    from mcfmt.transport.backends.cpu import usable_cores
    from mcfmt.transport.backends.devices import survey

    found = survey()
    print(f"cpu: usable, {usable_cores()} cores")
    for card in (gpu.card for gpu in found.gpus):
        capability = ".".join(map(str, card.capability))
        print(f"cuda: usable, GPU {card.index}, {card.name}, compute capability {capability}")
    for problem in found.problems:
        print(f"cuda: not usable, because {problem}")
    print(f"device auto takes {found.gpus[0].name if found.gpus else 'the CPU'}")
