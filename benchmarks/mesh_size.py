"""How far halving the diffusion mesh moves the phantom's predicted measurements."""

from pathlib import Path

import numpy as np

import mcfmt
from mcfmt.scene.region import per_tissue
from mcfmt.study.imaging import true_yield
from mcfmt.study.load import read_yaml, validate
from mcfmt.study.plan import Plan

PATH = Path(__file__).resolve().parents[1] / "config/config.yaml"
# Numbered from 0: a corner, a source in front of each of two tubes, and the centre.
CHOSEN = {"source": [0, 22, 49, 76], "detector": [0, 49, 115, 170, 219]}


def predictions(plan: Plan, case: str, mesh_size: float) -> np.ndarray:
    anatomy = plan.anatomy(case)
    body = anatomy.without(plan.study.inclusions).at("excitation")
    factors = (
        mcfmt.diffusion(
            body, [plan.optodes[role][k] for k in chosen], region=plan.region, mesh_size=mesh_size
        )
        for role, chosen in CHOSEN.items()
    )
    jacobian = mcfmt.Jacobian(*factors)
    return (
        jacobian
        @ per_tissue(true_yield(anatomy, plan.study.dye, plan.region), jacobian.tissue).ravel()
    )


def main() -> None:
    plan = Plan(validate(read_yaml(PATH), PATH), PATH, PATH.parent)
    print("| Case | Median change | Largest change | Largest where above 1% of the peak |")
    print("|---|---|---|---|")
    for case in plan.study.cases:
        coarse, fine = (predictions(plan, case, plan.study.mesh_size / k) for k in (1, 2))
        change, bright = np.abs(coarse / fine - 1), fine > fine.max() / 100
        figures = np.median(change), change.max(), change[bright].max()
        print(f"| {case} | " + " | ".join(f"{figure:.1%}" for figure in figures) + " |")


if __name__ == "__main__":
    main()
