"""Sentences and the script of a text, in English and Chinese."""

import re
import string
from collections.abc import Iterator

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_HAN_RUN = re.compile(f"[{HAN}][{HAN}]*+")
_OTHER_WORD = re.compile(rf"[^\W\d_{HAN}]+")
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else ord(" ") for byte in range(256))
_KANA = re.compile("[\u3041-\u30fa]")

_FENCE = re.compile(r"(?:`{3,}+|~{3,}+)[\w+-]*")
_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(
    r"(?:> ?|[-*+] (?:\[[ xX]\] )?|[•·●▪◦①-⑳] ?|\d{1,2}[.)] |\d{1,2}[、）] ?(?!\d)"
    rf"|\d{{1,2}}[.．](?=[{HAN}*])|[(（](?:\d{{1,2}}|[一二三四五六七八九十])[)）] ?"
    r"|[一二三四五六七八九十]{1,3}、|[a-z][.)] )++"
)
_NUMBERED = re.compile(r"\d[.、)）]")
_ITEM_NUMBER = re.compile(r"(?:^|(?<=[：。；！？])|(?<=[:.;!?：。；] ))[(（]?(\d{1,2})[.、)）](?![\d.]|$)")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^() ]*+\)")
_CITATION = re.compile(
    r" ?(?:\[(?:\^|ID: ?|doc ?|source:? ?|citation: ?)?\d{1,2}(?: ?[,，–-] ?\d{1,2})*+\^?\]"
    r"|【\d{1,2}(?:(?::\d++)?†[^【】]*+)?】|##\d{1,2}\$\$)",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(r"\*{2,}|`+|(?<![\w*])\*(?=\w)|(?<=[^\s*])\*(?![\w*])")
_END = re.compile(r"""[。！？｡.!?](?:(?<=[.!?])[.!?]*+[”’"')\]）]*+|[。！？!?]*+[”’」』）)"]*+)""")
_WORD_CHARACTERS = string.ascii_letters + string.digits + ".°"
_NEVER_LAST = re.compile(r"mrs?|ms|dr|prof|st|mt|rev|gen|vs?|cf|e\.g|i\.e|approx|incl|excl|dept")
_BEFORE_NUMBER = re.compile(
    r"nos?|figs?|eq|sec|ch|vol|pp?|art|ca?|ext|tel|max|min|ver|jan|feb|mar|apr|ju[nl]|aug|sept?|oct|nov|dec"
)
_INITIALS = re.compile(r"[A-Z]|(?:[A-Za-z]{1,2}\.)+[A-Za-z]|Inc|Ltd|Co|Corp|Jr|Sr")
_OPENER = re.compile(
    r"(?:The|This|That|These|Those|There|Then|They|It|Its|He|She|We|You|An?|In|If|Do|But|However|After|For) "
)
_INTERJECTION = re.compile(
    r"(?:yes|no|sure|certainly|of course|ok|okay|是的?|不是|对|好的|(?:当然|不)?可以|不能|不行|当然)[.!。！]",
    re.IGNORECASE,
)

COURTESY = re.compile(
    r"(?:(?:i )?hope (?:this|that) helps|(?:please )?let me know if (?:you (?:have|need)|there is"
    r"|i can) [a-z ]{1,50}|is there (?:anything|something) else[a-z ]{0,40}|thanks?(?: you)? for "
    r"(?:asking|your question)|(?:great|good) question|hello|hi|[您你]好|(?:感谢|谢谢)[您你]的(?:提问|理解)"
    r"|希望(?:这|以上|这些)?(?:信息|回答|内容)?能?(?:对[您你]有所?帮助|帮到[您你]))[.!?。！]*",
    re.IGNORECASE,
)
_CONTRACTIONS = {
    "’": "'",
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "i'm": "i am",
    "i'd": "i would",
    "i'll": "i will",
    "there's": "there is",
    "that's": "that is",
}


def split_sentences(text: str) -> list[str]:
    """The text's sentences, without Markdown, bullets and citation marks.

    What cannot stand alone (a heading, a lead-in, a bare "Yes.") joins the sentence after it, and a
    courtesy such as "Hope this helps!" is left out unless there is nothing else.
    """
    pieces = [piece for block in _blocks(text) for piece in _split_block(block)]
    pieces = [piece for piece in pieces if any(map(str.isalnum, piece))]
    sentences: list[str] = []
    waiting: list[str] = []
    for piece in [piece for piece in pieces if not COURTESY.fullmatch(piece)] or pieces:
        waiting.append(piece)
        if not piece.endswith((":", "：")) and not _INTERJECTION.fullmatch(piece):
            sentences.append(_joined(waiting))
            waiting = []
    return [*sentences, _joined(waiting)] if waiting else sentences


def without_contractions(text: str) -> str:
    """Lower-case text with "can't" as "can not", and so on."""
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    return text


def plain_line(line: str) -> str:
    """A line without its bullet or heading mark, emphasis, link addresses and numbered citation marks."""
    line = " ".join(line.split())
    marker = _HEADING.match(line) or _BULLET.match(line)
    return _plain(line[marker.end() :] if marker else line)


def sentence_spans(paragraph: str) -> Iterator[tuple[int, int]]:
    """Where each sentence of one paragraph starts and ends, for quoting it exactly as it is written."""
    line, end = paragraph.replace("\n", " ").rstrip(), 0
    for sentence in filter(None, _split_block(line)):
        start = line.index(sentence, end)
        end = start + len(sentence)
        yield start, end


def is_mostly_chinese(text: str) -> bool:
    """Whether Chinese characters outnumber the words of other scripts. Japanese is not Chinese."""
    characters = len("".join(han_runs(text)))
    return (
        characters > 0 and characters > len(other_words(text)) and characters > 4 * len(_KANA.findall(text))
    )


def han_runs(text: str) -> list[str]:
    """Each run of Chinese characters."""
    return [] if text.isascii() else _HAN_RUN.findall(text)


def other_words(text: str) -> list[str]:
    """Each run of letters that are not Chinese. A pattern takes six times as long over ASCII."""
    pieces = text.encode(errors="replace").translate(_ONLY_LETTERS).decode().split()
    if text.isascii():
        return pieces
    return [
        word for piece in pieces for word in ((piece,) if piece.isascii() else _OTHER_WORD.findall(piece))
    ]


def _blocks(text: str) -> Iterator[str]:
    """Each paragraph, list item, heading or table row as one line of plain text."""
    lines: list[str] = []
    for line in (item for raw in text.splitlines() for item in _items(" ".join(raw.split()))):
        marker = _HEADING.match(line) or _BULLET.match(line)
        body = _plain(line[marker.end() :] if marker else line)
        if line.startswith("|"):
            body = ", ".join(filter(None, map(str.strip, body.split("|"))))
        elif _HEADING.match(line):
            body = _BULLET.sub("", body, count=1) if _BULLET.match(body) else body
            body = body.rstrip(":：") + ("：" if is_mostly_chinese(body) else ":")
        elif _FENCE.fullmatch(line):
            body = ""
        is_wrapped = line[:1].islower() and not marker
        if lines and not is_wrapped:
            yield _joined(lines)
            lines = []
        if body:
            lines.append(body)
    if lines:
        yield _joined(lines)


def _items(line: str) -> list[str]:
    """A list on one line, "Steps: 1. Open it. 2. Close it.", as a line for each item."""
    marks = list(_ITEM_NUMBER.finditer(line)) if _NUMBERED.search(line) else []
    if len(marks) < 2 or any(int(mark[1]) != number for number, mark in enumerate(marks, 1)):
        return [line]
    lead_in, *items = map(str.strip, _ITEM_NUMBER.split(line)[::2])
    return [lead_in, *(f"- {item}" for item in items)]


def _plain(line: str) -> str:
    if "[" in line or "【" in line or "##" in line:
        line = _LINK.sub(r"\1", _CITATION.sub("", line))
    return (_EMPHASIS.sub("", line) if "*" in line or "`" in line else line).strip()


def _joined(pieces: list[str]) -> str:
    return "".join(piece if piece[-1] in "：。！" else piece + " " for piece in pieces).rstrip()


def _split_block(block: str) -> Iterator[str]:
    start = 0
    for mark in _END.finditer(block):
        if _ends_sentence(block[max(start, mark.start() - 12) : mark.start()], mark[0], block, mark.end()):
            yield block[start : mark.end()].strip()
            start = mark.end()
    yield block[start:].strip()


def _ends_sentence(before: str, mark: str, block: str, end: int) -> bool:
    after = block[end : end + 12]
    if after.startswith((",", "，", "、", ";", "；", "》")):
        return False
    if mark[0] in "。！？｡":
        return True
    if _HAN_CHARACTER.match(after):
        return mark != "." or before[-1:].islower() or bool(_HAN_CHARACTER.match(before[-1:]))
    if not after.startswith(" ") or after[1].islower():
        return False
    if mark != ".":
        return True
    word = before[len(before.rstrip(_WORD_CHARACTERS)) :]
    if _NEVER_LAST.fullmatch(word.lower()) or (_BEFORE_NUMBER.fullmatch(word.lower()) and after[1].isdigit()):
        return False
    return not _INITIALS.fullmatch(word) or bool(_OPENER.match(after, 1))
