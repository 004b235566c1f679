# Fibres on the skin, and steady light: how much dye is in the tumour?
# This runs as it is. Put your files in place of these four, and run `mcfmt check` after each.
# Lengths are mm, coefficients 1/mm, and paths relative to this file.
synthetic: true     # scan.csv is simulated, with 5 pmol in the tumour. Remove this with your own

anatomy:
  volume: {file: segmentation.nii.gz}   # or .nrrd, .mha, .mat, .npy, .tif, or a folder of DICOM
tissue_table: tissues.csv               # each label's optics, or a column `preset` of organs

sources:                                # in the segmentation's frame; or 3D Slicer's points
  - {file: optodes.csv, type: fibre, radius: 0.2, na: 0.22}
detectors:
  - {file: optodes.csv, radius: 1}

measurements:
  file: scan.csv    # or .xlsx or .mat; a row for each pair, or a matrix
  calibrated: true  # both columns are on one scale: the same exposure and sensitivity
  # saturation: 65535
  # baseline: before_injection.csv

# For pmol: μa at 1 µmol/L, the quantum yield, and the share of the emission in the filter's band.
# Or a preset, as in {preset: Cy7, filter: [770, 800]}, with `wavelengths: {excitation: 750}`.
dye: {absorption: 0.03, quantum_yield: 0.2, detected_share: 0.5}
# If your data are not calibrated, remove those two keys and scan a known amount of dye:
# calibration: {file: reference.csv, concentrations: {liver: 1.0}}

amounts:            # where to measure; a region need only hold the dye
  tumour: {sphere: {centre: [3, 2, -1], radius: 3.5}}
  control: {sphere: {centre: [-4, 2, -4], radius: 3}}

# What is not known is fitted, and counts in the intervals. These are the defaults:
# uncertain: {optics: 0.25, optodes: 0.2, background: true, leakage: true}

region: {binning: 2}   # the anatomy's voxels along each side of one of the image's

# Many animals and days: a table with the columns case, measurements, anatomy, animal, group, day.
# cohort: cohort.xlsx
