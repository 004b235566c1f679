"""Photons per ms on a GPU beside pmcx: python benchmarks/gpu.py, from a bare source tree."""

import argparse
import statistics
import sys
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from peers import run_mcx
from scenes import SCENES, Scene

import mcfmt


def one_round(scene: Scene, photons: int, seed: int) -> tuple[float, ...]:
    """Ours counts all launches and the copy back; pmcx's time is its kernel's alone."""
    ours = scene.simulate(photons, seed=seed, device="cuda")
    theirs = run_mcx("pmcx", scene, photons, seed)
    milliseconds = theirs["stat"]["runtime"]
    absorbed = float(theirs["flux"].sum(dtype=float)) * scene.volume.media[1].mua
    rates = photons / (1000 * ours.transport_seconds), photons / milliseconds
    return *rates, rates[0] / rates[1], ours.energy.absorbed, absorbed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["cube60", "cube60b", "slab1", "slab2"])
    parser.add_argument("--photons", type=int, default=10**8)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    try:
        device = SCENES["slab1"].simulate(10**6, device="cuda").device
    except mcfmt.InputError as error:
        sys.exit(f"error: {error}")
    if find_spec("pmcx") is None:
        sys.exit("error: pmcx, which this compares with, is missing; pip install pmcx")
    print(f"Measured on {device}; medians of {options.rounds} interleaved rounds.\n")
    print("| Scene | mcfmt, photons per ms | pmcx | Ratio | Absorbed |\n|---|---|---|---|---|")
    for name in options.scenes:
        rounds = [one_round(SCENES[name], options.photons, 1 + k) for k in range(options.rounds)]
        ours, peer, ratio, *absorbed = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {name} | {ours:,.0f} | {peer:,.0f} | {ratio:.2f} "
            f"| {absorbed[0]:.4f} (pmcx {absorbed[1]:.4f}) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
