"""How far halving the diffusion mesh moves the phantom's predicted measurements."""

import argparse
from pathlib import Path

import numpy as np

import mcfmt
from mcfmt.analysis.scores import true_yield
from mcfmt.launch.start import validated
from mcfmt.scene.region import per_tissue
from mcfmt.study.plan import Plan

PATH = Path(__file__).resolve().parents[1] / "config/config.yaml"


def predictions(plan: Plan, case: str, mesh_size: float, every: int) -> np.ndarray:
    anatomy = plan.anatomy(case)
    body = anatomy.without(plan.study.inclusions).at("excitation")
    factors = (
        mcfmt.diffusion(body, plan.optodes[role][::every], region=plan.region, mesh_size=mesh_size)
        for role in ("source", "detector")
    )
    jacobian = mcfmt.Jacobian(*factors)
    return (
        jacobian
        @ per_tissue(true_yield(anatomy, plan.study.dye, plan.region), jacobian.tissue).ravel()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=20, help="take each n-th optode; 1 for all")
    every = parser.parse_args().every
    plan = validated(PATH)
    print("| Case | Pairs | Decades that they span | Median change | Largest change |")
    print("|---|---|---|---|---|")
    for case in plan.study.cases:
        coarse, fine = (predictions(plan, case, plan.study.mesh_size / k, every) for k in (1, 2))
        change, decades = np.abs(coarse / fine - 1), np.log10(fine.max() / fine.min())
        print(
            f"| {case} | {fine.size:,} | {decades:.0f} "
            f"| {np.median(change):.1%} | {change.max():.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
