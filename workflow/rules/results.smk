rule yields:
    input:
        images=IMAGES,
        anatomies=ANATOMIES,
    output:
        targets=f"{RESULTS}/tables/targets.csv",
        tissues=f"{RESULTS}/tables/tissues.csv",
    log:
        f"{LOGS}/yields.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=plan.keys("targets", "dye"),
    script:
        "../scripts/yields.py"


rule linear_fit:
    input:
        **rules.yields.input,
    output:
        table=f"{RESULTS}/tables/linear_fit.csv",
        table2=[f"{RESULTS}/tables/table2.csv"] if study.compare_with_paper else [],
        fit=figure(f"{RESULTS}/figures/linear_fit"),
        recovery=figure(f"{RESULTS}/figures/recovery"),
    log:
        f"{LOGS}/linear_fit.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=plan.keys("name", "targets", "dye", "compare_with_paper"),
    script:
        "../scripts/linear_fit.py"


rule sweep:
    input:
        **rules.lcurve.input,
        image=IMAGE,
        anatomy=ANATOMY,
    output:
        f"{RESULTS}/tables/sweep_{{case}}_{{method}}.csv",
    log:
        f"{LOGS}/{{case}}/{{method}}/sweep.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: algebra_threads
    resources:
        **algebra_resources(),
    params:
        study=plan.keys("targets", "dye", "reconstruction"),
    script:
        "../scripts/sweep.py"


rule noise:
    input:
        **rules.sweep.input,
        lcurve=rules.lcurve.output[0],
        data=[f"{RESULTS}/{{case}}/data/jacobian.h5"] if study.measurements.simulated else [],
    output:
        f"{RESULTS}/tables/noise_{{case}}_{{method}}.csv",
    log:
        f"{LOGS}/{{case}}/{{method}}/noise.log",
    conda:
        "../envs/mcfmt.yaml"
    threads: algebra_threads
    resources:
        **algebra_resources(),
    params:
        study=plan.keys("targets", "dye", "reconstruction"),
    script:
        "../scripts/noise.py"


rule comparison:
    input:
        images=expand(IMAGE, method=study.methods, allow_missing=True),
    output:
        figure(f"{RESULTS}/figures/comparison_{{case}}"),
    log:
        f"{LOGS}/{{case}}/comparison.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=plan.keys("name", "targets", "dye"),
    script:
        "../scripts/comparison.py"


rule departure:
    input:
        image=f"{RESULTS}/{{case}}/fem/reconstruction.h5",
        diffusion=rules.diffusion.output[0],
        monte_carlo=[f"{RESULTS}/{{case}}/{method}/jacobian.h5" for method in MONTE_CARLO],
    output:
        figure(f"{RESULTS}/figures/departure_{{case}}"),
    log:
        f"{LOGS}/{{case}}/departure.log",
    conda:
        "../envs/mcfmt.yaml"
    resources:
        **algebra_resources(),
    params:
        study=plan.keys("name", "targets", "dye"),
    script:
        "../scripts/departure.py"


rule figures:
    input:
        image=IMAGE,
        lcurve=rules.lcurve.output[0],
        anatomy=ANATOMY,
        backdrop=plan.data_files(study.backdrop),
    output:
        slices=figure(f"{RESULTS}/figures/slices_{{case}}_{{method}}"),
        lcurve=figure(f"{RESULTS}/figures/lcurve_{{case}}_{{method}}"),
        prediction=figure(f"{RESULTS}/figures/prediction_{{case}}_{{method}}"),
        sensitivity=figure(f"{RESULTS}/figures/sensitivity_{{case}}_{{method}}"),
        overlay=figure(f"{RESULTS}/figures/overlay_{{case}}_{{method}}") if OVERLAY else [],
    log:
        f"{LOGS}/{{case}}/{{method}}/figures.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=plan.keys("name", "targets", "dye") | {"lps": plan.is_lps},
    script:
        "../scripts/figures.py"
