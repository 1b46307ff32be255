"""What may go wrong with one of many fits without stopping the others."""

from app.errors import PenchantError, TrainingError

# ValueError covers numpy's LinAlgError and a parameter that is refused. A cancellation, which
# comes through the progress callback, is none of these and so ends the whole job.
FIT_FAILURES = (TrainingError, ValueError, ArithmeticError, MemoryError)


def describe_failure(failure: Exception) -> str:
    if isinstance(failure, PenchantError):
        return str(failure)
    return f"{type(failure).__name__}: {failure}"
