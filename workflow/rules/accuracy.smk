watched = STUDIES["accuracy"]
ACCURACY_OUTPUTS = {
    "table": [f"{watched.results}/tables/accuracy.csv"],
    **{part: figure(f"{watched.results}/figures/{part}") for part in accuracy.PARTS},
}
CONTENTS[watched.study.name] = lambda: sum(ACCURACY_OUTPUTS.values(), [])


rule watch:
    """One run with a sensor, topped up from the count before."""
    input:
        files=lambda wildcards: (
            checked(accuracy.check, watched)
            or bodies.files(getattr(watched.study, wildcards.part), watched.data_dir)
        ),
        earlier=lambda w: accuracy.previous(watched, w.part, int(w.batch), int(w.photons)),
    output:
        f"{watched.results}/{{part}}/batch{{batch}}_{{photons}}.h5",
    log:
        f"{watched.results}/logs/{{part}}/batch{{batch}}_{{photons}}.log",
    wildcard_constraints:
        part=one_of(accuracy.PARTS),
    threads: lambda wildcards: share_of_cores(getattr(watched.study, wildcards.part).batches, 256)
    resources:
        **gpu_request(watched.study),
        mem_mb=lambda wildcards, attempt: 4000 * attempt,
        runtime=tracing_time(lambda wildcards: int(wildcards.photons), watched.study),
    params:
        study=lambda wildcards: accuracy.run_keys(watched, wildcards.part),
    run:
        with job_log(log[0]):
            accuracy.run(watched, wildcards, input.earlier, output[0], resources, threads)


rule accuracy_figures:
    input:
        **{part: accuracy.run_paths(watched, part) for part in accuracy.PARTS},
    output:
        **ACCURACY_OUTPUTS,
    log:
        f"{watched.results}/logs/figures.log",
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=lambda wildcards: accuracy.places(watched),
    script:
        "../scripts/accuracy_figures.py"
