"""The forms of the compact method's replies, and the checks that keep a wrong one from being scored.

A reply is keyed by the numbers of sentences or claims. So no general schema describes it, and each
question has an exact one of its own, with which a server's grammar leaves a small model no invalid reply.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, model_validator

from ..replies import BadReplyError, Schema, object_schema, text_schema
from .numbering import Sentences

# From the weakest word on a claim to the strongest. `none`: it is no claim.
Label = Literal["none", "unsupported", "contradicted", "supported"]

_SPELLINGS: dict[str, Label] = {
    **dict.fromkeys(("supported", "yes", "支持"), "supported"),
    **dict.fromkeys(("unsupported", "not supported", "不支持"), "unsupported"),
    **dict.fromkeys(("contradicted", "contradicts", "矛盾"), "contradicted"),
    "none": "none",
}
_RULING = re.compile(
    rf"((?:S?\d++|[-–\s,，、:：()\[\]]|and\b)*+)({'|'.join(_SPELLINGS)})(?![a-z])(.*)",
    re.IGNORECASE | re.DOTALL,
)
# What may follow "supported". Other words, as in "supported in part", put it in doubt.
_PLAINLY = re.compile(r"(?:S\d++|[-\s,.。()\[\]]|by\b|and\b)*+(?:[:：].*)?", re.DOTALL)
_LABELLED = re.compile(r"(?:S(\d+)[.:]? )?(.*)", re.DOTALL)
_JOINT = re.compile(r"[,，、;；:：(（和与及或并]|\b(?:and|or)\b")
_UNNUMBERED = 0


class Claim(NamedTuple):
    text: str
    is_doubtful: bool = False  # a whole sentence that the split passed over, so perhaps a courtesy


def _number(given: Any) -> Any:
    """A judge may copy a sentence's label, "S4", whole. pydantic would count `true` as 1."""
    if isinstance(given, bool):
        raise ValueError("expected a number")
    return given.removeprefix("S") if isinstance(given, str) else given


_Number = Annotated[int, BeforeValidator(_number)]


def _numbers_in(cited: str) -> list[int]:
    spans = re.findall(r"(\d{1,6})(?: ?[-–] ?S?(\d{1,6}))?", cited, re.IGNORECASE)
    return [number for first, last in spans for number in range(int(first), int(last or first) + 1)]


class Ruling(BaseModel):
    """The judge's word on one claim."""

    sentences: list[_Number]
    label: Label
    reason: str

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        if isinstance(given, str) and (found := _RULING.fullmatch(given.strip())):
            cited, word, rest = found.groups()
            label = _SPELLINGS.get(word.lower())
            if label == "supported" and not _PLAINLY.fullmatch(rest):
                return given
            if not cited.strip() and label != "unsupported":  # as in "supported by S4"
                cited = " ".join(re.findall(r"\bS\d+(?:-S?\d+)?", rest))
            reason = "" if label == "supported" else rest.lstrip(" :：,，.。;–—-").strip()
            return {"sentences": _numbers_in(cited), "label": label, "reason": reason}
        if isinstance(given, dict) and "supported" in given:  # a judge may write an object instead
            word = str(given["supported"]).lower()
            meant = {"true": "supported", "false": "unsupported", "no": "unsupported"}.get(word, word)
            given = {"label": _SPELLINGS.get(meant)} | given
            return given | {"sentences": given.get("sentences") or [], "reason": given.get("reason") or ""}
        return given


def _by_claim(given: Any) -> Any:
    """Verdicts that stand in a list, each with its claim's number."""
    if not isinstance(given, list):
        return given
    keyed = {str(item.get("claim")): item for item in given if isinstance(item, dict)}
    return keyed if len(keyed) == len(given) else None


