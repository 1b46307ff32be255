"""The `penchant` command. Each subcommand imports what it needs, so that the others start fast."""

import gc
import sys

import typer

from app.cli import backups, files, keys, models, processes

app = typer.Typer(
    help="A self-hosted recommendation service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(processes.serve)
app.command()(processes.worker)
app.command()(processes.migrate)
app.command("compile")(processes.compile_kernels)
app.command("import")(files.import_file)
app.command()(files.export)
app.command()(models.train)
app.command()(models.evaluate)
app.command()(backups.backup)
app.command()(backups.restore)
app.add_typer(keys.app, name="key")


def main() -> None:
    from app.errors import PenchantError

    # Importing makes many objects that all live on; collecting among them is wasted time.
    gc.set_threshold(50_000)
    try:
        app()
    except (PenchantError, OSError) as error:
        sys.exit(f"Error: {error}")
