# QUEL Imaging's phantoms: measured fluorescence of known concentration.

from mcfmt.papers import quel

phantoms = RUN.by_kind["quel"]
phantom_asks = Requests(phantoms)
SERIES = {name: list(series.phantoms) for name, series in phantoms.study.series.items()}


wildcard_constraints:
    **RUN.constrain(series=one_of(SERIES)),


rule quel_phantom:
    """One phantom's predicted brightness."""
    input:
        downloaded(phantoms),
    output:
        table="<results>/phantoms/{series}/{number}.csv",
    log:
        "<results>/logs/{series}/{number}.log",
    threads: lambda wildcards: phantom_asks.share_of_cores(len(SERIES[wildcards.series]))
    resources:
        **phantom_asks.tracing(
            lambda wildcards: 3 * phantoms.study.repeats * phantoms.study.photons, megabytes=2000
        ),
    params:
        settings=phantoms.uses(phantom=quel.phantom),
    run:
        inline("quel_phantom.py", locals())


rule quel_comparison:
    """The predictions beside the measurements."""
    input:
        predictions=[
            f"<results>/phantoms/{name}/{index + 1}.csv"
            for name, values in SERIES.items()
            for index in range(len(values))
        ],
    output:
        table="<results>/tables/quel.csv",
        errors="<results>/tables/quel_errors.csv",
        picture=figure("quel"),
    log:
        "<results>/logs/comparison.log",
    localrule: True
    params:
        settings=phantoms.uses(blocks=quel.blocks, series=lambda plan: SERIES),
    run:
        apart("quel_comparison.py", locals())


SHOWN["quel"] = lambda plan: rules.quel_comparison.output
