# The study whose results are stored beside it. Its data are simulated.
seed: 3
photons: 3000
device: cpu
methods: [mc, fem]
anatomy:
  voxel: 1
  shapes:
    - {tissue: slab, box: {low: [0, 0, 0], high: [6, 8, 4]}}
    - {tissue: bead, sphere: {centre: [3, 3, 2], radius: 1.5}}
tissues:
  slab: &tissue {mua: 0.03, musp: 0.8, g: 0.8, n: 1.37, emission: {mua: 0.02}}
  bead: {<<: *tissue, concentration: 0.5}
dye: {absorption: 0.06, quantum_yield: 0.1}
sources:
  - {type: fibre, radius: 0.3, na: 0.3, positions: [[0, 2, 2], [0, 6, 2]], direction: [1, 0, 0]}
detectors:
  - {side: 1, positions: [[6, 2, 2], [6, 6, 2]], direction: [-1, 0, 0]}
region: {binning: 2}
measurements: {simulated: {noise: 0.02}}
reconstruction: {born: true, lambda: 1.0e-3, noise: {relative: 0.05}, depth_weighting: 0.5, sweep: [0.1]}
region_fit: {regions: {bead: [bead], rest: [slab]}}
calibration: {factor: 0.006}
targets:
  bead: {tissues: [bead]}
