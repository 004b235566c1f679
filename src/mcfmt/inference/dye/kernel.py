"""The sampler's compiled loops. They share one file, since Numba's cache watches only one.

A region's shape is [lump, parameter]: standard normals, and last a uniform number for the weight.
Its signal is a short vector, in an orthonormal basis of what it can do to the whitened data.
"""

from math import erfc, exp, log, sqrt
from typing import Any, NamedTuple

import numba
import numpy as np

from mcfmt.caching import cached
from mcfmt.inference.dye.lump import Scales
from mcfmt.scene.vectors import Floats

Array = Any  # Numba's arrays
Random = np.random.Generator

LUMPS, RUNGS = 4, 16
# A lump's parameters: its centre (three), size, stretch, distortion (six), core and weight.
# The core's number makes it hollow if it is high, and keeps it off the region's border if low.
_SIZE, _STRETCH, _HOLLOW, _WEIGHT, PARAMETERS = 3, 4, 11, 12, 13
# A move changes the parameters from the first of a pair up to the second.
_MOVES = (
    *3 * [(0, _SIZE)],
    *2 * [(_SIZE, _STRETCH)],
    (_STRETCH, _HOLLOW),
    (_STRETCH, _WEIGHT),
    *2 * [(_WEIGHT, PARAMETERS)],
    (0, PARAMETERS),
)
_LEAST_PEAK = 0.05  # of a lump's profile. With less, it lies beside its region.
_WIDEST_CORE = 0.9  # of a hollow lump's radius
_COOLING, _HOTTEST = 0.45, 20.0  # each rung's power over the last's; the top's log likelihood
RIDGE = 1e-7

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_allocating = numba.njit(nogil=True, **_OPTIONS)
# Counting references to arrays would take longer than the arithmetic.
_compiled = numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
_inlined = numba.njit(error_model="numpy", inline="always")


class Problem(NamedTuple):
    """Arrays by region, padded with zeros. `cross` holds the products of two regions' bases, and
    `floor` is where the amounts' prior turns flat, in standard errors."""

    cells: Array  # [region, 5, cell]
    scales: Array  # [region, field of Scales]
    counts: Array  # of cells
    ranks: Array
    rows: Array  # [region, cell, rank]: the signal of a unit of dye
    data: Array  # [region, rank]
    cross: Array  # [rank of all regions, the same]
    floor: float


class Record(NamedTuple):
    """One run's draws, with the amounts' normal equations at each one's shapes."""

    shapes: Array  # [draw, region, lump, parameter]
    amounts: Array
    grams: Array
    rights: Array


@_inlined
def _above(normal: float) -> float:
    return 0.5 * erfc(normal * 0.5**0.5)


@_inlined
def _scales(s: Array) -> Scales:
    return Scales(
        s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8], s[9], s[10], s[11], s[12], s[13]
    )


@_compiled
def _weight(uniform: float, lump: int, prior: Scales) -> float:
    """Exponential, so that all shares are as likely. Any lump but the first is mostly absent."""
    return max(-log(uniform / (prior.further if lump else 1.0) + 1e-300), 0.0)


@_compiled
def _norm(signal: Array, rank: int) -> float:
    square = 1e-200
    for j in range(rank):
        square += signal[j] * signal[j]
    return sqrt(square)


@_inlined
def _square(m: Any) -> Any:
    """Of a symmetric matrix, as xx, yy, zz, xy, xz and yz."""
    a, b, c, d, e, f = m
    return (
        a * a + d * d + e * e,
        d * d + b * b + f * f,
        e * e + f * f + c * c,
        a * d + d * b + e * f,
        a * e + d * f + e * c,
        d * e + b * f + f * c,
    )


