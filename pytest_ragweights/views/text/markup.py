"""Tables and escaping, for the terminal and for Markdown."""

import re
from collections.abc import Collection, Iterable, Sequence

from ..words import Line

# An underscore inside a word is not emphasis. `://`, `www.` and `@` would become links and mentions.
_MARKDOWN_SIGN = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4f}"


def escape(text: object) -> str:
    """Users' text as one line of Markdown that shows as typed, in a table cell too."""
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", " ".join(str(text).split())).translate(_ENTITIES)


def code(text: str) -> str:
    """A Markdown code span, for use outside tables."""
    line = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    """Each block's lines, with an empty line between the blocks that have any."""
    return "\n\n".join("\n".join(block) for block in blocks if block)


def text_lines(lines: Iterable[Line]) -> list[str]:
    return [text for line in lines for text in (str(line.text), *(f"  {each}" for each in line.details))]


def markdown_lines(lines: Iterable[Line]) -> list[str]:
    return [
        text
        for line in lines
        for text in (f"- **{escape(line.text)}**", *(f"  - {escape(each)}" for each in line.details))
    ]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A Markdown table. The cells are Markdown already, so pass users' text through `escape`."""
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]


def text_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()
) -> list[str]:
    """Columns aligned by their width on screen. `right` holds the indexes of right-aligned ones."""
    table = [header, *rows]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - _width(cell))
        return gap + cell if index in right else cell + gap

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in table]


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from wcwidth import wcswidth  # its tables are slow to load

    return int(wcswidth(cell))