def _by_sentence(given: Any) -> Any:
    """Claims that stand in a list, each after its sentence's label, or alone under a number."""
    if isinstance(given, dict):
        return {n: [c] if c and isinstance(c, str) else c or [] for n, c in given.items()}
    if not (isinstance(given, list) and all(isinstance(claim, str) for claim in given)):
        return given
    keyed = defaultdict(list)
    for found in filter(None, map(_LABELLED.fullmatch, given)):
        keyed[found[1] or _UNNUMBERED].append(found[2])
    return keyed


Rulings = Annotated[dict[_Number, Ruling], BeforeValidator(_by_claim)]


class Split(BaseModel):
    claims: Annotated[dict[_Number, list[str]], BeforeValidator(_by_sentence)]
    question: str
    evasive: bool


class Verification(BaseModel):
    verdicts: Rulings
    useful: list[_Number]


class DoubleVerification(Verification):
    other_verdicts: Rulings
    other_useful: list[_Number]


class CrossCheck(BaseModel):
    answer_claims: Rulings
    reference_claims: Rulings


def check_split(reply: Split, text: str, sentences: Sentences, instruction: str) -> None:
    if len(sentences) == 1:
        reply.claims = {1: [claim for claims in reply.claims.values() for claim in claims]}
    claims = [claim for claims in reply.claims.values() for claim in claims]
    if not all(claim.strip() for claim in claims):
        raise BadReplyError("empty")
    if not reply.evasive and not reply.question.strip():
        raise BadReplyError("empty")
    if any(f'"{claim}"' in instruction and claim.rstrip(".。") not in text for claim in claims):
        raise BadReplyError("copied")
    if not reply.claims.keys() <= sentences.keys():
        raise BadReplyError("unnumbered")


def check_rulings(rulings: Mapping[int, Ruling], claims: Sequence[Claim], sentences: Collection[int]) -> None:
    """Require one verdict for each claim, with citations that exist."""
    judged = [
        number
        for number, claim in enumerate(claims, 1)
        if number in rulings and (claim.is_doubtful or rulings[number].label != "none")
    ]
    if not len(judged) == len(claims) == len(rulings):
        found = len(judged) if len(judged) < len(claims) else len(rulings)
        raise BadReplyError("count", expected=len(claims), found=found)
    for ruling in rulings.values():
        if any(number not in sentences for number in ruling.sentences):
            raise BadReplyError("citation")
        if ruling.label in ("supported", "contradicted") and not ruling.sentences:
            raise BadReplyError("uncited")


def most_claims(sentence: str) -> int:
    """One more than a capable judge has been seen to find in such a sentence."""
    return 2 + len(_JOINT.findall(sentence)) + len(sentence.encode()) // 60


def split_schema(sentences: Sentences) -> Schema:
    text = {"$ref": "#/$defs/text"}
    claims = {
        str(number): {"type": "array", "items": text, "maxItems": most_claims(sentence.text)}
        for number, sentence in sentences.items()
    }
    fields = {"claims": object_schema(claims), "question": text, "evasive": {"type": "boolean"}}
    longest = max((len(sentence.text) for sentence in sentences.values()), default=0)
    return object_schema(fields) | {"$defs": {"text": text_schema(min(longest + 80, 400))}}


def rulings_schema(name: str, claims: Sequence[Claim], sentences: Collection[int]) -> tuple[Schema, Schema]:
    """The schema of the verdicts on these claims, and the definition called `name` that it refers to."""
    cited, reason = f"(S({'|'.join(map(str, sentences))}) )", r": [^\x00-\x1f\x22\x5c]{1,100}"
    pattern = f"^({cited}{{1,12}}(supported|contradicted{reason})|{cited}{{0,4}}unsupported{reason})$"
    ruling = {"$ref": f"#/$defs/{name}"}
    or_none = {"anyOf": [ruling, {"type": "string", "enum": ["none"]}]}
    fields: dict[str, Schema] = {
        str(n): or_none if c.is_doubtful else ruling for n, c in enumerate(claims, 1)
    }
    return object_schema(fields), {name: {"type": "string", "pattern": pattern}}
