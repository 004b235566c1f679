from mcfmt.jobs.running import run_script

run_script(snakemake)
