# Two-step perturbation Monte Carlo, in the slab of Cai and He, J. Biomed. Opt. 17, 040502 (2012).
# --config paper_counts=true restores its photon count and its 1 mm² detectors. Lengths are mm.
kind: two_step
name: two_step
seed: 1
photons: 2.0e+7
paper_photons: 2.0e+9

anatomy:
  voxel: 15  # the layers are uniform, and larger voxels are only faster
  shapes:
    - layers:
        axis: z
        low: [-60, -60, 0]
        size: [120, 120]
        stack: [{tissue: upper, thickness: 15}, {tissue: lower, thickness: 15}]

tissues:
  upper: {mua: 0.01, mus: 10, g: 0.8, n: 1}
  lower: {mua: 0.01, mus: 10, g: 0.8, n: 1}

source: {type: pencil, positions: [[0, 0, 0]], direction: [0, 0, 1]}
target: {positions: [[0, 0, 30]], direction: [0, 0, -1], side: 61}
detectors:
  grid: {low: [-0.5, 0, 30], high: [30.5, 0, 30], count: [31, 1, 1]}
  direction: [0, 0, -1]
  side: 1
rings: true
pooled: 11
gates: {end: 30, count: 300}

media:
  mus20: {tissues: {upper: {mus: 2}, lower: {mus: 2}}}
  mus40: {tissues: {upper: {mus: 4}, lower: {mus: 4}}}
  mus60: {tissues: {upper: {mus: 6}, lower: {mus: 6}}}
  mus80: {tissues: {upper: {mus: 8}, lower: {mus: 8}}}
  two_layer: {tissues: {upper: {mus: 4}, lower: {mus: 6}}}
