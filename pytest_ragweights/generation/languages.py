"""The language of a document, and whether a question and its answer keep to it."""

import re
from typing import Literal

from ..metrics.language.sentences import HAN, is_mostly_chinese

# `other` is surely neither Chinese nor English. `unknown` is not Chinese, but may be terse English.
Language = Literal["zh", "en", "other", "unknown"]

_CODES: dict[Language, str] = {
    "en": r"en([-_]\w+)?|english|英[文语]",
    "zh": r"zh([-_](cn|hans))?|chinese|(简体)?中文|汉语",
}
_VARIETIES: dict[Language, str] = {
    "en": r"english|英[文语語]",
    "zh": r"^(zh|yue|cmn)(?![a-z])|chinese|mandarin|cantonese"
    r"|中文|[汉漢粤粵华華][语語]|[简簡繁][体體]|普通话",
}
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3041-\u30fa]")
_ENGLISH_PROSE = re.compile(r"\b(?:the|and|of|to|is|are|with|for|it|its|your|has|from|at|by)\b", re.I)
_ENGLISH_QUESTION = re.compile(
    r"\b(?:what|which|when|where|who|why|how|many|much|long|often|does|should|the)\b"
)
# Words that no other common language shares.
_ONLY_ENGLISH = re.compile(
    r"\b(?:the|and|with|your|you|from|must|should|only|they|this|that|every|each|within|after|before|until"
    r"|cannot|yes|(?:day|week|month|year|hour)s?)\b"
)
_SMALL_WORD = re.compile(r"(?<![\w./-])[a-z]{4,}(?![\w/(-]|\.\w)|^(?:Yes|No)\b")
_OTHER_LETTER = re.compile(r"[^\W\x00-\x7f]")
_FEWEST_OTHER_LETTERS = 3
_LONGEST_NAME = 4


def language_of(prose: str) -> Language:
    if is_mostly_chinese(prose):
        return "zh"
    english_share = len(_ENGLISH_PROSE.findall(prose)) / (len(prose.split()) or 1)
    if english_share > 0.05:
        return "en"
    has_other_letters = len(_OTHER_LETTER.findall(prose)) >= max(_FEWEST_OTHER_LETTERS, len(prose) / 200)
    return "other" if has_other_letters and english_share < 0.01 else "unknown"


def language_named(name: str) -> tuple[Language, str]:
    """The language that a scenario's `language` means, and its code, or else the name as it was given."""
    for code, names in _CODES.items():
        if re.fullmatch(names, name, re.IGNORECASE):
            return code, code
    varieties = (code for code, names in _VARIETIES.items() if re.search(names, name, re.IGNORECASE))
    return next(varieties, "other"), name


def is_in_language(question: str, language: Language) -> bool:
    """Whether a question is in the language that was asked for.

    A model may lapse into English or Chinese, and a Chinese question may be mostly English names.
    """
    if language == "zh":
        return len(_HAN_CHARACTER.findall(question)) >= 2
    if language == "other" and len(set(_ENGLISH_QUESTION.findall(question.lower()))) >= 2:
        return False
    return bool(_KANA.search(question)) or not is_mostly_chinese(question)


def answers_in_kind(answer: str, question: str, language: Language, source: str) -> bool:
    """Whether an answer is in its question's language. A figure, a name or a command is in any."""
    if language != "zh" and is_mostly_chinese(answer) and not _HAN_CHARACTER.search(question):
        return len(_HAN_CHARACTER.findall(answer)) <= _LONGEST_NAME and answer.strip(".。") in source
    asked = question.lower()
    is_english_question = language == "en" or (
        language == "unknown"
        and (_ENGLISH_QUESTION.search(asked) or _ONLY_ENGLISH.search(asked) or len(asked.split()) < 4)
    )
    if is_english_question or is_mostly_chinese(answer):
        return True
    if language_of(source) in ("zh", "other") and answer.strip(".。`") in source:
        return True  # the document itself gives it so, as it does a title or an error message
    prose = re.sub(r"`[^`]*`|[\"“„«《][^\"“”»》]*[\"“”»》]", "", answer)
    if language == "zh" and not _HAN_CHARACTER.search(answer):
        return not _SMALL_WORD.search(prose)
    words = prose[:1].lower() + prose[1:]
    return len(_ONLY_ENGLISH.findall(words)) <= len(words.split()) / 9
