import sys
from functools import partial

from mcfmt.study import resources as requests

# Snakemake has imported every executor that is installed.
if workflow.is_main_process and "snakemake_executor_plugin_slurm" in sys.modules:
    from mcfmt.study.slurm import mend_executor

    mend_executor()

gpu_request = partial(requests.gpu_request, within_job=workflow.remote_exec)
worker_gpu = partial(requests.worker_gpu, main.study, within_job=workflow.remote_exec)
