"""Values quoted from Quan, Gong, Deng, Fu and Luo, J. Biomed. Opt. 16(2), 026018 (2011)."""

FUNCTIONS = 319
PHOTONS = 1.3e10  # in all, in its speed tests

# Table 1, in Gflop/s. The text says that the four GPUs are the equal ones of two GTX 295 cards,
# but equal GPUs cannot gain from balancing. Table 3's gain matches the set given here.
_GTX_295, _FX_4800, _C1060 = 894.24, 693.50, 933.12
GPU_POWERS = {
    1: [_GTX_295],
    2: [_GTX_295] * 2,
    4: [_GTX_295] * 2 + [_FX_4800, _C1060],
    6: [_GTX_295] * 4 + [_FX_4800, _C1060],
}

# Table 2: (SSE, R²).
LINEAR_FIT = {
    ("case1", "fem"): (0.0657, 0.7076),
    ("case1", "mc"): (0.0031, 0.9837),
    ("case2", "fem"): (0.0093, 0.9543),
    ("case2", "mc"): (0.0055, 0.9755),
}

# Table 3, and the times on one GPU from the discussion: seconds by number of GPUs.
SECONDS = {
    "case1": {"equal": {4: 867, 6: 585}, "proportional": {4: 704, 6: 465}},
    "case2": {"equal": {4: 1133, 6: 697}, "proportional": {4: 920, 6: 554}},
}
ONE_GPU_SECONDS = {"case1": 44 * 60, "case2": 49 * 60}

# Table 4: speed-up by number of GPUs, over tMCimg's photons per ms on one core.
CPU_PHOTONS_PER_MS = {"case1": 75.0, "case2": 7.6}
SPEEDUP = {"case1": {1: 66, 2: 132, 4: 246, 6: 373}, "case2": {1: 580, 2: 871, 4: 1859, 6: 3088}}
