if study.dispatch == "dynamic":

    rule greens:
        """One Green's function. More photons top up the file that is there."""
        input:
            wire.inputs(forward.greens),
        output:
            update(wire.output(forward.greens)),
        log:
            f"{LOGS}/{{case}}/{{folder}}/{{role}}_{{number}}.log",
        threads: asks.function_threads
        resources:
            **asks.function(),
        params:
            job=wire.job(forward.greens),
        run:
            wire.run(params.job, log[0], resources, threads)

else:

    rule calibrate:
        """One worker's photons a second."""
        input:
            wire.inputs(forward.calibrate),
        output:
            **wire.outputs(forward.calibrate),
        log:
            f"{LOGS}/dispatch/calibrate_{{worker}}.log",
        threads: lambda wildcards: asks.worker(wildcards).threads
        resources:
            **asks.of_worker(calibrating=True),
        params:
            job=wire.job(forward.calibrate),
        run:
            wire.run(params.job, log[0], resources, threads, **asks.machine(wildcards))

    rule greens_range:
        """One worker's functions. Were they declared, Snakemake would delete them on a failure."""
        input:
            wire.inputs(forward.greens_range),
        output:
            temp(wire.output(forward.greens_range)),
        log:
            f"{LOGS}/dispatch/range_{{worker}}.log",
        threads: lambda wildcards: asks.worker(wildcards).threads
        resources:
            **asks.of_worker(calibrating=False),
        params:
            job=wire.job(forward.greens_range),
        run:
            wire.run(params.job, log[0], resources, threads, **asks.machine(wildcards))


rule jacobian:
    input:
        wire.inputs(forward.jacobian),
    output:
        **wire.outputs(forward.jacobian),
    log:
        f"{LOGS}/{{case}}/{{folder}}/jacobian.log",
    resources:
        **asks.algebra(),
    params:
        job=wire.job(forward.jacobian),
    run:
        wire.run(params.job, log[0], resources, threads)


if study.mc2:

    rule import_greens:
        input:
            wire.inputs(forward.import_greens),
        output:
            **wire.outputs(forward.import_greens),
        log:
            f"{LOGS}/{{case}}/mc/import_greens.log",
        resources:
            **asks.algebra(),
        params:
            job=wire.job(forward.import_greens),
        run:
            wire.run(params.job, log[0], resources, threads)


rule diffusion:
    input:
        wire.inputs(forward.diffusion),
    output:
        **wire.outputs(forward.diffusion),
    log:
        f"{LOGS}/{{case}}/fem/diffusion.log",
    resources:
        **asks.diffusion(),
    params:
        job=wire.job(forward.diffusion),
    run:
        wire.run(params.job, log[0], resources, threads)
