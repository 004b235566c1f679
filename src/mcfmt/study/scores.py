"""The stages that score images against what is known, as tables."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.inverse.jacobian import Jacobian
from mcfmt.inverse.lcurve import choose, l_curve
from mcfmt.inverse.noise import yield_noise
from mcfmt.inverse.reconstruct import Reconstruction, solve
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import Problem
from mcfmt.quantify import centroid, half_maximum_centroid, linear_fit
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.store.forward import read_anatomy, read_factors
from mcfmt.store.inverse import read_lcurve, read_measurements, read_reconstruction
from mcfmt.study import quoted
from mcfmt.study.imaging import load_problem, pose, true_yield
from mcfmt.study.schema.body import Dye
from mcfmt.study.schema.inversion import Inversion
from mcfmt.study.schema.study import Target
from mcfmt.tables import Row, write_table

WHOLE_REGION = "(region)"
_NOISE_COLUMNS = ("target", "yield", "model_noise", "simulated_data_noise", "relative_noise")
_PLACE = ("x_mm", "y_mm", "z_mm", "distance_mm")
_TARGET_COLUMNS = ("case", "method", "data", "target", "yield", "true_yield", "ratio", *_PLACE)


@dataclass(frozen=True)
class Scored:
    """An image, with what is known about its body."""

    case: str
    method: str
    result: Reconstruction
    anatomy: Anatomy
    targets: Mapping[str, Target]
    dye: Dye | None

    @classmethod
    def load(cls, path: str, keys: Mapping[str, Any]) -> "Scored":
        """`path` is …/<case>/<method>/reconstruction.h5."""
        method_folder, case_folder = Path(path).parents[:2]
        return cls(
            case_folder.name,
            method_folder.name,
            read_reconstruction(path),
            read_anatomy(case_folder / "anatomy.h5"),
            {name: Target(**target) for name, target in keys["targets"].items()},
            Dye(**keys["dye"]) if keys["dye"] else None,
        )

    @cached_property
    def truth(self) -> Floats | None:
        if self.dye is None or self.anatomy.dye_bounds() is None:
            return None
        return true_yield(self.anatomy, self.dye, self.result.grid)

    def _identity(self) -> Row:
        data = "simulated" if self.result.simulated else "measured"
        return {"case": self.case, "method": self.method, "data": data}

    def _amounts(self, within: np.ndarray) -> Row:
        found = float((self.result.image * self.result.tissue)[within].sum())
        if self.truth is None or not self.result.calibrated:
            return {"yield": found}
        true = float(self.truth[within].sum())
        return {"yield": found, "true_yield": true, "ratio": found / true if true else np.nan}

    def within(self, target: Target | None) -> np.ndarray:
        in_body = self.result.tissue > 0
        if target is None or target.within is None:
            return in_body
        return in_body & target.within.solid().contains(*self.result.grid.centres())

    def target_rows(self) -> Iterator[dict[str, Any]]:
        result = self.result
        for name, target in self.targets.items():
            within, mask = self.within(target), self.anatomy.mask(target.tissues)
            centre = half_maximum_centroid(result.grid, result.image, result.tissue, within)
            distance = np.linalg.norm(centre - centroid(self.anatomy.grid, mask))
            yield {
                **self._identity(),
                "target": name,
                **self._amounts(within),
                **dict(zip(_PLACE, (*centre, distance), strict=True)),
                "concentration": self.anatomy.concentration()[mask].mean(),
            }

    def region_row(self) -> Row:
        return {**self._identity(), "target": WHOLE_REGION, **self._amounts(self.within(None))}

    def tissue_rows(self) -> Iterator[dict[str, Any]]:
        for tissue in self.anatomy.tissues:
            shares = integrate(
                self.anatomy.mask([tissue.name]), self.anatomy.grid, self.result.grid
            )
            volume = shares.sum()
            total = (self.result.image * shares).sum()
            yield {
                **self._identity(),
                "tissue": tissue.name,
                "volume_mm3": volume,
                "mean_yield": total / volume if volume else np.nan,
                "total_yield": total,
            }

    def fit_points(self) -> list[tuple[float, float]]:
        return [(row["yield"], row["concentration"]) for row in self.target_rows()]


def tabulate_yields(images: list[str], keys: Mapping[str, Any], outputs: Any) -> None:
    scored = [Scored.load(path, keys) for path in images]
    rows = [row for each in scored for row in (*each.target_rows(), each.region_row())]
    write_table(outputs.targets, _TARGET_COLUMNS, rows)
    columns = ("case", "method", "data", "tissue", "volume_mm3", "mean_yield", "total_yield")
    write_table(outputs.tissues, columns, [row for each in scored for row in each.tissue_rows()])


def tabulate_fits(images: list[str], keys: Mapping[str, Any], outputs: Any) -> None:
    rows = []
    for scored in (Scored.load(path, keys) for path in images):
        fit = linear_fit(*zip(*scored.fit_points(), strict=True))
        rows.append({"case": scored.case, "method": scored.method, **asdict(fit)})
    write_table(outputs.table, ("case", "method", "sse", "r2"), rows)
    if keys["compare_with_paper"]:
        both = [row | {"basis": "ours, simulated data"} for row in rows]
        both += [
            {"case": case, "method": method, "sse": sse, "r2": r2, "basis": "paper, measured data"}
            for (case, method), (sse, r2) in quoted.LINEAR_FIT.items()
        ]
        both.sort(key=lambda row: (row["case"], row["method"]))
        write_table(outputs.table2[0], ("case", "method", "sse", "r2", "basis"), both)


def tabulate_noise(inputs: Any, keys: Mapping[str, Any], output: str) -> None:
    scored = Scored.load(inputs.image, keys)
    result, model = scored.result, read_factors(inputs.jacobian, noise=True)
    settings, subspace = Inversion(**keys["reconstruction"]), read_lcurve(inputs.lcurve).subspace
    problem = pose(Jacobian(*model), read_measurements(inputs.measurements), settings)
    data = None
    if inputs.data and scored.dye:
        factors = read_factors(inputs.data[0], noise=True)
        truth = true_yield(scored.anatomy, scored.dye, factors[0].grid)
        data = factors, per_tissue(truth, factors[0].tissue)
    rows = []
    targets: Mapping[str, Target | None] = scored.targets
    for name, target in (targets or {WHOLE_REGION: None}).items():
        within = scored.within(target)
        total = float((result.image * result.tissue)[within].sum())
        of_model, of_data = yield_noise(
            problem, result.lam, result.image, within, model, data, subspace
        )
        relative = np.hypot(of_model, of_data) / abs(total)
        rows.append(
            dict(zip(_NOISE_COLUMNS, (name, total, of_model, of_data, relative), strict=True))
        )
    write_table(output, _NOISE_COLUMNS, rows)


def tabulate_sweep(inputs: Any, keys: Mapping[str, Any], output: str) -> None:
    """Locate the targets at each λ, from the data and from dye spread evenly through the body.

    Even dye has no target, so its distances show how much the optodes' layout alone would give.
    """
    settings = Inversion(**keys["reconstruction"])
    scored, problem = Scored.load(inputs.image, keys), load_problem(inputs, settings)
    system = problem.system
    jacobian, data = system.jacobian, system.measurements
    even = system.predict(np.ones(jacobian.grid.shape))
    even *= np.abs(system.observed).sum() / even.sum() * (data.excitation if system.born else 1)
    uniform = data._with(values=even, simulated=True)
    control = Problem(
        System(jacobian, uniform, system.born), settings.penalty, settings.depth_weighting
    )
    rows = []
    for dye, each in (("data", problem), ("uniform", control)):
        curve = l_curve(each, settings.lam == "discrepancy")
        for lam in (settings.lam, *settings.sweep):
            choice = choose(curve, lam, warn=False)
            result = solve(each, choice, curve, settings.nonnegative, settings.sparsity)
            for row in replace(scored, result=result).target_rows():
                rows.append({**row, "dye": dye, "lambda": result.lam, "rule": result.rule})
    write_table(output, ("dye", "data", "lambda", "rule", "target", *_PLACE), rows)
