"""The stage that draws a study's figure for a paper."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.analysis.groups import days_of, label
from mcfmt.analysis.quantify import centroid
from mcfmt.inverse.reconstruct import solve
from mcfmt.io.store import kinds
from mcfmt.jobs.job import Job, OnDemand
from mcfmt.pipeline.drawing import Backdrop
from mcfmt.pipeline.settings import backdrop
from mcfmt.report import figures
from mcfmt.report.dye_image import read_map
from mcfmt.report.stored_checks import failures
from mcfmt.report.stored_tables import read_rows
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate
from mcfmt.scene.vectors import Floats
from mcfmt.scene.voxelise.resample import Image
from mcfmt.study.plan import Plan
from mcfmt.study.schema.amounts import Places
from mcfmt.study.schema.gallery import Gallery
from mcfmt.tables.days import title_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcfmt.report.figures.gallery import Panel

_PIXELS = 500  # along a slice's longer side
_MOST_CASES, _MOST_ACROSS = 96, 8
_SOFT_TISSUE_AND_BONE = -600.0, 1000.0  # HU

Labels = Mapping[str, Mapping[str, Any]]  # each case's animal, group and day


@dataclass(frozen=True)
class Subject:
    """One case. Its slices pass through the one region in `places`, or else its brightest dye."""

    grid: Grid
    places: Places
    backdrop: Backdrop
    greys: tuple[float, float] | None


def subjects(plan: Plan) -> dict[str, Subject]:
    def of(own: Plan) -> Subject:
        keys = plan.study.gallery or Gallery()
        name = keys.region or next(iter(own.amounts), None)
        places = {k: place for k, place in own.amounts.items() if k == name}
        is_ct = own.study.anatomy.ct and not own.study.backdrop
        greys = keys.ct_window or (_SOFT_TISSUE_AND_BONE if is_ct else None)
        return Subject(own.region, places, backdrop(own), greys)

    return {own.cases[0]: of(own) for own in plan.each()}


def _at(image: Image, points: Floats, order: int, beyond: float | None = None) -> Floats:
    """Interpolated at `points` [..., 3], from only the voxels around them."""
    from scipy.ndimage import map_coordinates

    inverse = np.linalg.inv(image.affine)
    index = (points @ inverse[:3, :3].T + inverse[:3, 3]).reshape(-1, 3)
    low = (index.min(axis=0) - 4).clip(0, np.subtract(image.values.shape, 1)).astype(int)
    high = (index.max(axis=0) + 6).clip(1).astype(int)
    near = image.values[tuple(map(slice, low, high))].astype(np.float32)
    mode = "nearest" if beyond is None else "grid-constant"
    found = map_coordinates(near, (index - low).T, order=order, mode=mode, cval=beyond or 0)
    return found.reshape(points.shape[:-1])


class Slicer:
    """One case's dye and CT, to be cut at any place."""

    def __init__(self, values: Floats, anatomy: Anatomy, subject: Subject) -> None:
        from scipy.ndimage import distance_transform_edt

        body, grid = anatomy.labels > 0, subject.grid
        # The dye is continued beyond the skin, or it would fade towards it.
        empty = integrate(body, anatomy.grid, grid) == 0
        nearest = distance_transform_edt(empty, return_distances=False, return_indices=True)
        self._dye = Image(np.nan_to_num(values)[tuple(nearest)], grid.affine())
        self._body = Image(body, anatomy.grid.affine())
        labels = Image(np.sqrt(anatomy.labels, dtype=np.float32), self._body.affine)
        self._scan = scan = subject.backdrop.image() or labels
        thinned = scan.values[::2, ::2, ::2]
        self._greys = subject.greys or (np.nanmin(thinned), np.nanpercentile(thinned, 99.9))
        inside = np.argwhere(body)
        corners = np.array([inside.min(axis=0), inside.max(axis=0) + 1])
        self._box = anatomy.grid.origin + corners * anatomy.grid.voxel + [[-1], [1]]
        brightest = np.where(empty, -np.inf, np.nan_to_num(values))
        brightest = brightest == brightest.max()
        masks = [place.mask(anatomy) & body for place in subject.places.values()]
        self.centre = centroid(anatomy.grid, masks[0]) if masks else centroid(grid, brightest)
        self.longest = int(np.argmax(self._box[1] - self._box[0]))

    def panel(self, normal: int) -> "Panel":
        across, up = sorted({0, 1, 2} - {normal}, key=lambda axis: (axis != self.longest, axis))
        low, high = self._box
        pixel = float(max((high - low)[[across, up]]) / _PIXELS)
        x, y = np.meshgrid(*(np.arange(low[k] + pixel / 2, high[k], pixel) for k in (across, up)))
        points = np.broadcast_to(self.centre, (*x.shape, 3)).copy()
        points[..., across], points[..., up] = x, y
        black, white = self._greys
        greys = (_at(self._scan, points, 1, black) - black) / ((white - black) or 1)
        imaged = np.all((points >= self._dye.bounds[0]) & (points <= self._dye.bounds[1]), axis=-1)
        shown = imaged & (_at(self._body, points, 1, 0) > 0.5)
        dye = np.where(shown, _at(self._dye, points, 3), np.nan)
        return figures.gallery.Panel(np.nan_to_num(greys).clip(0, 1), dye, pixel)


