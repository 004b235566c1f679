def gpu_request(study, model=None):
    model = model or study.gpu_model
    return {"gpu": 1, **({"gpu_model": model} if model else {})}


def worker_gpu():
    if not (study.gpu_model or any(worker.gpu_model for worker in study.workers)):
        return {"gpu": 1}
    return {"gpu": 1, "gpu_model": lambda w: worker_of(w).gpu_model or study.gpu_model}
