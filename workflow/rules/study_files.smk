# What the study gives: its bodies, its optodes and its scans.


rule anatomy:
    """A body as voxels, with its tissues; and its labels, named for ITK-SNAP and Slicer."""
    input:
        downloaded(tomography),
    output:
        anatomy="<results>/{body}/anatomy.h5",
        labels="<results>/{body}/labels.nii.gz",
        for_itk_snap="<results>/{body}/labels.txt",
        for_slicer="<results>/{body}/labels.ctbl",
    log:
        "<results>/logs/{body}/anatomy.log",
    localrule: True
    params:
        settings=uses("first_anatomy", "world"),
    run:
        inline("anatomy.py", locals())


rule optodes:
    """Where each optode lies once it is placed on the body."""
    input:
        anatomies=every("<results>/{case}/anatomy.h5"),
    output:
        table="<results>/tables/optodes.csv",
    log:
        "<results>/logs/optodes.log",
    priority: 1
    localrule: True
    params:
        settings=uses(optodes=derived.optodes_by_body),
    run:
        inline("optodes.py", locals())


if SIMULATED:

    rule simulate_measurements:
        """A noisy scan of the known dye, from photons of its own."""
        input:
            anatomy="<results>/{case}/anatomy.h5",
            jacobian=of_body("<results>/{body}/data/jacobian.h5"),
        output:
            data="<results>/{case}/measurements.h5",
        log:
            "<results>/logs/{case}/measurements.log",
        resources:
            **asks.algebra(),
        params:
            settings=uses(keywords=derived.simulation),
        run:
            inline("simulate_measurements.py", locals())

else:

    rule import_measurements:
        """A case's scan, and the pairs that cannot be used."""
        input:
            downloaded(tomography),
        output:
            data="<results>/{case}/measurements.h5",
            left_out="<results>/tables/left_out_{case}.csv",
        log:
            "<results>/logs/{case}/measurements.log",
        localrule: True
        params:
            settings=uses(scan=lambda plan: plan.scan("measurements")),
        run:
            inline("import_scan.py", locals())


if study.has_reference:

    rule import_reference:
        """The scan of known dye that sets the scale."""
        input:
            downloaded(tomography),
        output:
            data="<results>/reference.h5",
            left_out="<results>/tables/left_out_of_reference.csv",
        log:
            "<results>/logs/reference.log",
        localrule: True
        params:
            settings=uses(scan=lambda plan: plan.each()[0].scan("calibration")),
        run:
            inline("import_scan.py", locals())
