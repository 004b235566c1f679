# A laser, a camera opposite, and the animal on a rotating stage: how much dye is in the tumour?
# This runs as it is. Put your files and poses in place of these, and run `mcfmt check` after each:
# it draws the body's outline over your frames. Lengths are mm, and paths relative to this file.
synthetic: true     # the frames are simulated, with 5 pmol in the tumour. Remove this with your own

anatomy:
  volume: {file: segmentation.nii.gz}   # or .nrrd, .mha, .mat, .npy, .tif, or a folder of DICOM
tissue_table: tissues.csv               # each label's optics, or a column `preset` of organs

# The laser and the camera are given as they stand at 0°, in the segmentation's frame.
sources:
  - {type: gaussian, waist: 0.5, positions: [[0, 20, -3], [0, 20, 3]], direction: [0, -1, 0]}

measurements:
  stage: {axis: [0, 0, 1], centre: [0, 0, 0], count: 8}   # turns by the right-hand rule
  cameras:
    - centre: [0, 0, 0]   # appears at the middle of the frame
      right: [1, 0, 0]    # columns count up this way
      down: [0, 0, -1]    # and rows this way; the camera looks along right × down
      pixel: 0.5          # in the plane through centre
      distance: 150       # from the lens to centre
      binning: 2
      # A page for each laser spot, angle after angle. Or a file each: "dye_{angle:03}.tif".
      emission: {file: emission.tif, dark: dark.tif, exposure: 5}
      excitation: {file: excitation.tif, dark: dark.tif, exposure: 0.1}
  patch: 3            # pixels are pooled on patches of skin so far apart; `auto` takes about 300
  calibrated: true    # but for their exposures, both channels are on one scale

# For pmol: μa at 1 µmol/L, the quantum yield, and the share of the emission in the filter's band.
# Or a preset, as in {preset: Cy7, filter: [770, 800]}, with `wavelengths: {excitation: 750}`.
dye: {absorption: 0.03, quantum_yield: 0.2, detected_share: 0.5}

amounts:              # where to measure; a region need only hold the dye
  tumour: {sphere: {centre: [3, 2, -1], radius: 3.5}}
  control: {sphere: {centre: [-4, 2, -4], radius: 3}}

# What is not known is fitted, and counts in the intervals. These are the defaults:
# uncertain: {optics: 0.25, optodes: 0, background: true, leakage: true}

region: {binning: 2}  # the anatomy's voxels along each side of one of the image's

# Many animals and days: a table with the columns case, measurements (a folder of frames), anatomy,
# animal, group, day.
# cohort: cohort.xlsx
