rule scalar_baseline:
    input:
        ANATOMIES,
        plan.optode_files(),
    output:
        f"{RESULTS}/dispatch/scalar.json",
    log:
        f"{LOGS}/dispatch/scalar.log",
    resources:
        mem_mb=tracing_memory,
        runtime=tracing_time(lambda wildcards: 0, study),
    params:
        study=optode_keys("roulette", "variance_reduction"),
    run:
        with job_log(log[0]):
            dispatch.calibrate(plan, [Worker(device="scalar")], 0, resources, output[0])


rule speed:
    """The timings are in the Green's functions, which are complete once their Jacobians exist."""
    input:
        jacobians=expand(rules.jacobian.output[0], case=CASES, folder=plan.folders),
        baseline=rules.scalar_baseline.output[0],
    output:
        speedup=f"{RESULTS}/tables/speedup.csv",
        load_balance=f"{RESULTS}/tables/load_balance.csv",
        times=figure(f"{RESULTS}/figures/times"),
        rates=figure(f"{RESULTS}/figures/rates"),
    log:
        f"{LOGS}/speed.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        files=once_data_is_here(
            lambda w: {c: {f: list(plan.fingerprints(c, f)) for f in plan.folders} for c in CASES}
        ),
        study=plan.keys("name", "compare_with_paper"),
    script:
        "../scripts/speed.py"
