"""Small rules for users' text that readers and writers share."""

import re
import unicodedata

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def plain_forms(text: str) -> str:
    """The text with one form of each character, as NFKC gives it. 10⁶ and 1½ do not become 106 and 11/2."""
    if text.isascii():
        return text
    for wide, narrow in zip("，：；（）？！", ",:;()?!", strict=True):
        text = text.replace(wide, narrow)  # most Chinese text has no other, and NFKC is slow
    if unicodedata.is_normalized("NFKC", text):
        return text
    apart = re.sub(r"(?<=\d)(?=[₀-₉¼-¾⅐-⅞])", " ", re.sub(r"(?<=[0-9０-９])(?=[⁺⁻]?[⁰¹²³⁴-⁹])", "^", text))
    return unicodedata.normalize("NFKC", apart)


def normal_name(name: str) -> str:
    """One spelling for a document's name: macOS stores accents decomposed, most editors composed."""
    return unicodedata.normalize("NFC", name)


def whole_characters(text: str) -> str:
    """The text without unpaired surrogates.

    A chunker that cuts an emoji in two leaves half a character, which no file or request can hold.
    """
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def clip(text: str, limit: int) -> str:
    """The text on one line, with no control characters, at most `limit` characters long."""
    start = text[: limit * 4]
    printable = start if start.isprintable() else "".join(c if c.isprintable() else " " for c in start)
    line = " ".join(printable.split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def plain_number(value: float, digits: int) -> str:
    """The value to `digits` significant digits, with no exponent."""
    return f"{float(f'{value:.{digits}g}'):.12f}".rstrip("0").rstrip(".")


def guard_cell(text: str) -> str:
    """Keep a spreadsheet from running a cell as a formula. `unguard_cell` undoes it exactly."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
