"""How often the groups' comparison finds an effect, in cohorts whose amounts are drawn.

Animals differ by `--spread`. Each scan errs by 20%, as a mouse's lesion does, and by a noise of a
quarter of its detection limit. All scans of a cohort share a further error of 20%.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from mcfmt.analysis.groups import Comparison, Design, compare_groups

# The control group's usual dye, in detection limits. The background is one limit.
REGIONS = {"A lesion": 10.0, "A lesion at the detection limit": 1.0, "Background alone": 0.0}
SIZES = (3, 4, 5, 6, 8)
_ERROR, _NOISE = 0.2, 0.25


def _rows(
    dye: float, animals: int, effect: float, spread: float, seed: list[int]
) -> Iterator[dict]:
    random = np.random.default_rng(seed)
    shared = random.lognormal(0, _ERROR)
    for group, factor in ("control", 1), ("treated", effect):
        for animal in range(animals):
            scale = shared * random.lognormal(0, _ERROR)
            amount = scale * dye * factor * random.lognormal(0, spread) + random.normal(0, _NOISE)
            total = amount + scale * random.lognormal(0, spread)
            row = {"case": f"{group}{animal}", "group": group, "region": "", "least": 4 * _NOISE}
            for name, prefix, value in ("amount", "", amount), ("total", "total_", total):
                ends = (value * np.exp(z * _ERROR * 2**0.5) for z in (-1.96, 1.96))
                below, above = (np.hypot(end - value, 1.96 * _NOISE) for end in ends)
                row |= {name: value, f"{prefix}low": value - below, f"{prefix}high": value + above}
            yield row


def _share(found: list[Comparison]) -> str:
    return f"{np.mean([each.p is not None and each.p < 0.05 for each in found]):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--spread", type=float, default=0.2, help="of the log amounts")
    parser.add_argument("--seed", type=int, default=101)
    options = parser.parse_args()
    print("| p < 0.05, by the animals in a group |", " | ".join(map(str, SIZES)), "|")
    print("|---" * (1 + len(SIZES)) + "|")
    trials = [(f"{name}, no effect", dye, 1.0) for name, dye in REGIONS.items()]
    for number, (name, dye, effect) in enumerate([*trials, ("A lesion, halved", 10.0, 0.5)]):
        cells = []
        for size in SIZES:
            seeds = ([options.seed, number, size, k] for k in range(options.cohorts))
            cohorts = (list(_rows(dye, size, effect, options.spread, seed)) for seed in seeds)
            cells.append(_share([compare_groups(rows, Design())[0] for rows in cohorts]))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