@_compiled
def _form(x: Array, prior: Scales) -> Any:
    """The inverse of the matrix whose eigenvalues are the squares of a lump's radii."""
    rank = _above(-x[_SIZE]) ** prior.smallness
    u = exp(prior.log_smallest + (prior.log_largest - prior.log_smallest) * rank)
    v = u * (prior.spread_1 / prior.spread_0) ** (1 + x[_STRETCH])
    w = u * (prior.spread_2 / prior.spread_0) ** (1 + x[_STRETCH])
    on, off, blur = prior.skew / 2, prior.skew / 8**0.5, prior.blur**2
    half = 1 + on * x[5], 1 + on * x[6], 1 + on * x[7], off * x[8], off * x[9], off * x[10]
    a, b, c, d, e, f = _square(_square(half))
    a, b, c = a * u * u + blur, b * v * v + blur, c * w * w + blur
    d, e, f = d * u * v, e * u * w, f * v * w
    k = 1 / (a * (b * c - f * f) + d * (e * f - d * c) + e * (d * f - e * b))
    diagonal = k * (b * c - f * f), k * (a * c - e * e), k * (a * b - d * d)
    return diagonal, (k * (e * f - d * c), k * (d * f - e * b), k * (d * e - a * f))


@_inlined
def _profile(q: Any) -> Any:
    """Close to exp(−q²), but zero from q = 2 on, which spares most cells."""
    root = max(np.float32(1) - np.float32(0.25) * q * q, np.float32(0))
    return (root * root) * (root * root)


@_compiled
def _fill(x: Array, lump: int, prior: Scales, cells: Array, count: int, dye: Array) -> float:
    """Put a lump's `dye` into the cells. Returns its sum, or zero if it misses the region."""
    single = np.float32
    (a, b, c), (d, e, f) = _form(x, prior)
    xx, yy, zz = single(a), single(b), single(c)
    xy, xz, yz = single(2 * d), single(2 * e), single(2 * f)
    offset = prior.further_offset if lump else prior.offset
    u0, v0 = single(offset * prior.spread_0 * x[0]), single(offset * prior.spread_1 * x[1])
    w0 = single(offset * prior.spread_2 * x[2])
    core = _WIDEST_CORE**2 * (1 - _above(x[_HOLLOW]) / prior.hollow)
    depth, inner = single(core > 0), single(1 / max(core, 1e-3))
    margin = single(prior.widest_margin * max(1 - _above(-x[_HOLLOW]) / prior.margin, 0.0))
    total, reached = single(0), single(0)
    for i in range(count):
        u, v, w = cells[0, i] - u0, cells[1, i] - v0, cells[2, i] - w0
        q = u * (xx * u + xy * v + xz * w) + v * (yy * v + yz * w) + zz * w * w
        level = _profile(q) - depth * _profile(q * inner)
        level *= min(max(cells[4, i] - margin + single(1), single(0)), single(1))
        reached += cells[3, i] * single(level > single(_LEAST_PEAK))
        dye[i] = level * cells[3, i]
        total += level * cells[3, i]
    return np.float64(total) if reached else 0.0


@cached
@_allocating
def draw(shapes: Array, cells: Array, scales: Array, random: Random) -> None:
    """Fill `shapes`, [draw, lump, parameter], from the prior."""
    prior, dye = _scales(scales), np.empty(cells.shape[1], np.float32)
    for shape in shapes:
        lump = 0
        while lump < LUMPS:
            for i in range(_WEIGHT):
                shape[lump, i] = random.standard_normal()
            shape[lump, _WEIGHT] = random.random()
            is_there = _weight(shape[lump, _WEIGHT], lump, prior) > 0
            misses = is_there and not _fill(shape[lump], lump, prior, cells, len(dye), dye)
            lump = 0 if misses else lump + 1


@cached
@_allocating
def add_dye(shapes: Array, cells: Array, scales: Array, out: Array) -> None:
    """Add each shape's dye to `out`, [draw, cell], up to a factor."""
    prior, dye = _scales(scales), np.empty(cells.shape[1], np.float32)
    for n in range(len(shapes)):
        for lump in range(LUMPS):
            weight = _weight(shapes[n, lump, _WEIGHT], lump, prior)
            if weight:
                weight /= _fill(shapes[n, lump], lump, prior, cells, len(dye), dye)
                for i in range(len(dye)):
                    out[n, i] += weight * dye[i]


