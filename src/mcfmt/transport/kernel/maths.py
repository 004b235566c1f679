"""Compiler settings, 3-vectors, and polynomials that stand in for library calls.

A call to `log`, `sin` or `exp` would stop LLVM from vectorising the loop around it.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy.polynomial import Chebyshev, Polynomial

Function = TypeVar("Function", bound=Callable[..., Any])
Vec = tuple[f32, f32, f32]

# No reassociation and no approximate division: a photon's path must not depend on its lane.
# The kernel allocates nothing, so reference counting is off.
OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "nnan", "ninf"},
    "error_model": "numpy",
    "_nrt": False,
}

ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
TINY, HUGE = f32(1e-20), f32(1e30)


def inlined(function: Function) -> Function:
    """Make a function callable from compiled code, and part of its caller."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


@inlined
def sqrt(value: f32) -> f32:
    return f32(math.sqrt(value))


@inlined
def copysign(size: f32, sign: f32) -> f32:
    return f32(math.copysign(size, sign))


@inlined
def dot(a: Vec, b: Vec) -> f32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def scaled(length: f32, a: Vec) -> Vec:
    return length * a[0], length * a[1], length * a[2]


@inlined
def along(start: Vec, length: f32, a: Vec) -> Vec:
    return start[0] + length * a[0], start[1] + length * a[1], start[2] + length * a[2]


@inlined
def vector(array: Any) -> Vec:
    return array[0], array[1], array[2]


@inlined
def smaller(a: f32, b: f32) -> f32:
    return a if a < b else b


@inlined
def larger(a: f32, b: f32) -> f32:
    return a if a > b else b


@inlined
def within(value: f32, most: f32) -> f32:
    return larger(smaller(value, most), -most)


@inlined
def bit_count(bits: u32) -> u32:
    """By sums of neighbouring bits, pairs and nibbles."""
    bits = u32(bits - u32(u32(bits >> u32(1)) & u32(0x55555555)))
    bits = u32(u32(bits & u32(0x33333333)) + u32(u32(bits >> u32(2)) & u32(0x33333333)))
    bits = u32(u32(bits + u32(bits >> u32(4))) & u32(0x0F0F0F0F))
    return u32(u32(bits * u32(0x01010101)) >> u32(24))


def _fit(function: Callable[..., Any], degree: int, low: float, high: float) -> tuple[f32, ...]:
    """Coefficients of the Chebyshev interpolant, lowest power first."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high])
    return tuple(f32(c) for c in series.convert(kind=Polynomial).coef)


LARGEST_DECAY = 0.25
_DECAY = _fit(lambda x: -np.expm1(-x) / x, 3, 0, LARGEST_DECAY)
_LOG = _fit(lambda x: np.log1p(x) / x, 6, 0.5**0.5 - 1, 2**0.5 - 1)
_SIN = _fit(lambda x2: np.sin(np.pi * x2**0.5) / x2**0.5, 4, 0, 0.25)
_COS = _fit(lambda x2: np.cos(np.pi * x2**0.5), 4, 0, 0.25)
_ROOT_HALF_BITS = f32(0.5**0.5).view(i32)
_LN2 = f32(np.log(2))


@inlined
def mean_decay(x: f32) -> f32:
    """(1 − e⁻ˣ) / x for x from 0 to LARGEST_DECAY, with no division to fail at 0."""
    c = _DECAY
    return c[0] + x * (c[1] + x * (c[2] + x * c[3]))


@inlined
def log(value: f32) -> f32:
    """ln of a positive number, split as 2^exponent · (1 + x) with 1 + x between √½ and √2."""
    bits = f32(value).view(np.int32)
    exponent = i32(i32(bits - _ROOT_HALF_BITS) >> 23)
    x = i32(bits - i32(exponent << 23)).view(np.float32) - ONE
    c = _LOG
    tail = c[3] + x * (c[4] + x * (c[5] + x * c[6]))
    return f32(exponent) * _LN2 + x * (c[0] + x * (c[1] + x * (c[2] + x * tail)))


@inlined
def on_circle(uniform: f32) -> tuple[f32, f32]:
    """A uniform number as an even point on the unit circle: each half of (0, 1) covers a half."""
    signed = TWO * uniform - ONE
    x = abs(signed) - HALF
    x2 = x * x
    s, c = _SIN, _COS
    sine = x * (s[0] + x2 * (s[1] + x2 * (s[2] + x2 * (s[3] + x2 * s[4]))))
    cosine = c[0] + x2 * (c[1] + x2 * (c[2] + x2 * (c[3] + x2 * c[4])))
    return copysign(cosine, signed), sine
