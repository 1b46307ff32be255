"""Tasks on a Dask cluster. Only this package's modules import Dask, which is optional."""

from app.compute.crew import ClusterError, Crew


def crew_at(scheduler: str | None) -> Crew:
    """The workers of the scheduler at this address, or without one, this machine."""
    if scheduler is None:
        return Crew()
    try:
        from app.compute.cluster.dispatch import DaskCrew
    except ModuleNotFoundError as error:
        raise ClusterError(
            f"PENCHANT_DASK_SCHEDULER is set, but {error.name} is not installed. "
            "Install Penchant with its extra, as in pip install '.[cluster]'"
        ) from error
    return DaskCrew(scheduler)
