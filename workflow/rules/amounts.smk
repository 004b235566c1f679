# From a scan to its fitted body and its amounts, and to the data from which its image is made.

from mcfmt.pipeline import reporting
from mcfmt.study.checks.calibrations import settings_of


rule screen:
    """A scan without its wild pairs, and with its noise, where no body is fitted."""
    input:
        jacobian=of_body("<results>/{body}/{method}/jacobian.h5"),
        data="<results>/{case}/measurements.h5",
    output:
        data="<results>/{case}/{method}/screened.h5",
        findings="<results>/{case}/{method}/screened.json",
    log:
        "<results>/logs/{case}/{method}/screen.log",
    resources:
        **asks.fitting(),
    params:
        settings=uses(
            "screens",
            "born",
            "pools",
            "study.least_noise",
            "study.reconstruction.noise",
            estimate_noise=lambda plan: plan.lam == "discrepancy",
        ),
    run:
        inline("screen.py", locals())


if study.has_reference:

    rule fit_reference:
        """The instrument's scale, from the scan of known dye."""
        input:
            anatomy="<results>/{body}/anatomy.h5",
            jacobian="<results>/{body}/{method}/jacobian.h5",
            data="<results>/reference.h5",
        output:
            scale="<results>/{body}/{method}/calibration.json",
        log:
            "<results>/logs/{body}/{method}/fit_reference.log",
        conda:
            "../envs/mcfmt.yaml"
        threads: asks.algebra_threads
        resources:
            **asks.fitting(),
        params:
            settings=uses(
                "optodes",
                "study.calibration.concentrations",
                "study.dye",
                fitting=derived.reference_fitting,
                instrument=lambda plan: settings_of(plan, "calibration"),
            ),
        script:
            "../scripts/fit_reference.py"


rule fit_body:
    """The posterior of a scan's amounts, optics, optodes and background."""
    input:
        anatomy="<results>/{case}/anatomy.h5",
        jacobian=of_body("<results>/{body}/{method}/jacobian.h5"),
        data="<results>/{case}/measurements.h5",
        reference=REFERENCE,
    output:
        factors="<results>/{case}/{method}/fitted.h5",
        data="<results>/{case}/{method}/cleaned.h5",
        errors="<results>/{case}/{method}/errors.h5",
        parts=branch(
            study.dyes or study.reconstruction.lifetime, "<results>/{case}/{method}/parts.h5"
        ),
        findings="<results>/{case}/{method}/fitted.json",
        posterior="<results>/{case}/{method}/posterior.h5",
        optics=branch(study.uncertainty.optics, "<results>/{case}/{method}/optics.h5"),
        mua=branch(study.uncertainty.optics, "<results>/{case}/{method}/mua.nii.gz"),
    log:
        "<results>/logs/{case}/{method}/fit_body.log",
    threads: asks.algebra_threads
    resources:
        **asks.fitting_with_top_ups(),
    params:
        settings=uses(
            "optodes",
            "amounts",
            "study.dye",
            "study.dyes",
            "world",
            fitting=derived.fitting,
            scale=derived.stated_scale,
            bands=lambda plan, case: plan.band_tissues(case),
            truth=derived.true_dyes,
            dilution=derived.dilution,
            adaptive=greens.adaptive,
        ),
    run:
        apart("fit_body.py", locals())


rule amount_tables:
    """Every case's amounts, with their intervals and verdicts."""
    input:
        findings=files(findings),
        checks="<results>/tables/checks.csv",
    output:
        table="<results>/tables/amounts.csv",
        ratios=branch(study.has_ratios, "<results>/tables/ratios.csv"),
        optics="<results>/tables/fitted_optics.csv",
        optodes="<results>/tables/fitted_optodes.csv",
        background="<results>/tables/fitted_background.csv",
        figure=branch(study.has_regions, figure("amounts")),
        limits=branch(study.has_regions and SIMULATED, figure("detection_limit")),
    log:
        "<results>/logs/amounts.log",
    localrule: True
    params:
        settings=uses(
            "cases",
            "is_calibrated",
            "study.name",
            "study.methods",
            "study.doses",
            "study.groups.over",
            labels=lambda plan: {case: study.cases[case].labels() for case in plan.cases},
            fluxes=derived.surface_fluxes,
        ),
    run:
        apart("amount_tables.py", locals())


rule cohort_tables:
    """Each group against the reference, each animal's course, and the same laid out for Prism."""
    input:
        amounts="<results>/tables/amounts.csv",
    output:
        groups=branch(study.group_names, "<results>/tables/groups.csv"),
        animals="<results>/tables/animals.csv",
        prism="<results>/tables/prism.csv",
    log:
        "<results>/logs/cohort_tables.log",
    localrule: True
    params:
        settings=uses(design=derived.design),
    run:
        inline("cohort_tables.py", locals())


rule dilution:
    """The line through a dilution series, and the calibration that other studies name."""
    input:
        findings=files(findings),
        amounts="<results>/tables/amounts.csv",
    output:
        calibration="<results>/calibration.json",
        line="<results>/tables/calibration.csv",
        scans="<results>/tables/dilution.csv",
        figure=figure("linearity"),
    log:
        "<results>/logs/dilution.log",
    localrule: True
    params:
        settings=uses(
            "cases",
            "is_calibrated",
            "study.name",
            instrument=lambda plan: settings_of(plan.each()[0]),
        ),
    run:
        apart("dilution.py", locals())


rule case_checks:
    """A case's verdicts. Those of a case without amounts rest on its image."""
    input:
        findings=files(findings),
        references=(
            every("<results>/{body}/{method}/calibration.json") if study.has_reference else []
        ),
        images=files(
            lambda plan: filled(
                "<results>/{case}/{method}/reconstruction.h5", derived.without_amounts(plan)
            )
        ),
        anatomies=files(lambda plan: anatomy_of_each_image(derived.without_amounts(plan))),
        noise=files(
            lambda plan: filled(
                "<results>/tables/noise_{case}_{method}.csv", derived.without_amounts(plan), TRACED
            )
        ),
    output:
        table="<results>/{case}/checks.csv",
    log:
        "<results>/logs/{case}/checks.log",
    localrule: True
    params:
        settings=uses(
            "folders",
            "is_calibrated",
            "study.methods",
            "study.mc2",
            poses=derived.pose_checks,
            reference_poses=derived.reference_pose_checks,
            scorings=derived.scorings_without_amounts,
            scale=derived.stated_scale,
        ),
    run:
        inline("case_checks.py", locals())


rule checks:
    """Every case's verdicts, and the pairs that disagree with the rest."""
    input:
        checks=every("<results>/{case}/checks.csv"),
        findings=files(findings),
    output:
        table="<results>/tables/checks.csv",
        wild="<results>/tables/wild_pairs.csv",
    log:
        "<results>/logs/checks.log",
    localrule: True
    params:
        settings=uses(
            "cases",
            "study.methods",
            "study.luminescence",
            failed=reporting.left_out,
            listed=lambda plan: list(study.cases),
        ),
    run:
        inline("checks.py", locals())
