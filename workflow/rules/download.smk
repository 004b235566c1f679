from mcfmt.formats.download import download

# Only missing files get a rule: Snakemake may delete a rule's outputs, and must not touch a user's.
if MISSING:

    rule download:
        output:
            f"{DATA_DIR}/{{file}}",
        log:
            f"{main.results}/logs/download/{{file}}.log",
        wildcard_constraints:
            file=one_of(MISSING),
        localrule: True
        params:
            url=lambda wildcards: MISSING[wildcards.file].url,
            sha256=lambda wildcards: MISSING[wildcards.file].sha256,
        run:
            with job_log(log[0]):
                download(params.url, params.sha256, output[0])
