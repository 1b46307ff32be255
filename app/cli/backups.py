"""`penchant backup` and `penchant restore`"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.output import print_json, print_table
from app.cli.remote import AsJson, connect
from app.cli.transfers import save, uploading
from app.limits import WAIT_SECONDS


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip to write.")],
    as_json: AsJson = False,
) -> None:
    """Save a running service's data, models, versions and keys."""
    with connect() as client:
        save(client.backup(wait=WAIT_SECONDS), file, as_json)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], as_json: AsJson = False
) -> None:
    """Load a backup into a running service that has never held any data."""
    with connect() as client, uploading(file) as upload:
        restored = client.restore(upload)
    if as_json:
        print_json(restored)
    else:
        print_table([restored])
