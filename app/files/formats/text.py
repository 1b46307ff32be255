"""Turns a text file into UTF-8 with one kind of line end."""

from dataclasses import dataclass
from pathlib import Path

import chardet

from app.errors import InvalidInputError
from app.files.workspace import Workspace

PADDING = " \t\u00a0"

_CHUNK = 2**22
_SAMPLE_BYTES = 2**25
# A few bytes cannot tell one legacy code page from another, so the others must be asked for.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@dataclass(frozen=True)
class Text:
    path: Path
    lines: int  # up to the last one that is not empty
    head: str
    padding: set[str]  # the characters of PADDING that occur anywhere
    notes: list[str]


def decode(workspace: Workspace, path: Path, stated: str | None) -> Text:
    encoding = stated or _detect(path)
    target = workspace.new_file()
    head, line_ends, lines = "", 0, 0
    padding: set[str] = set()
    try:
        with path.open(encoding=encoding) as source, target.open("wb") as output:
            while chunk := source.read(_CHUNK):
                if not head:
                    head = chunk = chunk.removeprefix("\ufeff")
                output.write(chunk.encode())
                padding.update(blank for blank in PADDING if blank in chunk)
                line_ends += chunk.count("\n")
                if filled := len(chunk.rstrip("\n")):
                    lines = line_ends - (len(chunk) - filled) + 1
                workspace.advance()
    except LookupError as error:
        raise InvalidInputError(f'encoding: "{encoding}" is not a known encoding.') from error
    except UnicodeError as error:
        raise InvalidInputError(
            f"The file is not {encoding} text. Send CSV, JSON, Parquet or xlsx, or name the "
            "text's encoding with encoding=, such as cp1252."
        ) from error
    guessed = not stated and not encoding.lower().startswith("utf")
    note = f"The text is not UTF-8, and was read as {encoding}. If that is wrong, set encoding=."
    return Text(target, lines, head, padding, [note] if guessed else [])


def _detect(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)[
        "encoding"
    ]
    # ASCII so far says nothing about the rest of the file.
    return found if found and found != "ascii" else "utf-8"
