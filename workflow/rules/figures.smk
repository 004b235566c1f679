# Figures that no other rule draws.


rule body_figure:
    """A case's tissues, optodes and regions over its CT, as `mcfmt check` draws them."""
    input:
        anatomy="<results>/{case}/anatomy.h5",
    output:
        figure=figure("body_{case}"),
    log:
        "<results>/logs/{case}/body_figure.log",
    localrule: True
    params:
        settings=uses(
            "optodes",
            "region",
            "amounts",
            backdrop=derived.backdrop,
            title=lambda plan, case: f"{study.name}, {case}",
        ),
    run:
        apart("body_figure.py", locals())


rule figures:
    """An image's slices, L-curve, fit to the data and sensitivity."""
    input:
        image="<results>/{case}/{method}/reconstruction.h5",
        anatomy="<results>/{case}/anatomy.h5",
        curve="<results>/{case}/{method}/lcurve.h5",
        findings=if_fitted(
            "<results>/{case}/{method}/fitted.json", "<results>/{case}/{method}/screened.json"
        ),
        checks="<results>/{case}/checks.csv",
    output:
        slices=figure("slices_{case}_{method}"),
        lcurve=figure("lcurve_{case}_{method}"),
        prediction=figure("prediction_{case}_{method}"),
        sensitivity=figure("sensitivity_{case}_{method}"),
        overlay=branch(derived.has_overlay(tomography.plan), figure("overlay_{case}_{method}")),
    log:
        "<results>/logs/{case}/{method}/figures.log",
    localrule: True
    params:
        settings=uses(
            "study.name",
            scoring=derived.scoring,
            backdrop=lambda plan: derived.has_overlay(tomography.plan) and derived.backdrop(plan),
        ),
    run:
        apart("figures.py", locals())


rule absorption_figure:
    """A body's stated and fitted absorption."""
    input:
        anatomy="<results>/{case}/anatomy.h5",
        mua="<results>/{case}/{method}/mua.nii.gz",
        checks="<results>/{case}/checks.csv",
    output:
        figure=figure("fitted_absorption_{case}_{method}"),
    log:
        "<results>/logs/{case}/{method}/absorption_figure.log",
    localrule: True
    params:
        settings=uses(
            "region",
            ignored=lambda plan, method: derived.fitting(plan, method).ignored,
            title=lambda plan, case: f"{study.name}, {case}",
            traced=lambda plan: study.luminescence and study.luminescence.traced,
        ),
    run:
        apart("absorption_figure.py", locals())


rule comparison:
    """A case's images by each method, side by side."""
    input:
        images=every("<results>/{case}/{method}/reconstruction.h5"),
        anatomies=files(lambda plan: anatomy_of_each_image(plan.each())),
        checks="<results>/{case}/checks.csv",
    output:
        figure=figure("comparison_{case}"),
    log:
        "<results>/logs/{case}/comparison.log",
    localrule: True
    params:
        settings=uses("study.name", scorings=derived.scorings),
    run:
        apart("comparison.py", locals())


rule departure:
    """Diffusion's fluence over Monte Carlo's."""
    input:
        image="<results>/{case}/fem/reconstruction.h5",
        anatomy="<results>/{case}/anatomy.h5",
        jacobians=every("<results>/{body}/{method}/jacobian.h5"),
    output:
        figure=figure("departure_{case}"),
    log:
        "<results>/logs/{case}/departure.log",
    resources:
        **asks.algebra(),
    params:
        settings=uses(
            "study.name", "study.methods", scoring=lambda plan: derived.scoring(plan, "fem")
        ),
    run:
        apart("departure.py", locals())


rule outlines:
    """The body's outline on each camera's frames."""
    input:
        downloaded(tomography),
    output:
        figure=figure("outlines"),
    log:
        "<results>/logs/outlines.log",
    localrule: True
    params:
        settings=uses(
            title=lambda plan: study.name, sightings=lambda plan: plan.each()[0].sightings
        ),
    run:
        apart("outlines.py", locals())


rule case_outlines:
    """The same for one case of a cohort."""
    input:
        downloaded(tomography),
    output:
        figure=figure("outlines_{case}"),
    log:
        "<results>/logs/{case}/outlines.log",
    localrule: True
    params:
        settings=uses("sightings", title=lambda plan, case: f"{study.name}, {case}"),
    run:
        apart("outlines.py", locals())


rule cohort_figure:
    """Each group's amounts over the days."""
    input:
        amounts="<results>/tables/amounts.csv",
    output:
        figure=figure("cohort"),
    log:
        "<results>/logs/cohort.log",
    localrule: True
    params:
        settings=uses("is_calibrated", "study.name", design=derived.design),
    run:
        apart("cohort_figure.py", locals())


rule gallery:
    """Each scan's dye over its CT, on one scale, for a paper."""
    input:
        maps=files(dye_maps),
        images=of_first_method("<results>/{case}/{method}/reconstruction.h5"),
        jacobians=of_first_method(*JACOBIANS),
        data=of_first_method(*DATA),
        anatomies=every("<results>/{case}/anatomy.h5"),
        checks="<results>/tables/checks.csv",
    output:
        figure=figure("gallery")[:2],
    log:
        "<results>/logs/gallery.log",
    threads: asks.algebra_threads
    resources:
        **asks.algebra(),
    params:
        settings=uses(
            "study.gallery",
            subjects=gallery.subjects,
            posings=lambda plan: [derived.posing(own) for own in plan.each()],
            constraints=derived.constraints,
            simulated=lambda plan: SIMULATED or study.synthetic,
            labels=lambda plan: {case: keys.labels() for case, keys in study.cases.items()},
        ),
    run:
        apart("gallery.py", locals())
