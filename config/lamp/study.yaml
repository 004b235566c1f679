# A lamp and a camera, both above the animal: how much dye is in the tumour?
# This runs as it is. Put your files and poses in place of these, and run `mcfmt check` after each:
# it draws the body's outline over your frames. Lengths are mm, and paths relative to this file.
synthetic: true     # the frames are simulated, with 5 pmol in the tumour. Remove this with your own

anatomy:
  volume: {file: segmentation.nii.gz}   # or `ct`, or `skin` for a surface scan
tissue_table: tissues.csv               # each label's optics, or a column `preset` of organs

# An even rectangle of light, from above. If yours is uneven, add its `image` on white paper.
sources:
  - {type: pattern, positions: [[0, 10, 0]], direction: [0, -1, 0], right: [1, 0, 0], size: [22, 26]}

measurements:
  cameras:
    - centre: [0, 0, 0]   # appears at the middle of the frame
      right: [1, 0, 0]    # columns count up this way
      down: [0, 0, 1]     # and rows this way; the camera looks along right × down
      pixel: 0.5          # in the plane through centre
      distance: 150       # from the lens to centre
      na: 0.1             # the lens's aperture
      binning: 2
      emission: {file: emission.tif, dark: dark.tif, exposure: 2.0e+13}
      # Through a neutral filter, with crossed polarisers. Remove this line if you have none.
      excitation: {file: excitation.tif, dark: dark.tif, exposure: 1.0e+10}
  # Each `exposure` is what a pixel would count if it collected all of the lamp's light. With the
  # excitation, only their ratio matters. If you know neither, give a `calibration` scan instead.
  calibrated: true

# For pmol: μa at 1 µmol/L, the quantum yield, and the share of the emission in the filter's band.
# Or a preset, as in {preset: Cy7, filter: [770, 800]}, with `wavelengths: {excitation: 750}`.
dye: {absorption: 0.03, quantum_yield: 0.2, detected_share: 0.5}

# Where to measure. One frame tells little of depth, so centre each region at its dye's.
amounts:
  tumour: {sphere: {centre: [3, 3.5, -1], radius: 3}}
  control: {sphere: {centre: [-4, 3, -6], radius: 2.5}}

region: {binning: 2}  # the anatomy's voxels along each side of one of the image's
