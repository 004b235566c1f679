# Bioluminescence, through three filters and from four sides: how much light does the tumour make?
# This runs as it is. Put your files and poses in place of these, and run `mcfmt check` after each.
# Lengths are mm, and paths relative to this file.
synthetic: true     # the frames are simulated, with 1e8 photons/s in the tumour. Remove this with your own

anatomy:            # or {ct: {file: ct.nii.gz}, atlas: digimouse}
  volume: {file: segmentation.nii.gz, labels: {1: body, 2: liver, 3: bone}}   # named after presets

luminescence:
  # The part of all emitted photons in each filter's band. Or, in its place, `preset: firefly`.
  spectrum: {600: 0.17, 620: 0.185, 660: 0.1}
  width: 20         # of each filter, in nm

# Or `detectors` and a `file` with the columns detector, band and light; or an IVIS's sequence, as
# `living_image: {folder: …, centre: […]}`.
measurements:
  stage: {axis: [0, 0, 1], centre: [0, 0, 0], count: 4}   # remove it for a single view
  cameras:                # as it stands at 0°, in the segmentation's frame
    - centre: [0, 0, 0]   # appears at the middle of the frame
      right: [1, 0, 0]    # columns count up this way
      down: [0, 0, -1]    # and rows this way; the camera looks along right × down
      pixel: 0.5          # in the plane through centre
      distance: 150       # from the lens to centre
      na: 0.1             # of the lens, on the animal's side
      binning: 2
      bands: [600, 620, 660]
      emission: {file: "glow_{band}.tif", dark: dark.tif, exposure: 60}   # a page for each angle
  patch: 3            # pixels are pooled on patches of skin so far apart; `auto` takes about 300
  calibrated: true    # a count is a photon that the lens collects, and exposures are in seconds

amounts:              # where to measure; a region need only hold the light
  tumour: {sphere: {centre: [3, 2, -1], radius: 3.5}}
  control: {sphere: {centre: [-4, 2, -4], radius: 3}}

region: {binning: 2}  # the anatomy's voxels along each side of one of the image's

# Many animals and days: a table with the columns case, measurements (a folder of frames), anatomy,
# animal, group, day.
# cohort: cohort.xlsx
