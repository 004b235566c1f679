# From a Jacobian and its data to images.


rule lcurve:
    """The residual against the penalty, for each λ."""
    input:
        jacobian=IMAGE_JACOBIAN,
        data=IMAGE_DATA,
    output:
        curve="<results>/{case}/{method}/lcurve.h5",
    log:
        "<results>/logs/{case}/{method}/lcurve.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses(posing=derived.posing, down_to_noise=lambda plan: plan.lam == "discrepancy"),
    run:
        apart("lcurve.py", locals())


rule reconstruct:
    """The image of the dye's yield, and where the scan is sensitive."""
    input:
        jacobian=IMAGE_JACOBIAN,
        data=IMAGE_DATA,
        curve="<results>/{case}/{method}/lcurve.h5",
    output:
        image="<results>/{case}/{method}/reconstruction.h5",
        nifti="<results>/{case}/{method}/yield.nii.gz",
        sensitivity="<results>/{case}/{method}/sensitivity.nii.gz",
    log:
        "<results>/logs/{case}/{method}/reconstruct.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses("lam", "world", posing=derived.posing, constraints=derived.constraints),
    run:
        apart("reconstruct.py", locals())


rule deviation:
    """The image's standard deviation, from draws of the fitted errors."""
    input:
        image="<results>/{case}/{method}/reconstruction.h5",
        anatomy="<results>/{case}/anatomy.h5",
        jacobian=IMAGE_JACOBIAN,
        data=IMAGE_DATA,
        curve="<results>/{case}/{method}/lcurve.h5",
        errors="<results>/{case}/{method}/errors.h5",
        checks="<results>/{case}/checks.csv",
    output:
        nifti="<results>/{case}/{method}/yield_sd.nii.gz",
        figure=figure("deviation_{case}_{method}"),
    log:
        "<results>/logs/{case}/{method}/deviation.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses(
            "world",
            "study.name",
            constraints=derived.constraints,
            scoring=derived.scoring,
            posing=derived.posing,
        ),
    run:
        apart("deviation.py", locals())


if study.region_fit:

    rule region_fit:
        """One yield for each group of tissues."""
        input:
            anatomy="<results>/{case}/anatomy.h5",
            jacobian=IMAGE_JACOBIAN,
            data="<results>/{case}/measurements.h5",
            screened=IMAGE_DATA,
        output:
            table="<results>/tables/region_fit_{case}_{method}.csv",
        log:
            "<results>/logs/{case}/{method}/region_fit.log",
        resources:
            **asks.algebra(),
        params:
            settings=uses("born", "study.region_fit", "study.reconstruction.noise"),
        run:
            inline("region_fit.py", locals())


if study.calibration or study.dye:

    rule concentration:
        """The image in µmol/L."""
        input:
            image="<results>/{case}/{method}/reconstruction.h5",
            reference=REFERENCE,
        output:
            nifti="<results>/{case}/{method}/concentration.nii.gz",
            table="<results>/tables/concentration_{case}_{method}.csv",
        log:
            "<results>/logs/{case}/{method}/concentration.log",
        resources:
            **asks.algebra(),
        params:
            settings=uses("world", scale=derived.stated_scale),
        run:
            inline("concentration.py", locals())
