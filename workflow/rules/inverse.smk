rule lcurve:
    input:
        jacobian=f"{RESULTS}/{{case}}/{{method}}/jacobian.h5",
        measurements=f"{RESULTS}/{{case}}/measurements.h5",
    output:
        f"{RESULTS}/{{case}}/{{method}}/lcurve.h5",
    log:
        f"{LOGS}/{{case}}/{{method}}/lcurve.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: algebra_threads
    resources:
        **algebra_resources(),
    params:
        settings=problem_keys(),
    script:
        "../scripts/lcurve.py"


rule reconstruct:
    input:
        **rules.lcurve.input,
        lcurve=rules.lcurve.output[0],
    output:
        image=IMAGE,
        nifti=f"{RESULTS}/{{case}}/{{method}}/yield.nii.gz",
        sensitivity=f"{RESULTS}/{{case}}/{{method}}/sensitivity.nii.gz",
    log:
        f"{LOGS}/{{case}}/{{method}}/reconstruct.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: algebra_threads
    resources:
        **algebra_resources(),
    params:
        settings=study.reconstruction.model_dump(mode="json", by_alias=True, exclude={"sweep"}),
        lps=plan.is_lps,
    script:
        "../scripts/reconstruct.py"


rule region_fit:
    input:
        **rules.lcurve.input,
        anatomy=ANATOMY,
    output:
        f"{RESULTS}/tables/region_fit_{{case}}_{{method}}.csv",
    log:
        f"{LOGS}/{{case}}/{{method}}/region_fit.log",
    conda:
        "../envs/mcfmt.yaml"
    resources:
        **algebra_resources(),
    params:
        study=plan.keys("reconstruction", "region_fit"),
    script:
        "../scripts/region_fit.py"


rule concentration:
    input:
        image=IMAGE,
        anatomy=ANATOMY,
        jacobian=rules.lcurve.input.jacobian,
        reference=(
            []
            if not study.calibration or study.calibration.factor
            else [f"{RESULTS}/reference.h5"]
        ),
    output:
        nifti=f"{RESULTS}/{{case}}/{{method}}/concentration.nii.gz",
        table=f"{RESULTS}/tables/concentration_{{case}}_{{method}}.csv",
    log:
        f"{LOGS}/{{case}}/{{method}}/concentration.log",
    conda:
        "../envs/mcfmt.yaml"
    resources:
        **algebra_resources(),
    params:
        study=plan.keys("targets", "dye", "reconstruction", "calibration"),
        lps=plan.is_lps,
    script:
        "../scripts/concentration.py"
