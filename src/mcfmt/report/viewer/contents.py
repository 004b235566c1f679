"""The data of the report's viewer. Plotly draws them, in `plots.js`."""

import json
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.report.dye_image import read_map
from mcfmt.report.stored_tables import Row
from mcfmt.report.viewer import packing
from mcfmt.report.viewer.blocks import Block
from mcfmt.report.viewer.packing import Blobs, Encoder
from mcfmt.report.viewer.scenery import Scenery

# The characters of the page that all cases share.
_OF_IMAGES, _OF_BODIES, _OF_REGIONS, _OF_A_SCAN = 5_500_000, 1_800_000, 400_000, 600_000
_MOST_CASES = 200
_ENDING = ".nii.gz"


def _plotly() -> bytes:
    """Found without importing the package, which is slow."""
    spec = find_spec("plotly")
    assert spec
    assert spec.origin
    return (Path(spec.origin).parent / "package_data/plotly.min.js").read_bytes()


def _peak(values: np.ndarray) -> float:
    return float(np.max(values, where=np.isfinite(values), initial=0))


def _images(
    blobs: Blobs, scenery: Scenery, paths: Sequence[Path], characters: float
) -> Iterator[dict[str, Any]]:
    named = {(path.parent.name, path.name.removesuffix(_ENDING)): path for path in paths}
    shown = [key for key in named if key[1] != "sensitivity" and not key[1].endswith("_sd")]
    # A concentration is the yield over a factor, so it takes that one's place, and its error.
    shown = [(m, name) for m, name in shown if name != "yield" or (m, "concentration") not in named]
    shown.sort(key=lambda key: key[1] != "concentration")
    several = len({method for method, _ in shown}) > 1
    for method, name in shown:
        values, description = read_map(named[method, name])
        blocks: list[tuple[Block, Encoder]] = [(Block(values, scenery.grid), packing.as_halves)]
        if errors := named.get((method, f"{name}_sd")):
            blocks.append((Block(read_map(errors)[0], scenery.grid), packing.as_rough_halves))
        elif name == "concentration" and (errors := named.get((method, "yield_sd"))):
            factor = (_peak(read_map(named[method, "yield"])[0]) or 1) / (_peak(values) or 1)
            error = Block(read_map(errors)[0] / factor, scenery.grid)
            blocks.append((error, packing.as_rough_halves))
        unit = re.search(r" in ([^,]+)", description)
        image, *sd = blobs.fit(blocks, Block.averaged, characters / len(shown))
        yield {
            "name": name + f", {method}" * several,
            "description": description,
            "unit": re.sub("^1/", "/", unit[1]) if unit else "",
            "peak": _peak(values),
            "values": image,
            "sd": sd[0] if sd else None,
        }


def _body(blobs: Blobs, scenery: Scenery, cases: int) -> dict[str, Any]:
    def sampled(block: Block, encode: Encoder, characters: float) -> dict[str, Any]:
        return blobs.fit([(block, encode)], Block.sampled, characters)[0]

    regions = scenery.regions
    return {
        "tissues": scenery.tissues,
        "labels": sampled(scenery.labels, packing.as_labels, 0.8 * _OF_BODIES / cases),
        "fill": sampled(scenery.fill, packing.as_shares, max(8000, 0.2 * _OF_BODIES / cases)),
        "scan": scenery.scan and sampled(scenery.scan, packing.as_shares, _OF_A_SCAN),
        "regions": [
            {"name": name} | sampled(mask, packing.as_labels, _OF_REGIONS / cases / len(regions))
            for name, mask in regions.items()
        ],
    }


def contents(
    sceneries: Sequence[Scenery],
    files: Mapping[Path, str | None],
    optodes: Sequence[Row],
    failing: Container[str],
) -> dict[str, Any] | None:
    """`files` has each result with its case, and `optodes` the rows of their table."""
    if not (count := min(len(sceneries), _MOST_CASES)):
        return None
    blobs, cases = Blobs(), []
    for scenery in islice(sceneries, count):
        name = scenery.case
        maps = [path for path, case in files.items() if case == name and path.match(f"*{_ENDING}")]
        places = [
            [row["role"], row["name"], *(round(float(row[f"{axis}_mm"]), 2) for axis in "xyz")]
            for row in optodes
            if row.get("case", name) == name
        ]
        cases.append(
            {
                "name": name,
                "failed": name in failing,
                "images": list(_images(blobs, scenery, maps, _OF_IMAGES / count)),
                "optodes": blobs.add(json.dumps(places).encode()),
                **_body(blobs, scenery, count),
            }
        )
    return {"cases": cases, "plotly": blobs.add(_plotly()), "blobs": blobs.texts}
