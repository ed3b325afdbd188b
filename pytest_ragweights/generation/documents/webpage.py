"""HTML pages, as a browser parses them. DOCX and reStructuredText are converted to HTML and read here."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile, zip_longest
from pathlib import Path

from turbohtml import Document, Element, Node, SelectorSyntaxError, Text, parse

from ...metrics.language.sentences import HAN
from .document import (
    GAP,
    MAX_TEXT_BYTES,
    Content,
    ContentBuilder,
    UnreadableError,
    check_size,
    could_be_header,
    subscript,
    superscript,
)

PICTURE = "\ufff9"  # harmless between sentences, and a gap inside one

_HEADINGS = "h1,h2,h3,h4,h5,h6"
_BLOCK_NAMES = """address article aside blockquote body caption center dd details dialog div dl dt fieldset
    figcaption figure footer form header hr legend li main nav ol p section summary table td th tr ul"""
_BLOCKS = {*_BLOCK_NAMES.split(), *_HEADINGS.split(","), "pre", "html"}
# What an element is to a reader, by selector and by style.
_ROLES = {
    "raised": ("sup", r"vertical-align:super"),
    "lowered": ("sub", r"vertical-align:sub"),
    "picture": ("img,svg,canvas,object,embed,select,input:not([type=hidden],[type=checkbox])", ""),
    "formula": ("math,mjx-container,script[type^='math/']", ""),
    "struck": ("del,s,strike,.line-through", r"line-through"),
    "unseen": (
        "head,script:not([type^='math/']),style,noscript,template,iframe,rt,rp,[hidden],"
        "dialog:not([open]),.katex-html,.sr-only,.visually-hidden,.headerlink,"
        ":is(.hidden,.d-none):not([class*=':'],[class*='-block'],[class*='-flex']),[role=doc-noteref],"
        "sup:has(a[href*='#']),a[href*='#']:has(>sup:only-child):is([href*=note],[href*=fn],[href*=ref])",
        r"display:none|visibility:hidden",
    ),
}
_STAND_INS = {"unseen": "", "struck": "", "formula": GAP, "picture": PICTURE, "br": "\n"}
_AT_RULE = re.compile(r"/\*.*?\*/|@[^{};]*+(?:;|\{(?:[^{}]|\{[^{}]*+\})*+\})", re.DOTALL)
_TINY = r"font-size:(?:0(?:\.0+)?(?:[a-z%]+)?|1p[xt])(?![.\w])"
_WHITE = r"(?<![\w-])color:(?:white|transparent|#fff(?:fff)?|rgb\(255,255,255\))(?!\w)"
_TELLING_STYLE = f"display:none|visibility|line-through|vertical-align:su|{_TINY}|{_WHITE}"
_MAY_HAVE_BACKDROP = "link[rel~=stylesheet],[bgcolor],[background],[style*=background],[style*=position]"
_MAIN = "main,[role=main]"
_FURNITURE = (
    "nav,button,[role=navigation],[role=banner],[role=contentinfo],[role=search],[role=dialog],"
    "[role=alertdialog],[role=doc-bibliography],[role=doc-endnotes],[role=doc-footnote],footer,"
    ":is(header,aside):not(main *,article *,[role=main] *)"
)
_FURNITURE_NAME = re.compile(
    r"(?:cookies?|consent|gdpr|privacy)[-_ ]*(?:banner|bar|notice|consent|popup|dialog|modal|law|box)"
    r"|onetrust|cookiebot|(?:^| )(?:(?:site|page|main)[-_])?(?:footer|sidebar|nav|navbar|breadcrumbs?|toc"
    r"|skip[-_]\S+|references|reflist|footnotes|bibliography|newsletter|advert\w*|navbox)(?= |$)",
    re.IGNORECASE,
)
_CONSENT = re.compile(r"\W*(?:i )?(?:accept|agree|allow|got it|ok|我?同意|全?部?接受|我?知道了).{0,15}", re.I)
_LONGEST_BANNER = 800
_WRAPPED_CHINESE = re.compile(
    rf"(?<=[{HAN}\u3000-\u303f\uff00-\uffef])[ \t\r]*+\n\s*+(?=[{HAN}\u3000-\u303f])"
)
_PICTURE_BETWEEN_SENTENCES = re.compile(rf"(?:^|(?<=[.!?:。！？：]))(?:\s*+{PICTURE})++(?!\s*[a-z])")
_WIDEST_TABLE = 200

_Grid = list[list[Element | None]]


def read_html(path: Path) -> Content:
    check_size(path.stat().st_size, 2 * MAX_TEXT_BYTES, "of HTML")
    page = parse(path.read_bytes(), detect_encoding=True, positions=False)
    builder = ContentBuilder()
    if title := page.select_one("head > title"):
        builder.add_heading(title.text)
    return _Reader(page, builder, set(_furniture(page))).content()


def read_converted(html: str, builder: ContentBuilder) -> Content:
    page = parse(html, positions=False)
    return _Reader(page, builder, set(page.select(_FURNITURE))).content()


def _roles(page: Document) -> dict[Node, str]:
    """The role of each element that has one. The page's own styles count, and linked ones are not fetched."""
    sheets = " ".join(style.text for style in page.select("style:not([media=print],noscript *)"))
    styled = [(node, node.attr("style") or "") for node in page.select("[style]")]
    for rule in _AT_RULE.sub("", sheets).split("}"):
        selector, _, style = rule.rpartition("{")
        if re.search(_TELLING_STYLE, "".join(style.lower().split())):
            with suppress(SelectorSyntaxError):
                styled += [(node, style) for node in page.select(selector.strip())]
    styled = [(node, "".join(style.lower().split())) for node, style in styled]
    is_on_white = not re.search("background|@import", sheets) and not page.select_one(_MAY_HAVE_BACKDROP)
    faint = f"{_TINY}|{_WHITE}" if is_on_white else _TINY
    # An element with others inside may only set what they then override.
    roles: dict[Node, str] = {
        node: "unseen"
        for node, found in styled
        if re.search(faint, found) and not node.select_one(":scope *")
    }
    for role, (selector, style) in _ROLES.items():
        roles |= {node: role for node, found in styled if style and re.search(style, found)}
        roles |= dict.fromkeys(page.select(selector), role)
    for node in page.select("html,body"):  # a page that hides itself until its script has run
        roles.pop(node, None)
    return roles


