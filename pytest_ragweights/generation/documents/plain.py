"""Markdown, MDX and plain text."""

import re
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .document import (
    GAP,
    MAX_TEXT_BYTES,
    REFERENCES,
    Block,
    Content,
    UnreadableError,
    check_size,
    subscript,
    superscript,
    without_gaps,
)

# Many files have a paragraph on each line, so a line that ends a sentence ends its paragraph too.
_PARAGRAPH = re.compile(r"\S.*(?:(?<![.!?。！？])\n[^\S\n]*+\S.*)*")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w\"'-]+:).*?\n---[ \t]*\n|\+\+\+\n.*?\n\+\+\+\n", re.DOTALL)
_LINE_MARKS = re.compile(r"(?:\s|>|[-*+]\s|\d{1,9}[.)]\s)*+")
_LINK_OR_EMPHASIS = re.compile(r"\]\([^()]*+\)|\{#[\w-]++\}|[\[\]*`]")
_LINK_TARGET = re.compile(r"!?\[[^\[\]]*+\]\([^()]*+\)")
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_ATTRIBUTES = rf"""(?:\s(?:[^<>{{}}"']|"[^"]*+"|'[^']*+'|{_BRACES})*?)?"""
_IN_A_PARAGRAPH = r"(?:(?!\n\n).){1,2000}?"
# What a page does not show as it is written. Code comes first, so that nothing in it is taken for markup.
_MARKUP = (
    r"(?P<code>^[ \t>]*+(?P<fence>```++|~~~++).*?(?:^[ \t>]*+(?P=fence)|\Z)"
    rf"|\\.|(?P<ticks>`++){_IN_A_PARAGRAPH}(?P=ticks))"
    rf"|(?P<unseen><!--.*?(?:-->|\Z)|\{{/\*.*?(?:\*/\}}|\Z)|~~(?=\S)(?:(?!~~|\n\n).)++(?<=\S)~~"
    r"|<(?P<struck>del|s|strike)(?:\s[^<>]*+)?>(?:(?!</?(?P=struck)\b).)*+</(?P=struck)>"
    r"|<(?P<hidden>span|div|p)\s(?:[^<>]*?(?:display: *none|visibility: *hidden|line-through)"
    r"|(?:[^<>]*?\s)?hidden(?=[\s=>]))[^<>]*+>(?:(?!</?(?P=hidden)\b).)*+</(?P=hidden)>"
    r"|(?<=[^\n])\[\^[\w-]++\]|^[ \t]*+:::[^\n]*+)"
    r"|<sup>(?P<raised>[^\n]{1,200}?)</sup>|<sub>(?P<lowered>[^<\n]{1,20})</sub>"
    rf"|(?P<component><[A-Z][\w.]*+{_ATTRIBUTES}(?:/>|></[A-Z][\w.]*+>))"
)
_MDX_MARKUP = (
    r"|(?P<script>^(?:import|export)\s[^\n]*+(?:\n[^\n]++)*+)"
    rf"|(?P<tag></?[A-Z][\w.]*+{_ATTRIBUTES}>|</?(?:div|details|section){_ATTRIBUTES}>)"
    rf"|(?P<expression>(?!\{{#){_BRACES})"
)


def read_text(path: Path) -> Content:
    """Read plain text. It has no headings or pages, so a paragraph's location is its line."""
    text = decoded(path)
    blocks, line, counted_to = [], 1, 0
    for paragraph in _PARAGRAPH.finditer(text):
        line += text.count("\n", counted_to, paragraph.start())
        counted_to = paragraph.start()
        blocks.append(Block(*paragraph.span(), f"line {line}"))
    return Content(text, tuple(blocks))


def read_markdown(path: Path) -> Content:
    """Read Markdown. Its text is the file's own, but for the markup that changes what a sentence says."""
    text, is_mdx = decoded(path), path.suffix.lower() == ".mdx"
    skipped = front.end() if (front := _FRONT_MATTER.match(text)) else 0
    body = re.sub(_MARKUP + _MDX_MARKUP * is_mdx, _as_shown, text[skipped:], flags=re.DOTALL | re.MULTILINE)
    text = text[:skipped] + body
    starts = list(accumulate((len(line) + 1 for line in body.split("\n")), initial=skipped))
    blocks: list[Block] = []
    heading = title = table_header = ""
    for token, following in pairwise([*_parser(is_mdx).parse(body), Token("end", "", 0)]):
        if token.map is None:
            continue
        start, end = starts[token.map[0]], starts[token.map[1]] - 1
        if token.type == "heading_open":
            heading = " ".join(_LINK_OR_EMPHASIS.sub("", following.content).split())
            title = title or heading
        elif token.type == "table_open":
            table_header = ""
        elif token.type == "tr_open":
            if table_header:
                blocks.append(Block(start, end, heading, is_prose=False, table_header=table_header))
            table_header = table_header or text[start:end]
        elif token.type == "paragraph_open" and not _is_only_links(following.content):
            marks = _LINE_MARKS.match(text, start, end)
            blocks.append(Block(marks.end() if marks else start, end, heading))
        elif token.type in ("fence", "code_block", "html_block"):
            blocks.append(Block(start, end, heading, is_prose=False))
    asked = (block for block in blocks if block.location == title or not REFERENCES.fullmatch(block.location))
    read = [without_gaps(text, block) for block in asked]
    whole = tuple(block for parts, _ in read for block in parts)
    return Content(text, whole, title=title, is_markdown=True, left_out=sum(lost for _, lost in read))


def _as_shown(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "code":
            return found[0]
        case "raised":
            mark = "" if re.search(r"\]\(#|href=", found["raised"]) else found["raised"]
            return superscript(mark, found.string[max(0, found.start() - 1) : found.start()])
        case "lowered":
            return subscript(found["lowered"])
        case "component" | "expression":  # only the site's own code knows what it shows
            return GAP
    return ""


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    unused = ["inline", "text_join", *["code"] * is_mdx]  # in MDX, an indent makes no code
    return MarkdownIt("commonmark").enable("table").disable(unused)


def _is_only_links(paragraph: str) -> bool:
    """Whether a block is only a picture, a badge or a line of a table of contents, and so states no fact."""
    return "](" in paragraph and not re.search(r"\w", _LINK_TARGET.sub("", _LINK_TARGET.sub("", paragraph)))


def decoded(path: Path) -> str:
    check_size(path.stat().st_size, MAX_TEXT_BYTES, "of text")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise UnreadableError("it is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise UnreadableError("it has NUL characters, so it is not UTF-8 text. Save it as UTF-8.")
    return text
