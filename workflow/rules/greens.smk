if study.dispatch == "dynamic":

    rule greens:
        """One Green's function. More photons top up the file that is there."""
        input:
            anatomy=ANATOMY,
        output:
            update(f"{RESULTS}/{{case}}/{{folder}}/greens/{{role}}_{{number}}.h5"),
        log:
            f"{LOGS}/{{case}}/{{folder}}/{{role}}_{{number}}.log",
        threads: lambda wildcards: share_of_cores(functions_a_list(), 256)
        resources:
            **gpu_request(study),
            mem_mb=tracing_memory,
            runtime=tracing_time(lambda wildcards: task_of(wildcards).photons, study),
        params:
            task=lambda wildcards: task_of(wildcards).fingerprint,
        run:
            with job_log(log[0]):
                dispatch.run_one(plan, wildcards, output[0], resources, threads)

else:

    rule calibrate:
        """One worker's photons a second."""
        input:
            ANATOMIES,
        output:
            f"{RESULTS}/dispatch/power_{{worker}}.json",
        log:
            f"{LOGS}/dispatch/calibrate_{{worker}}.log",
        threads: lambda wildcards: worker_of(wildcards).threads
        resources:
            **worker_gpu(),
            mem_mb=tracing_memory,
            runtime=tracing_time(lambda wildcards: 0, study),
        params:
            study=plan.keys("workers", "device", "gpu_model"),
        run:
            with job_log(log[0]):
                dispatch.calibrate(plan, workers(), int(wildcards.worker), resources, output[0])

    rule greens_range:
        """One worker's functions. Were they declared, Snakemake would delete them on a failure."""
        input:
            anatomies=ANATOMIES,
            powers=calibrations,
        output:
            temp(f"{RESULTS}/dispatch/range_{{worker}}.csv"),
        log:
            f"{LOGS}/dispatch/range_{{worker}}.log",
        threads: lambda wildcards: worker_of(wildcards).threads
        resources:
            **worker_gpu(),
            mem_mb=tracing_memory,
            runtime=tracing_time(photons_of_all, study),
        run:
            with job_log(log[0]):
                slot = int(wildcards.worker)
                dispatch.run_range(plan, workers(), slot, input.powers, resources, output[0])


rule jacobian:
    input:
        anatomy=ANATOMY,
        greens=greens_inputs,
    output:
        f"{RESULTS}/{{case}}/{{folder}}/jacobian.h5",
    log:
        f"{LOGS}/{{case}}/{{folder}}/jacobian.log",
    resources:
        **algebra_resources(),
    params:
        fingerprints=once_data_is_here(lambda w: plan.fingerprints(w.case, w.folder)),
    run:
        with job_log(log[0]):
            factors.stack_functions(plan, wildcards.case, wildcards.folder, output[0])


if study.mc2:

    rule import_greens:
        input:
            ANATOMY,
            mc2_files,
        output:
            f"{RESULTS}/{{case}}/mc/jacobian.h5",
        log:
            f"{LOGS}/{{case}}/mc/import_greens.log",
        resources:
            **algebra_resources(),
        params:
            study=optode_keys("mc2"),
            files=stamps(mc2_files),
        run:
            with job_log(log[0]):
                factors.import_mc2(plan, wildcards.case, output[0])


rule diffusion:
    input:
        ANATOMY,
        plan.optode_files(),
    output:
        f"{RESULTS}/{{case}}/fem/jacobian.h5",
    log:
        f"{LOGS}/{{case}}/fem/diffusion.log",
    resources:
        **algebra_resources(requests.diffusion_megabytes),
    params:
        study=optode_keys("mesh_size", "inclusions"),
        version=DIFFUSION_VERSION,
        exits=study.tallies_exits,
    run:
        with job_log(log[0]):
            factors.diffuse(plan, wildcards.case, output[0])
