# From images to tables.


rule yields:
    """The yield in each target and each tissue."""
    input:
        images=every("<results>/{case}/{method}/reconstruction.h5"),
        anatomies=files(lambda plan: anatomy_of_each_image(plan.each())),
    output:
        targets="<results>/tables/targets.csv",
        tissues="<results>/tables/tissues.csv",
    log:
        "<results>/logs/yields.log",
    localrule: True
    params:
        settings=uses(scorings=derived.scorings),
    run:
        inline("yields.py", locals())


rule linear_fit:
    """The targets' yields against their known concentrations."""
    input:
        images=every("<results>/{case}/{method}/reconstruction.h5"),
        anatomies=files(lambda plan: anatomy_of_each_image(plan.each())),
    output:
        table="<results>/tables/linear_fit.csv",
        fit=figure("linear_fit"),
        recovery=figure("recovery"),
    log:
        "<results>/logs/linear_fit.log",
    localrule: True
    params:
        settings=uses("study.name", scorings=derived.scorings),
    run:
        apart("linear_fit.py", locals())


rule sweep:
    """Where the targets are found at other values of λ."""
    input:
        image="<results>/{case}/{method}/reconstruction.h5",
        anatomy="<results>/{case}/anatomy.h5",
        jacobian=IMAGE_JACOBIAN,
        data=IMAGE_DATA,
        curve="<results>/{case}/{method}/lcurve.h5",
    output:
        table="<results>/tables/sweep_{case}_{method}.csv",
    log:
        "<results>/logs/{case}/{method}/sweep.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses(
            "lam",
            "study.reconstruction.sweep",
            constraints=derived.constraints,
            scoring=derived.scoring,
            posing=derived.posing,
        ),
    run:
        apart("sweep.py", locals())


rule noise:
    """What the photons' noise does to each target's yield."""
    input:
        image="<results>/{case}/{method}/reconstruction.h5",
        anatomy="<results>/{case}/anatomy.h5",
        jacobian=IMAGE_JACOBIAN,
        data=IMAGE_DATA,
        curve="<results>/{case}/{method}/lcurve.h5",
        simulation=branch(SIMULATED, of_body("<results>/{body}/data/jacobian.h5")),
    output:
        table="<results>/tables/noise_{case}_{method}.csv",
    log:
        "<results>/logs/{case}/{method}/noise.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses(scoring=derived.scoring, posing=derived.posing),
    run:
        apart("noise.py", locals())


rule workbook:
    """All of the study's tables, a sheet each."""
    input:
        tables=files(lambda plan: tables_of_study(plan)),
    output:
        book="<results>/tables.xlsx",
    log:
        "<results>/logs/workbook.log",
    localrule: True
    params:
        settings=uses(),
    run:
        inline("workbook.py", locals())
