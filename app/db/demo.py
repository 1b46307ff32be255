"""Loading the demo data."""

from app.data.demo import demo_batches
from app.db.transaction import Writer
from app.db.writing import store
from app.errors import ConflictError


def load_demo(writer: Writer, scale: tuple[float, float] | None) -> None:
    if writer.state.last_user or writer.state.last_item:
        raise ConflictError("The demo loads only into a service that has never held any data")
    for batch in demo_batches(*scale or (1, 5)):
        store(writer, batch)
    writer.set_state(imported=writer.revision)
