"""The physics, written once as small float32 functions that every driver compiles in.

Inside the kernel, lengths are in voxels and coefficients per voxel. Numba widens `x * 0.5` to
float64 and `uint32 + uint32` to 64 bits, hence the casts on constants and on integer steps.
It cannot type `:=` in a condition, and on CUDA float32 functions come from `math`, not NumPy.
"""

import hashlib
from pathlib import Path

# Raise this when a change alters the result of a seeded run: stored Green's functions then rerun.
PHYSICS_VERSION = 2
# Stored seeds mean nothing once a photon's number leads to another path. Then change this too.
GENERATOR = "sfc32 and SplitMix64, 1"


def source_digest() -> str:
    """Numba's cache sees only the file of the outermost function, so drivers add this key."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
