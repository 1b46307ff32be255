"""The worker process: a lane for imports, a lane for computing, and the schedule."""

import gc
import threading
from functools import partial

from app.compute.repeating import Repeating
from app.compute.resources import keep_blas_serial
from app.settings import Settings
from app.worker.checkpointing import Checkpointer
from app.worker.comparing import run_comparison
from app.worker.housekeeping import sweep
from app.worker.importing import run_import
from app.worker.lane import Lane
from app.worker.schedule import Scheduler
from app.worker.training import run_training
from app.worker.tuning import run_tuning
from app.worker.workshop import Workshop

_POLL_SECONDS = 0.05
_SCHEDULE_SECONDS = 0.2
_SWEEP_SECONDS = 60


def run_worker(settings: Settings, stopping: threading.Event) -> None:
    """Work until `stopping` is set, and then hand unfinished jobs back to the queue."""
    keep_blas_serial()
    shop = Workshop(settings)
    imports = Lane(shop, {"import": run_import}, stopping)
    computing = Lane(
        shop, {"train": run_training, "compare": run_comparison, "tune": run_tuning}, stopping
    )
    checkpointer = Checkpointer(shop)

    def compute() -> bool:
        if worked := computing.run_next():
            # Collections are timed by the count of objects, and a cycle of few can hold gigabytes.
            gc.collect()
        checkpointer.renew_if_due()
        return worked

    threads = [
        Repeating(partial(sweep, shop), _SWEEP_SECONDS, stopping),
        Repeating(imports.run_next, _POLL_SECONDS, stopping),
        Repeating(compute, _POLL_SECONDS, stopping),
        Repeating(
            Scheduler(shop.database, settings.auto_train).queue_due, _SCHEDULE_SECONDS, stopping
        ),
    ]
    gc.freeze()  # so that no collection has to walk through the libraries
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    shop.database.close()
    gc.freeze()  # or the exit takes a second
