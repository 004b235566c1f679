# A study that runs as it is: a cylinder of tissue with a tumour, and simulated data.
# Replace its parts with your own, one at a time, and run `mcfmt check` after each.
# Lengths are mm, coefficients 1/mm, and paths relative to this file.
seed: 1
methods: [mc]       # fem is diffusion theory: a quick preview, or a comparison

anatomy:
  voxel: 0.5
  # Your segmentation: .nii, .nrrd, .mha, .mat, .npy or .tif. The table of tissues has its labels.
  # volume: {file: segmentation.nii.gz}
  shapes:           # painted in order; with a volume, on top of it
    - {tissue: muscle, cylinder: {start: [0, 0, -8], end: [0, 0, 8], radius: 6}}
    - {tissue: tumour, sphere: {centre: [2, 1, 0], radius: 1.5}}

tissue_table: tissues.csv
tissues:
  tumour: {concentration: 0.5}   # µmol/L of known dye; only for simulated data and for scores
dye: {absorption: 0.06, quantum_yield: 0.1}

sources:
  - {file: optodes.csv, type: fibre, radius: 0.2, na: 0.22}
detectors:
  - {file: optodes.csv, radius: 0.5}

region:             # where dye is sought
  box: {low: [-6, -6, -5], high: [6, 6, 5]}
  binning: 2        # the anatomy's voxels along each side of one of the image's

measurements:
  simulated: {noise: 0.02}
  # Your scan, in place of that: a table with the columns source, detector, fluorescence and,
  # for the Born ratio, excitation.
  # file: scan.csv
  # saturation: 65535
  # Or camera frames, which replace `detectors` too; a `stage` may turn the body:
  # cameras:
  #   - {centre: [0, 0, 0], right: [0, 1, 0], down: [0, 0, -1], pixel: 0.1, binning: 10,
  #      emission: {file: emission.tif, dark: dark.tif, exposure: 2},
  #      excitation: {file: excitation.tif, dark: dark.tif, exposure: 0.1}, leakage: 0.001}

reconstruction:
  lambda: auto      # or a number such as 1.0e-4, or lcurve
  # noise: {relative: 0.05, floor: 10}
  # sparsity: 0.001

# How much dye is there? This gives tables/amounts.csv, with 95% intervals.
# amounts: {tumour: {sphere: {centre: [2, 1, 0], radius: 3}}}

# region_fit: {regions: {tumour: [tumour], rest: [muscle]}}
# calibration: {file: reference.csv, concentrations: {tumour: 1.0}}

targets:            # known objects to score the image against; the solver never sees them
  tumour: {tissues: [tumour], within: {sphere: {centre: [2, 1, 0], radius: 4}}}
