# A mouse in a CT, with optodes around it: how much dye is in the tumour?
# This runs as it is. Put your files in place of these three, and run `mcfmt check` after each.
# Lengths are mm, in the CT's frame, and paths are relative to this file.
synthetic: true     # all is simulated: 5 pmol in the tumour, none in the control, and a liver that
                    # the CT does not show. Remove this with your own files

anatomy:
  ct: {file: ct.nii.gz}   # in Hounsfield units; or .nrrd, .mha, .tif, or a folder of DICOM
  # atlas: digimouse      # for a real mouse: adds liver, kidneys and more, from a download

wavelengths: {excitation: 750, emission: 780}   # nm
dye: {preset: Cy7, filter: [770, 800]}          # for pmol; the emission filter's band

sources: [{file: optodes.csv, type: pencil}]
detectors: [{file: optodes.csv, radius: 1.5}]

measurements:
  file: scan.csv    # or .xlsx or .mat; a row for each pair, or a matrix
  calibrated: true  # both columns are on one scale: the same exposure and sensitivity

amounts:            # where to measure; a region need only hold the dye. A mask is {file: roi.nii.gz}
  tumour: {sphere: {centre: [5, 3, -2], radius: 3.5}}
  control: {sphere: {centre: [-5, 5, 1], radius: 3.5}}
