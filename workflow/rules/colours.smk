# From a fitted scan to its image of lifetime, or to an image of each dye.


rule lifetime:
    """The image of the dye's lifetime."""
    input:
        image="<results>/{case}/{method}/reconstruction.h5",
        anatomy="<results>/{case}/anatomy.h5",
        jacobian=IMAGE_JACOBIAN,
        data=IMAGE_DATA,
        curve="<results>/{case}/{method}/lcurve.h5",
        moments="<results>/{case}/{method}/parts.h5",
        errors="<results>/{case}/{method}/errors.h5",
        checks="<results>/{case}/checks.csv",
    output:
        nifti="<results>/{case}/{method}/lifetime.nii.gz",
        figure=figure("lifetime_{case}_{method}"),
    log:
        "<results>/logs/{case}/{method}/lifetime.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses("world", "study.name", scoring=derived.scoring, posing=derived.posing),
    run:
        apart("lifetime.py", locals())


rule dye_image:
    """One dye's image, from its share of the scan."""
    input:
        jacobian="<results>/{case}/{method}/fitted.h5",
        unmixed="<results>/{case}/{method}/parts.h5",
    output:
        image="<results>/{case}/{method}/dyes/{dye}.h5",
        nifti="<results>/{case}/{method}/dyes/{dye}.nii.gz",
    log:
        "<results>/logs/{case}/{method}/dye_{dye}.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses("lam", "world", posing=derived.posing, constraints=derived.constraints),
    run:
        apart("dye_image.py", locals())


rule dyes_figure:
    """Each dye's image, on its own scale."""
    input:
        images=expand(
            "<results>/{case}/{method}/dyes/{dye}.h5",
            dye=list(study.dyes or ()),
            allow_missing=True,
        ),
        checks="<results>/{case}/checks.csv",
    output:
        figure=figure("dyes_{case}_{method}"),
    log:
        "<results>/logs/{case}/{method}/dyes_figure.log",
    resources:
        **asks.algebra(),
    params:
        settings=uses("study.name", dyes=lambda plan: list(study.dyes or ())),
    run:
        apart("dyes_figure.py", locals())
