import os
import sys

# Snakemake has imported every executor that is installed.
if workflow.is_main_process and "snakemake_executor_plugin_slurm" in sys.modules:
    from mcfmt.study.slurm import mend_executor

    mend_executor()

# Within a Slurm job, srun must not ask for a GPU that sbatch did not.
GPUS = int("SLURM_GPUS" in os.environ or not workflow.remote_exec)


def gpu_request(study, model=None):
    model = model or study.gpu_model
    return {"gpu": GPUS, **({"gpu_model": model} if model else {})}


def worker_gpu():
    def count(wildcards):
        worker = worker_of(wildcards)
        return GPUS if worker.gpu_model or worker.device not in ("cpu", "scalar") else 0

    return {"gpu": count, "gpu_model": lambda w: worker_of(w).gpu_model or study.gpu_model}