@_compiled
def _light(x: Array, lump: int, problem: Problem, k: int, dye: Array, out: Array) -> bool:
    """The signal of a unit of dye in one lump of region k, unless it misses that."""
    rows, count, rank = problem.rows, problem.counts[k], problem.ranks[k]
    total = _fill(x, lump, _scales(problem.scales[k]), problem.cells[k], count, dye)
    if not total:
        return False
    for j in range(rank):
        out[j] = 0
    unit = np.float32(1 / total)
    for i in range(count):
        if dye[i]:
            share = dye[i] * unit
            for j in range(rank):
                out[j] += share * rows[k, i, j]
    return True


@_compiled
def _mix(weights: Array, parts: Array, rank: int, signal: Array) -> None:
    total = 0.0
    for j in range(rank):
        signal[j] = 0
    for lump in range(LUMPS):
        total += weights[lump]
    for lump in range(LUMPS):
        if weights[lump]:
            share = weights[lump] / total
            for j in range(rank):
                signal[j] += share * parts[lump, j]


@_compiled
def _score(signal: Array, rank: int, given: Array, shrink: float) -> float:
    """The log likelihood of a region's shape, with all amounts integrated out. The last row of
    `given` is the data that the other regions leave, and the rest span what those can mimic."""
    square = _norm(signal, rank) ** 2
    precision, product = square * (1 + shrink), 0.0
    for row in range(len(given)):
        precision -= product * product
        product = 0.0
        for j in range(rank):
            product += given[row, j] * signal[j]
    precision = max(precision, RIDGE * square)
    return (product * product / precision - log(precision / square)) / 2


@_compiled
def _factor(gram: Array, shrinks: Array, skipped: int, root: Array) -> None:
    """Cholesky's `root` of the amounts' precision, in which region `skipped` stands apart."""
    for i in range(len(gram)):
        for j in range(i + 1):
            rest = gram[i, j] * (1 + shrinks[i]) if i == j else gram[i, j]
            for m in range(j):
                rest -= root[i, m] * root[j, m]
            if skipped in (i, j):
                root[i, j] = 1.0 if i == j else 0.0
            else:
                root[i, j] = sqrt(max(rest, RIDGE * gram[i, i])) if i == j else rest / root[j, j]


@_compiled
def _products(problem: Problem, k: int, signals: Array, out: Array) -> None:
    """Each region's signal in the basis of region k."""
    ranks, cross, first, start = problem.ranks, problem.cross, 0, 0
    for other in range(k):
        first += ranks[other]
    for other in range(len(ranks)):
        row = out[other]
        for j in range(ranks[k]):
            row[j] = signals[k, j] if other == k else 0.0
        for m in range(0 if other == k else ranks[other]):
            line, factor = cross[start + m, first:], signals[other, m]
            for j in range(ranks[k]):
                row[j] += factor * line[j]
        start += ranks[other]


@_compiled
def _enter(
    problem: Problem, k: int, signals: Array, products: Array, gram: Array, right: Array
) -> None:
    """Bring region k's entries of the amounts' normal equations up to date."""
    right[k] = 0
    for j in range(problem.ranks[k]):
        right[k] += signals[k, j] * problem.data[k, j]
    for other in range(len(gram)):
        total = 1e-200 if other == k else 0.0
        for j in range(problem.ranks[k]):
            total += signals[k, j] * (signals[k, j] if other == k else products[other, j])
        gram[k, other] = gram[other, k] = total


