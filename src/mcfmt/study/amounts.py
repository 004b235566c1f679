"""The stages that say how much dye there is: a yield for each region, and concentrations."""

from collections.abc import Mapping
from typing import Any

from mcfmt.errors import InputError
from mcfmt.formats.volumes import write_nifti
from mcfmt.inverse.jacobian import Jacobian
from mcfmt.inverse.regions import fit_regions
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.store.forward import read_anatomy, read_factors
from mcfmt.store.inverse import read_measurements
from mcfmt.study.imaging import weighted
from mcfmt.study.schema.inversion import Inversion
from mcfmt.study.scores import Scored
from mcfmt.tables import write_table


def _share(anatomy: Anatomy, tissues: list[str], jacobian: Jacobian) -> Floats:
    return per_tissue(
        integrate(anatomy.mask(tissues), anatomy.grid, jacobian.grid), jacobian.tissue
    )


def tabulate_regions(inputs: Any, keys: Mapping[str, Any], output: str) -> None:
    wanted = keys["region_fit"]
    own = {key: wanted[key] for key in ("born", "noise") if wanted[key] is not None}
    settings = Inversion(**keys["reconstruction"] | own)
    jacobian, anatomy = Jacobian(*read_factors(inputs.jacobian)), read_anatomy(inputs.anatomy)
    data = weighted(read_measurements(inputs.measurements), settings)
    shares = {name: _share(anatomy, each, jacobian) for name, each in wanted["regions"].items()}
    born = settings.born
    facts = "simulated" if data.simulated else "measured", "Born ratio" if born else "fluorescence"
    columns = ("region", "yield", "stderr", "data", "fitted")
    rows = [
        dict(zip(columns, (name, *found, *facts), strict=True))
        for name, found in fit_regions(jacobian, data, shares, born=born).items()
    ]
    write_table(output, columns, rows)


def _factor(inputs: Any, keys: Mapping[str, Any], anatomy: Anatomy) -> tuple[float, float | None]:
    """The image's value for 1 µmol/L: the scale that best fits the known dye to its scan."""
    if keys["calibration"]["factor"]:
        return keys["calibration"]["factor"], None
    settings, jacobian = (
        Inversion(**keys["reconstruction"]),
        Jacobian(*read_factors(inputs.jacobian)),
    )
    known = keys["calibration"]["concentrations"].items()
    dye = sum(level * _share(anatomy, [name], jacobian) for name, level in known)
    reference = weighted(read_measurements(inputs.reference[0]), settings)
    factor, error = fit_regions(jacobian, reference, {"dye": dye}, born=settings.born)["dye"]
    if factor <= 0:
        raise InputError("calibration: the reference scan does not show its dye; check its data")
    return factor, error


def to_concentration(inputs: Any, keys: Mapping[str, Any], lps: bool, outputs: Any) -> None:
    scored = Scored.load(inputs.image, keys)
    (factor, error), result = _factor(inputs, keys, scored.anatomy), scored.result
    write_nifti(outputs.nifti, result.image / factor, result.grid, "dye in umol/L", lps=lps)
    rows = [
        {
            **row,
            "mean_umol_per_l": row["mean_yield"] / factor,
            "total_pmol": row["total_yield"] / factor,  # 1 µmol/L in 1 mm³ is 1 pmol
            "factor": factor,
            "factor_stderr": error,
        }
        for row in scored.tissue_rows()
    ]
    columns = ("tissue", "volume_mm3", "mean_umol_per_l", "total_pmol", "factor", "factor_stderr")
    write_table(outputs.table, (*columns, "data"), rows)
