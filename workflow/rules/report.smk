BY_NAME = {each.study.name: each for each in STUDIES.values()}


rule html_report:
    input:
        lambda wildcards: CONTENTS[wildcards.study](),
    output:
        "results/{study}/report.html",
    log:
        "results/{study}/logs/report.log",
    wildcard_constraints:
        study=one_of(BY_NAME),
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        study=lambda w: BY_NAME[w.study].study.model_dump(
            mode="json", by_alias=True, exclude_none=True
        ),
    script:
        "../scripts/report.py"


rule paper:
    """Every figure and table of the three papers, where the study is the paper's phantom."""
    input:
        expand("results/{study}/report.html", study=list(BY_NAME)),
