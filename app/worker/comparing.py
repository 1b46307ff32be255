"""The job that trains copies of several models on one split and ranks them."""

from app.data.splits import Split
from app.db import jobs
from app.evaluation.comparison import compare
from app.models.registry import Spec
from app.worker.running import RunningJob
from app.worker.workshop import Workshop


def run_comparison(shop: Workshop, running: RunningJob) -> None:
    payload = running.job.payload
    entries = {name: Spec.model_validate(spec) for name, spec in payload["entries"].items()}
    with shop.settled(running):
        split = Split.model_validate(payload["split"])
    leaderboard = compare(entries, *shop.data(), split, payload["n"], shop.context(running))
    with running.write() as writer:
        jobs.succeed(writer, running.job, leaderboard.model_dump(mode="json"))
