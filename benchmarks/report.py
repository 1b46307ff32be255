"""The table and the chart of the contests, as the docs show them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Row = Mapping[str, Any]

_TABLE = re.compile(r"(?<=<!-- contests -->\n).*?(?=\n<!-- end -->)", re.DOTALL)
_LINE, _LEFT, _PER_DOUBLING = 22, 470, 42


def as_markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))

    def line(cells: Iterable[object]) -> str:
        texts = (str(round(cell, 4) if isinstance(cell, float) else cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    body = (line(row.get(name, "") for name in columns) for row in rows)
    return "\n".join([line(columns), "|---" * len(columns) + "|", *body])


def standing(contest: Row) -> Row:
    return {
        "Work": contest["work"],
        "Data": contest["data"],
        "Peer": contest["peer"],
        "Ours": _duration(contest["ours"]),
        "Theirs": _duration(contest["theirs"]),
        "Ratio": round(contest["theirs"] / contest["ours"], 2),
        "Goal": contest["goal"],
        "Accuracy, ours / theirs": contest.get("accuracy", ""),
    }


def _duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def record(docs: Path, row: Row) -> Row:
    """Put a standing into the docs' table and chart, in place of the same contest's last one."""
    page = docs / "speed.md"
    text = page.read_text()
    [table] = _TABLE.findall(text)
    header, _, *lines = (line[2:-2].split(" | ") for line in table.splitlines())
    rows = [*(dict(zip(header, cells, strict=True)) for cells in lines), row]
    standings = list({(one["Work"], one["Data"]): one for one in rows}.values())
    page.write_text(_TABLE.sub(lambda _: as_markdown(standings), text))
    (docs / "images" / "speed.svg").write_text(_chart(standings))
    return row


def _chart(standings: Sequence[Row]) -> str:
    """Bars from a ratio of 1 on a log scale, green where they reach the goal."""
    height = _LINE * (len(standings) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for number, row in enumerate(standings, 1):
        ratio = float(row["Ratio"])
        y, length = _LINE * number, round(_PER_DOUBLING * math.log2(ratio))
        colour = "#2a7d4f" if ratio >= float(row["Goal"]) else "#c77700"
        parts += [
            f'<text x="8" y="{y}">{row["Work"]}, {row["Data"]}, against {row["Peer"]}</text>',
            f'<rect x="{_LEFT + min(length, 0)}" y="{y - 12}" width="{abs(length)}" height="15" '
            f'fill="{colour}"/>',
            f'<text x="{_LEFT + max(length, 0) + 6}" y="{y}">{ratio:.3g}×</text>',
        ]
    return "\n".join([*parts, f'<path d="M{_LEFT} 0v{height}" stroke="#555"/>', "</svg>\n"])
