# The second paper: photons that reach a target are found once, and replayed in other media.

from mcfmt.papers import two_step

perturbed = RUN.by_kind["two_step"]
replay_asks = Requests(perturbed)
TWO_STEP_RESOURCES = replay_asks.tracing(
    lambda wildcards: two_step.photons_of(perturbed.study), two_step.megabytes(perturbed.study)
)


wildcard_constraints:
    **RUN.constrain(
        medium=one_of([two_step.UNCHANGED, *perturbed.study.media]), run=one_of(two_step.RUNS)
    ),


rule find_seeds:
    """Step one. More photons add to the seeds that were found before."""
    input:
        downloaded(perturbed),
    output:
        seeds="<two_step>/seeds.h5",
    log:
        "<two_step>/logs/find_seeds.log",
    threads: replay_asks.all_cores
    resources:
        **TWO_STEP_RESOURCES,
    params:
        settings=perturbed.uses(photons=True, search=two_step.Search.of),
    run:
        inline("find_seeds.py", locals())


rule step_two:
    """One medium: a replay by either estimator, or a direct run to compare with."""
    input:
        seeds=perturbed.files(lambda plan, run: ["<two_step>/seeds.h5"] * (run in two_step.REPLAYS)),
    output:
        result="<two_step>/media/{medium}/{run}.h5",
    log:
        "<two_step>/logs/{medium}/{run}.log",
    threads: lambda wildcards: replay_asks.share_of_cores(len(perturbed.study.media))
    resources:
        **TWO_STEP_RESOURCES,
    params:
        settings=perturbed.uses(photons=True, tallies=two_step.tallies, keywords=two_step.keywords),
    run:
        inline("step_two.py", locals())


rule two_step_figures:
    """The replays beside the direct runs."""
    input:
        seeds="<two_step>/seeds.h5",
        runs=[
            f"<two_step>/media/{medium}/{run}.h5" for medium, run in two_step.runs(perturbed.plan)
        ],
    output:
        table="<two_step>/tables/two_step.csv",
        kept="<two_step>/tables/seeds_kept.csv",
        counts=figure("counts", "<two_step>"),
        profiles=figure("profiles", "<two_step>"),
        tpsf=figure("tpsf", "<two_step>"),
    log:
        "<two_step>/logs/figures.log",
    localrule: True
    params:
        settings=perturbed.uses(runs=two_step.runs, keywords=two_step.figure_keywords),
    run:
        apart("two_step_figures.py", locals())


SHOWN["two_step"] = lambda plan: rules.two_step_figures.output
