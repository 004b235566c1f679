"""The default photons beside set counts: their time, and how amounts vary from seed to seed.

A seed changes every photon, those traced again within the fit too, and the sampler's draws. The
count `even` is the default's mean. The rule was chosen on none of these bodies.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import yaml
from many_bodies import amounts_of
from studies import BODIES, body_folder

from mcfmt.papers.speed import Timing


def trial(first: Path, photons: int | None, seed: int) -> tuple[list[Timing], list[list[float]]]:
    """Return the functions' timings, and each region's amount with its interval."""
    name, study = f"photons_{photons or 'default'}_{seed}", yaml.safe_load(first.read_text())
    study |= {"name": name, "seed": seed, "photons": photons}
    (path := first.with_stem(name)).write_text(yaml.safe_dump(study, sort_keys=False))
    rows = amounts_of(path, name)
    files = (first.parent / "results" / name).glob("main/mc/greens/*.h5")
    timings = [Timing.read(str(file)) for file in files]
    return timings, [[float(row[key]) for key in ("amount", "low", "high")] for row in rows]


def compare(name: str, first: Path, counts: list[str], seeds: int) -> None:
    truth = json.loads((first.parent / "truth.json").read_text())["scans"][first.stem]["regions"]
    true, mean = np.array([region["amount"] for region in truth.values()]), 0
    for count in ["default", *counts]:
        photons = None if count == "default" else mean if count == "even" else int(count)
        timings, found = zip(*(trial(first, photons, s) for s in range(1, seeds + 1)), strict=True)
        each = np.array([[timing.photons for timing in own] for own in timings])
        mean = mean or int(round(each.mean(), -3))
        seconds = np.median([sum(timing.busy_seconds for timing in own) for own in timings])
        amounts, low, high = np.moveaxis(found, 2, 0)
        widths, lesions = (high - low).mean(axis=0), true > 0
        spread = np.sqrt(np.mean(amounts.var(axis=0, ddof=1) / widths**2))
        error = np.sqrt(np.mean((amounts[:, lesions] / true[lesions] - 1) ** 2))
        held = (low <= true) & (true <= high)
        cells = [
            name,
            count,
            f"{each.min():,} to {each.max():,}" if np.ptp(each) else f"{photons:,}",
        ]
        cells += [f"{seconds:.1f}", f"{spread:.1%}", f"{error:.1%}"]
        cells += [
            f"{np.mean(widths[lesions] / true[lesions]) / 2:.1%}",
            f"{held.sum()} of {held.size}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bodies", nargs="*", default=list(BODIES), help="or a first scan's study")
    parser.add_argument("--counts", nargs="*", default=["even", "100000"])
    parser.add_argument("--seeds", type=int, default=4, help="of the photons; two or more")
    parser.add_argument("--seed", type=int, default=201, help="of the bodies")
    parser.add_argument("--out", type=Path, default=Path("results/studies"), help="keeps them")
    options = parser.parse_args()
    print(f"Measured, over {options.seeds} seeds.\n")
    print(
        "| Body | `photons` | Each function | CPU-s of photons | Seeds' spread over the interval "
        "| Lesions' error | Their half-width | Intervals that hold |\n" + "|---" * 8 + "|"
    )
    for name in options.bodies:
        if name not in BODIES:
            compare(Path(name).parent.name, Path(name), options.counts, options.seeds)
        elif folder := body_folder(name, options.seed, options.out):
            compare(name, folder / f"{BODIES[name][1][0]}.yaml", options.counts, options.seeds)


if __name__ == "__main__":
    main()
