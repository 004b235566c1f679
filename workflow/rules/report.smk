rule html_report:
    input:
        RUN.report_inputs,
    output:
        "results/{study}/report.html",
    log:
        "results/{study}/logs/report.log",
    wildcard_constraints:
        study=one_of(RUN.by_name),
    localrule: True
    conda:
        "../envs/mcfmt.yaml"
    params:
        job=RUN.report_job,
    script:
        "../scripts/job.py"


rule paper:
    """Every figure and table of the three papers, where the study is the paper's phantom."""
    input:
        expand("results/{study}/report.html", study=list(RUN.by_name)),