@_compiled
def _condition(
    problem: Problem, k: int, products: Array, root: Array, right: Array, given: Array
) -> None:
    """Fill the `given` of `_score`, from the `root` that skips region k and has a spare column."""
    count, rank, whitened = len(root), problem.ranks[k], root[:, -1]
    for j in range(rank):
        given[count, j] = problem.data[k, j]
    for i in range(count):
        unit = 0.0 if i == k else 1 / root[i, i]
        whitened[i] = right[i] * unit
        for j in range(rank):
            given[i, j] = products[i, j] * unit
        for m in range(i):
            factor = root[i, m] * unit
            whitened[i] -= factor * whitened[m]
            for j in range(rank):
                given[i, j] -= factor * given[m, j]
        for j in range(rank):
            given[count, j] -= whitened[i] * given[i, j]


@_compiled
def _walk(
    problem: Problem,
    k: int,
    chain: Any,
    target: Any,
    shortest: float,
    moves: int,
    scratch: Any,
    random: Random,
) -> float:
    """Metropolis moves of one chain, by steps that keep the prior. Returns its last score."""
    (shape, weights, parts), (given, shrink, power) = chain, target
    new, dye, kept, signal = scratch
    prior, rank = _scales(problem.scales[k]), problem.ranks[k]
    _mix(weights, parts, rank, signal)
    score = _score(signal, rank, given, shrink)
    for _ in range(moves):
        choice = int(random.random() * LUMPS * len(_MOVES))
        lump, (first, end) = choice % LUMPS, _MOVES[choice // LUMPS]
        before = weights[lump]
        if not before and end <= _WEIGHT:
            continue
        step = min(shortest * (2 / shortest) ** random.random(), 1.0)
        step = sqrt(step) if first else step  # the data tell a lump's place best
        keep = sqrt(1 - step * step)
        for i in range(PARAMETERS):
            new[i] = shape[lump, i]
        for i in range(first, min(end, _WEIGHT)):
            new[i] = keep * new[i] + step * random.standard_normal()
        weight, odds = before, 0.0
        if end > _WEIGHT:
            stride = step if random.random() < 0.5 or not lump else step * prior.further
            new[_WEIGHT] = 1 - abs(1 - (new[_WEIGHT] + stride * random.standard_normal()) % 2)
            weight = _weight(new[_WEIGHT], lump, prior)
        if weight and not before:  # nothing has held an absent lump's other parameters
            for i in range(_WEIGHT):
                new[i] = random.standard_normal()
        if weight or before:
            for j in range(rank):
                kept[j] = parts[lump, j]
            is_reshaped = weight > 0 and (first < _WEIGHT or not before)
            if is_reshaped and not _light(new, lump, problem, k, dye, parts[lump]):
                continue
            if end <= _WEIGHT:  # the lump keeps its light, which the data fix better than its dye
                ratio = _norm(kept, rank) / _norm(parts[lump], rank)
                weight, odds = before * ratio, log(ratio) + before * (1 - ratio)
                new[_WEIGHT] *= exp(before - weight)
            weights[lump] = weight
            _mix(weights, parts, rank, signal)
            proposed = _score(signal, rank, given, shrink)
            if not power * (proposed - score) + odds > -random.standard_exponential():
                weights[lump] = before
                for j in range(rank):
                    parts[lump, j] = kept[j]
                continue
            score = proposed
        for i in range(PARAMETERS):
            shape[lump, i] = new[i]
    return score


@_compiled
def _draw_amounts(root: Array, right: Array, out: Array, random: Random) -> None:
    for i in range(len(out)):
        out[i] = right[i]
        for m in range(i):
            out[i] -= root[i, m] * out[m]
        out[i] /= root[i, i]
    for i in range(len(out) - 1, -1, -1):
        out[i] += random.standard_normal()
        for m in range(i + 1, len(out)):
            out[i] -= root[m, i] * out[m]
        out[i] /= root[i, i]


@cached
@_allocating
def advance(
    problem: Problem,
    shapes: Array,
    order: Array,
    shrinks: Floats,
    record: Record,
    thinning: int,
    moves: int,
    random: Random,
) -> None:
    """Fill `record` from one run, with a draw after every `thinning` sweeps over the regions.

    Each region has a ladder of chains, `shapes[region, order[region, rung]]`. That on rung 0 is the
    posterior's. The hotter ones see the other regions as they were at this call's start, so that
    their targets stay fixed. Given `shrinks`, the amounts' prior is Gaussian.
    """
    count, width = problem.data.shape
    weights = np.zeros((count, RUNGS, LUMPS))
    parts = np.zeros((count, RUNGS, LUMPS, width), np.float32)
    dye, signal = np.zeros(problem.cells.shape[2], np.float32), np.zeros(width)
    scratch = np.zeros(PARAMETERS), dye, np.zeros(width, np.float32), signal
    signals, products = np.zeros((count, width)), np.zeros((count, width))
    gram, right, root = np.zeros((count, count)), np.zeros(count), np.zeros((count, count + 1))
    live, frozen = np.zeros((count + 1, width)), np.zeros((count, count + 1, width))
    first_shrinks, heights, scores = np.zeros(count), np.zeros(count), np.zeros(RUNGS)
    for k in range(count):
        for slot in range(RUNGS):
            for lump in range(LUMPS):
                x = shapes[k, slot, lump]
                weights[k, slot, lump] = _weight(x[_WEIGHT], lump, _scales(problem.scales[k]))
                _light(x, lump, problem, k, dye, parts[k, slot, lump])
        _mix(weights[k, order[k, 0]], parts[k, order[k, 0]], problem.ranks[k], signals[k])
        _products(problem, k, signals, products)
        _enter(problem, k, signals, products, gram, right)
    for sweep in range(thinning * len(record.amounts)):
        n = sweep // thinning
        for k in range(count):
            rank, slots = problem.ranks[k], order[k]
            _products(problem, k, signals, products)
            _factor(gram, shrinks, k, root)
            _condition(problem, k, products, root, right, live)
            if not sweep:
                _condition(problem, k, products, root, right, frozen[k])
                first_shrinks[k] = shrinks[k]
                heights[k] = max(_score(signals[k], rank, live, RIDGE), _HOTTEST)
            rungs = min(2 + int(log(_HOTTEST / heights[k]) / log(_COOLING)), RUNGS)
            for rung in range(rungs):
                slot, power = slots[rung], _COOLING**rung
                chain = shapes[k, slot], weights[k, slot], parts[k, slot]
                target = (frozen[k], first_shrinks[k], power) if rung else (live, shrinks[k], power)
                shortest = min(0.7 / sqrt(power * heights[k]), 0.5)
                scores[rung] = _walk(problem, k, chain, target, shortest, moves, scratch, random)
            for rung in range(sweep % 2, rungs - 1, 2):
                raised, lowered = scores[rung], scores[rung + 1]
                if not rung:  # the two targets differ by more than their powers
                    _mix(weights[k, slots[0]], parts[k, slots[0]], rank, signal)
                    raised = _score(signal, rank, frozen[k], first_shrinks[k])
                    _mix(weights[k, slots[1]], parts[k, slots[1]], rank, signal)
                    lowered = _score(signal, rank, live, shrinks[k])
                gain = lowered - scores[rung] + _COOLING * (raised - scores[rung + 1])
                if _COOLING**rung * gain > -random.standard_exponential():
                    slots[rung], slots[rung + 1] = slots[rung + 1], slots[rung]
            _mix(weights[k, slots[0]], parts[k, slots[0]], rank, signals[k])
            _enter(problem, k, signals, products, gram, right)
            for lump in range(LUMPS):
                for i in range(PARAMETERS):
                    record.shapes[n, k, lump, i] = shapes[k, slots[0], lump, i]
        _factor(gram, shrinks, -1, root)
        _draw_amounts(root, right, record.amounts[n], random)
        # 1/√(z² + floor²) is a mixture of Gaussians in z, of the precision `shrinks`.
        for k in range(count):
            squared = record.amounts[n, k] ** 2 * gram[k, k] + problem.floor**2
            shrinks[k] = RIDGE + random.standard_normal() ** 2 / squared
            record.rights[n, k] = right[k]
            for other in range(count):
                record.grams[n, k, other] = gram[k, other]
