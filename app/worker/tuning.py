"""The job that searches for a model's best parameters."""

from app.db import jobs, models
from app.evaluation.tuning import tune
from app.models.registry import Spec
from app.worker.running import RunningJob
from app.worker.workshop import Workshop


def run_tuning(shop: Workshop, running: RunningJob) -> None:
    payload = running.job.payload
    with shop.settled(running) as reader:
        model = models.get(reader, str(running.job.model))
    tuning = tune(model.spec, *shop.data(), shop.context(running), trials=payload["trials"])
    with running.write() as writer:
        now = models.find(writer, model.name)
        # What someone registered during the search is theirs to keep.
        applied = payload["apply"] and now is not None and now.revision == model.revision
        result = tuning.model_dump(mode="json") | {"applied": applied}
        if applied:
            best = Spec(algorithm=model.algorithm, params=tuning.params)
            models.register(writer, model.name, best)
            training = jobs.enqueue_training(writer, model.name, jobs.Priority.REQUESTED)
            result["training_job"] = training.id
        jobs.succeed(writer, running.job, result)
