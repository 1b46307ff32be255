"""`penchant key`"""

from typing import Annotated
from urllib.parse import quote

import typer

from app.cli.output import print_json, print_lines, print_table
from app.cli.remote import AsJson, connect

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="What the key is for.")] = "unnamed",
    scope: Annotated[str, typer.Option(help="read, write or admin.")] = "read",
    as_json: AsJson = False,
) -> None:
    """Make a key and print it. It is shown only this once."""
    with connect() as client:
        created = client.call("POST", "/keys", {"name": name, "scope": scope})
    if as_json:
        print_json(created)
    else:
        print_lines([created["key"]])


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    with connect() as client:
        (print_json if as_json else print_table)(client.call("GET", "/keys"))


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="From `penchant key list`.")],
    as_json: AsJson = False,
) -> None:
    """Revoke a key."""
    with connect() as client:
        revoked = client.call("DELETE", f"/keys/{quote(key_id, safe='')}")
    if as_json:
        print_json(revoked)
    else:
        print_lines([f"Revoked {revoked['name']}."])