def _furniture(page: Document) -> Iterator[Node]:
    """The elements around the article: menus, banners, footers and lists of references."""
    yield from page.select(_FURNITURE)
    if len(mains := page.select(_MAIN)) == 1 and mains[0].text.strip():
        for inner in (mains[0], *mains[0].ancestors):
            yield from (*inner.previous_siblings, *inner.next_siblings)
    longest = max(len(page.text) / 2, 2000)
    for node in page.select(":is(div,section,aside,p,ul,ol,a,table):is([class],[id])"):
        is_named = _FURNITURE_NAME.search(f"{node.attr('class')} {node.attr('id')}")
        if is_named and len(node.text) < longest and not node.select_one(f"h1,article,{_MAIN}"):
            yield node
    for button in page.select("button,a"):
        for box in button.ancestors if _CONSENT.fullmatch(button.text.strip()) else ():
            if (
                not isinstance(box, Element)
                or box.matches("body,main,article")
                or len(box.text) > _LONGEST_BANNER
            ):
                break
            if "cookie" in box.text.replace(button.text, "").lower():
                yield box
                break


class _Reader:
    def __init__(self, page: Document, builder: ContentBuilder, furniture: set[Node]) -> None:
        self._page, self._builder, self._furniture = page, builder, furniture
        self._roles = _roles(page)
        self._pieces: list[str] = []
        self._linked = 0  # the characters of the pieces that are in links

    def content(self) -> Content:
        try:
            self._read(self._page)
        except RecursionError:
            raise UnreadableError("it is broken: its tags are nested too deeply.") from None
        return self._builder.content()

    def _read(self, parent: Node) -> None:
        for node in parent.children:
            if self._roles.get(node) in ("unseen", "struck"):
                continue
            is_block = isinstance(node, Element) and (
                node.tag in _BLOCKS or node.select_one("p,div,table,li")
            )
            if node in self._furniture and (is_block or not any(map(str.strip, self._pieces))):
                self._end_block()
                self._builder.aside.append(self._line(node))
            elif isinstance(node, Element) and is_block and node not in self._roles:
                self._end_block()
                if node.matches(_HEADINGS):
                    self._builder.add_heading(self._line(node).rstrip("¶#"))  # a link to the heading
                elif node.tag == "pre":
                    self._builder.add(self._text(node).replace(PICTURE, ""), is_prose=False)
                elif not (node.tag == "table" and self._read_table(node)):
                    self._read(node)
            elif text := self._text(node, self._pieces[-1] if self._pieces else ""):
                self._pieces.append(text)
                if isinstance(node, Element) and node.matches("a[href]"):
                    self._linked += len(text.strip())
        self._end_block()

    def _text(self, node: Node, before: str = "") -> str:
        if not isinstance(node, Element):
            return node.text if isinstance(node, Text) else ""
        role = self._roles.get(node, node.tag)
        if role == "picture" and 0 < len(emoji := node.attr("alt") or "") <= 2:
            return emoji
        if role in _STAND_INS:
            return _STAND_INS[role]
        pieces = [before]
        for child in node.children:
            if text := self._text(child, pieces[-1]):
                pieces.append(text)
        text = "".join(pieces[1:])
        if role in _BLOCKS:
            return f" {text} "
        if role in ("raised", "lowered") and text.strip():
            return superscript(text, before) if role == "raised" else subscript(text)
        return text

    def _line(self, node: Node) -> str:
        return _one_line(self._text(node))

    def _end_block(self) -> None:
        text = _one_line("".join(self._pieces))
        if self._linked > 0.8 * len(text):  # an item of a menu
            self._builder.aside.append(text)
        else:
            self._builder.add(text)
        self._pieces, self._linked = [], 0

    def _read_table(self, table: Element) -> bool:
        """Add a table with each value in its own column, or say that it only lays out the page."""
        if table.select_one(f":scope table,td :is({_HEADINGS})"):
            return False
        grid = self._grid(table.select("tr"))
        if len(grid) < 2 or max(map(len, grid)) < 2:
            return False
        for caption in table.select("caption"):
            self._builder.add(self._line(caption))
        shown = {cell: self._text(cell) for row in grid for cell in row if cell}
        # A cell may be only a picture, such as a tick.
        texts = {cell: _one_line(text) or GAP * (PICTURE in text) for cell, text in shown.items()}
        # A cell across the whole table is a title, and is said once.
        grid = [row[:1] if len(set(row)) == 1 else row for row in grid]
        lines = [[texts[cell] if cell else "" for cell in row] for row in grid]
        start = len(list(takewhile(lambda line: len(line) == 1, lines[:-1])))
        end = start + _header_depth(grid[start:], lines[start:])
        self._builder.add_table([], lines[:start])
        columns = zip_longest(*lines[start:end], fillvalue="")
        self._builder.add_table(
            [" ".join(filter(None, dict.fromkeys(names))) for names in columns], lines[end:]
        )
        return True

    def _grid(self, rows: list[Element]) -> _Grid:
        """The cell that covers each place. A merged cell stands in every place that it covers."""
        places: list[dict[int, Element]] = [{} for _ in rows]
        for number, row in enumerate(rows):
            column = 0
            for cell in row.select("td,th"):
                if self._roles.get(cell) == "unseen":
                    continue
                while column in places[number]:
                    column += 1
                end = min(column + (_span(cell, "colspan") or 1), _WIDEST_TABLE)
                for covered in places[number : number + (_span(cell, "rowspan") or len(rows))]:
                    covered |= dict.fromkeys(range(column, end), cell)
                column = end
        return [
            [cells.get(column) for column in range(max(cells) + 1)]
            for row, cells in zip(rows, places, strict=True)
            if cells and row not in self._roles and row.parent not in self._roles
        ]


def _header_depth(grid: _Grid, lines: list[list[str]]) -> int:
    """How many of a table's first rows are its header."""

    def is_marked(number: int) -> bool:
        named = (cell for cell, text in zip(grid[number], lines[number], strict=True) if cell and text)
        return len(grid[number]) > 1 and all(cell.matches("th,thead *") for cell in named)

    if 0 < (marked := len(list(takewhile(is_marked, range(len(grid)))))) < len(grid):
        return marked
    first = [cell for cell in grid[0] if cell]
    if len(grid) < 2 or (len(first) == 2 and first[0].tag == "th") or not could_be_header(lines[0]):
        return 0
    has_groups = len(set(first)) < len(first)
    return 2 if has_groups and len(grid) > 2 and could_be_header(lines[1]) else 1


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*(\d{1,5})", cell.attr(name) or "")
    return int(digits[1]) if digits else 1


def _one_line(text: str) -> str:
    text = _PICTURE_BETWEEN_SENTENCES.sub(" ", _WRAPPED_CHINESE.sub("", text)).replace(PICTURE, GAP)
    return " ".join(text.split())
