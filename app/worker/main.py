"""The worker process: a lane for imports, a lane for computing, and the schedule."""

import threading

from app.compute.resources import keep_blas_serial
from app.serving.repeating import Repeating
from app.settings import Settings
from app.worker.comparing import run_comparison
from app.worker.housekeeping import Housekeeper
from app.worker.importing import run_import
from app.worker.lane import Lane
from app.worker.schedule import Scheduler
from app.worker.training import run_training
from app.worker.tuning import run_tuning
from app.worker.workshop import Workshop

_POLL_SECONDS = 0.05
_SCHEDULE_SECONDS = 0.2


def run_worker(settings: Settings, stopping: threading.Event) -> None:
    """Work until `stopping` is set, and then hand unfinished jobs back to the queue."""
    keep_blas_serial()
    shop = Workshop(settings)
    imports = Lane(shop, {"import": run_import}, stopping)
    computing = Lane(
        shop, {"train": run_training, "compare": run_comparison, "tune": run_tuning}, stopping
    )
    housekeeper = Housekeeper(shop)

    def compute() -> bool:
        worked = computing.run_next()
        housekeeper.tidy()
        return worked

    threads = [
        Repeating(imports.run_next, _POLL_SECONDS, stopping),
        Repeating(compute, _POLL_SECONDS, stopping),
        Repeating(
            Scheduler(shop.database, settings.auto_train).queue_due, _SCHEDULE_SECONDS, stopping
        ),
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    shop.database.close()