def layout(labels: Labels) -> tuple[dict[str, tuple[int, int, str]], list[str], list[str]]:
    """Each case's row, column and name, and the titles of the rows and columns.

    With several days, an animal has a row and a day a column. Otherwise a group has a row.
    """
    days = days_of(labels.values())
    groups = list(dict.fromkeys(label(own, "group") for own in labels.values()))
    by_day, places = bool(days[1:]), {}
    rows: dict[tuple[str, int], set[int]] = {}
    for case in sorted(labels, key=lambda case: groups.index(label(labels[case], "group"))):
        group, animal, day = (label(labels[case], key) for key in ("group", "animal", "day"))
        title = "\n".join(filter(None, (group, (animal or case) * by_day)))
        wanted = [days.index(day)] if by_day else range(_MOST_ACROSS)
        # A scan that finds its place taken begins a further row.
        spots = (((title, k), column) for k in range(len(labels)) for column in wanted)
        row, column = next((r, c) for r, c in spots if c not in rows.get(r, ()))
        rows.setdefault(row, set()).add(column)
        places[case] = list(rows).index(row), column, "" if by_day else animal or case
    widest = max(map(len, rows.values()))
    return (
        places,
        [title for title, _ in rows],
        list(map(title_of, days)) if by_day else [""] * widest,
    )


def at_one_lambda(job: Job) -> Sequence[tuple[Floats, str]]:
    """Each case's map and what it holds, with the least λ of any sound scan.

    A dim scan's own λ blurs it more, so on one scale it would look dimmer than it is. Its noise is
    no greater than a bright one's.
    """
    used, failed = job.settings, failures(read_rows(job.load("checks", Path)))
    images = job.load_each("images")
    sound = (k for k, case in enumerate(used.subjects) if case not in failed)
    lam = min((images[k].lam for k in sound), default=np.inf)

    def read(k: int) -> tuple[Floats, str]:
        (values, what), stored = read_map(Path(job.paths("maps")[k])), images[k]
        if stored.lam <= lam or not stored.image.any():
            return values, what
        inputs = (job.load_each(name)[k] for name in ("jacobians", "data"))
        problem, constraints = used.posings[k].problem(*inputs), asdict(used.constraints)
        unit = np.nanmax(np.abs(values)) / np.abs(stored.image).max()
        return unit * solve(problem, (lam, "given"), **constraints).image, what

    return OnDemand(read, range(len(images)))


def draw_gallery(
    maps: Sequence[tuple[Floats, str]],
    anatomies: Sequence[str],
    checks: Path,
    cases: Mapping[str, Subject],
    labels: Labels,
    keys: Gallery | None,
    simulated: bool,
) -> "Figure":
    """`labels` has the cases that were left out too. A single scan is shown from three sides."""
    keys, failed, gallery = keys or Gallery(), failures(read_rows(checks)), figures.gallery
    numbers, what = {case: k for k, case in enumerate(cases)}, "dye"
    places, rows, columns = layout(dict(list(labels.items())[:_MOST_CASES]))
    cells, normal = [], "xyz".index(keys.across) if keys.across else None
    for case, (row, column, name) in places.items():
        if case in failed or case not in cases:
            remark = "failed its checks" if case in cases else "left out"
            cells.append(gallery.Cell(row, column, name, None, remark))
            continue
        values, what = maps[numbers[case]]
        slicer = Slicer(values, kinds.read(anatomies[numbers[case]]), cases[case])
        if len(places) == 1 and not keys.across:
            columns = [
                f"{'xyz'[k]} = {slicer.centre[k]:z.1f} mm".replace("-", "−") for k in range(3)
            ]
            cells = [gallery.Cell(0, k, "", slicer.panel(k)) for k in range(3)]
        else:
            normal = slicer.longest if normal is None else normal
            cells.append(gallery.Cell(row, column, name, slicer.panel(normal)))
    what = re.sub(r" in ([^,]+).*", r" (\1)", what)
    what += ", from simulated data" * simulated
    return gallery.gallery(cells, rows, columns, window=keys.window, label=what)
