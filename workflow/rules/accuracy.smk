# The third paper: runs that are topped up step by step.

from mcfmt.papers import accuracy

watched = RUN.by_kind["accuracy"]
watch_asks = Requests(watched)
WATCHED = "<accuracy>/{part}/batch{batch}_{photons}.h5"

runs_of = lambda part: lambda plan: expand(
    WATCHED,
    part=part,
    batch=range(accuracy.batches(plan)[part]),
    photons=accuracy.counts(plan, part),
)


wildcard_constraints:
    **RUN.constrain(part=one_of(accuracy.PARTS), batch=r"\d+", photons=r"\d+"),


rule watch:
    """One run with a sensor, topped up from the count before."""
    input:
        start=watched.files(
            lambda plan, part, batch, photons: expand(
                WATCHED, part=part, batch=batch, photons=accuracy.count_before(plan, part, photons)
            )
        ),
    output:
        run="<accuracy>/{part}/batch{batch}_{photons}.h5",
    log:
        "<accuracy>/logs/{part}/batch{batch}_{photons}.log",
    threads: lambda w: watch_asks.share_of_cores(getattr(watched.study, w.part).batches)
    resources:
        **watch_asks.tracing(lambda wildcards: int(wildcards.photons), megabytes=4000),
    params:
        settings=watched.uses(
            photons=True, scene=accuracy.scene_of, rel_error=accuracy.target_error
        ),
    run:
        inline("watch.py", locals())


rule accuracy_figures:
    """How the error falls as photons are added."""
    input:
        **{part: watched.files(runs_of(part)) for part in accuracy.PARTS},
    output:
        table="<accuracy>/tables/accuracy.csv",
        probe=figure("probe", "<accuracy>"),
        dose=figure("dose", "<accuracy>"),
        reflectance=figure("reflectance", "<accuracy>"),
    log:
        "<accuracy>/logs/figures.log",
    localrule: True
    params:
        settings=watched.uses(batches=accuracy.batches, keywords=accuracy.figure_keywords),
    run:
        apart("accuracy_figures.py", locals())


SHOWN["accuracy"] = lambda plan: rules.accuracy_figures.output
