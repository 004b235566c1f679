"""What one of our HDF5 files holds, in words and in a picture."""

from pathlib import Path

import h5py
import numpy as np
from matplotlib.figure import Figure

from mcfmt.inverse.lcurve import choose
from mcfmt.io.store import forward, inverse, optics, posterior, runs
from mcfmt.io.store.hdf5 import KINDS, attributes, reading
from mcfmt.report.figures import curves, slices
from mcfmt.report.figures.slices import Field
from mcfmt.report.figures.style import data_label, new_figure
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats


def summary(path: Path) -> list[str]:
    with reading(path, *KINDS) as file:
        lines = [f"{name}: {value}" for name, value in attributes(file).items()]

        def describe(name: str, item: h5py.HLObject) -> None:
            if isinstance(item, h5py.Dataset):
                span = ""
                if item.dtype.kind in "uif" and item.size:
                    values = item[()]
                    span = f", from {values.min():.4g} to {values.max():.4g}"
                    span += f" ({item.attrs['units']})"
                lines.append(f"{name}: {' × '.join(map(str, item.shape))} values{span}")

        file.visititems(describe)
    return lines


def picture(path: Path) -> Figure:
    with reading(path, *KINDS) as file:
        kind = file.attrs["format"].removeprefix("mcfmt/")
        units = file["fluence"].attrs["units"] if "fluence" in file else ""
    title = f"{path.name}: {kind}"
    match kind:
        case "simulation":
            run = runs.read_simulation(path)[0]
            light = run.fluence.reshape(*run.grid.shape, -1).sum(axis=-1)
            label = "fluence (1/mm²)" if units != "1" else "collected fraction"
            return _light(
                run.grid, {"all gates": light}, label, f"{title} of {run.photons:,} photons"
            )
        case "greens":
            greens = forward.read_greens(path)
            total = {"all optodes": greens.values.sum(axis=0)}
            return _light(greens.grid, total, "Σ G", f"{title}, modelled")
        case "jacobian":
            excitation, emission = forward.read_factors(path)
            lit = excitation.values.sum(axis=0) if excitation.names else 1
            product = lit * emission.values.sum(axis=0)
            return _light(
                excitation.grid, {"all pairs": product}, "Σ Gs·Gd (1/mm²)", f"{title}, modelled"
            )
        case "reconstruction":
            result = inverse.read_reconstruction(path)
            field = Field.on(result.grid, np.where(result.tissue > 0, result.image, np.nan))
            what = result._measurand
            title += f" from {data_label(result.simulated)}"
            return slices.side_by_side(
                {what.image: field}, field.peak(), label=what.image_label, title=title
            )
        case "measurements":
            data = inverse.read_measurements(path)
            return curves.pair_table(
                data.pairs, data.values, title=f"{path.name}: {data_label(data.simulated)}"
            )
        case "errors":
            figure = new_figure(7, 3.5, title)
            axes = figure.subplots()
            axes.semilogy(inverse.read_errors(path).values.std(axis=0), ".")
            axes.set(xlabel="pair", ylabel="standard deviation of the draws")
            return figure
        case "optics":
            figure, fitted = new_figure(7, 3.5, title), optics.read_optics(path)
            axes, errors = figure.subplots(), np.linalg.norm(fitted.root, axis=1)
            axes.errorbar(range(len(errors)), fitted.mean, errors, fmt=".", elinewidth=0.3)
            axes.set(
                xlabel="each tissue's log μa and log μs′, then the field's modes", ylabel="change"
            )
            return figure
        case "posterior":
            figure = new_figure(7, 3.5, title)
            axes = figure.subplots()
            for name, draws in posterior.read_posterior(path).regions.items():
                axes.ecdf(draws.values, label=name)
                axes.legend()
            if not axes.lines:
                axes.text(0.5, 0.5, "the scan has no regions", ha="center")
            axes.set(xlabel="amount", ylabel="share of the draws below it")
            return figure
        case "lcurve":
            curve = inverse.read_lcurve(path)
            return curves.l_curve(curve, *choose(curve, "lcurve", warn=False), title=title)
    body = forward.read_anatomy(path) if kind == "anatomy" else runs.read_seeds(path).volume
    field = Field.on(body.grid, np.where(body.labels > 0, body.labels, np.nan))
    middle = np.add(body.grid.origin, np.multiply(body.grid.shape, body.grid.voxel / 2))
    return slices.side_by_side({"body": field}, middle, label="label", title=title)


def _light(grid: Grid, values: dict[str, Floats], label: str, title: str) -> Figure:
    fields = {
        name: Field.on(grid, np.where(each > 0, each, np.nan)) for name, each in values.items()
    }
    at = Field.on(grid, next(iter(values.values()))).peak()
    return slices.side_by_side(fields, at, label=label, title=title, decades=7)
