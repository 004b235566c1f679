"""The file of a scan's posterior: its draws by region and cause, and its convergence."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcfmt.inference.posterior import Convergence, Draws, Posterior
from mcfmt.io.store.hdf5 import get, get_names, put, put_names, reading, writing

_UNITS = "as the amounts"


def write_posterior(path: str | Path, posterior: Posterior, **extra: Any) -> None:
    with writing(path, "posterior", **extra) as file:
        _put_draws(file, posterior.regions)
        put_names(file, "convergence", [json.dumps(x._asdict()) for x in posterior.convergence])
        file.attrs["model"] = posterior.model
        if posterior.totals:
            _put_draws(totals := file.create_group("totals"), posterior.totals)
            volumes = np.array([posterior.volumes[k] for k in posterior.totals])
            put(totals, "volumes", volumes, "mm^3")


def _put_draws(group: h5py.Group, regions: Mapping[str, Draws]) -> None:
    each = regions.values()
    causes = list(dict.fromkeys(cause for draws in each for cause in draws.by_cause))
    errors = [[draws.by_cause.get(cause, 0 * draws.values) for cause in causes] for draws in each]
    put_names(group, "regions", list(regions))
    put_names(group, "causes", causes)
    put(group, "centres", np.array([draws.centre for draws in each]), _UNITS)
    put(group, "errors", np.array(errors), _UNITS)


def read_posterior(path: str | Path) -> Posterior:
    with reading(path, "posterior") as file:
        totals = _get_draws(file["totals"]) if "totals" in file else {}
        volumes = get(file["totals"], "volumes").tolist() if totals else []
        return Posterior(
            _get_draws(file),
            tuple(Convergence(**json.loads(text)) for text in get_names(file, "convergence")),
            file.attrs["model"],
            totals,
            dict(zip(totals, volumes, strict=True)),
        )


def _get_draws(group: h5py.Group) -> dict[str, Draws]:
    causes, names = get_names(group, "causes"), get_names(group, "regions")
    each = zip(names, get(group, "centres").tolist(), get(group, "errors"), strict=True)
    return {k: Draws(centre, dict(zip(causes, errors, strict=True))) for k, centre, errors in each}
