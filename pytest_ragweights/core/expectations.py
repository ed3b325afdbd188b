"""What a row expects of its answer, how each expectation ended, and whether the answer rightly declined."""

from typing import Any, Literal, NamedTuple, get_args

from pydantic import computed_field

from .frozen import Frozen

ExpectationName = Literal[
    "refusal",
    "contains",
    "contains_any",
    "not_contains",
    "matches",
    "json",
    "citation",
    "max_latency",
    "rubric",
    "facts",
    "tools",
    "no_tools",
    "max_steps",
    "not_retrieved",
    "retrieval",
]
EXPECTATION_NAMES: tuple[ExpectationName, ...] = get_args(ExpectationName)
JUDGED_EXPECTATIONS: tuple[ExpectationName, ...] = ("rubric", "facts")  # an LLM reads these
ABOUT_ACTIONS: tuple[ExpectationName, ...] = ("tools", "no_tools", "max_steps", "not_retrieved", "retrieval")
WITHOUT_ANSWER = frozenset(("max_latency", *ABOUT_ACTIONS))  # these never read the answer
# One draw that misses any of these is one too many.
FORBIDDING = ("expect_not_contains", "expect_no_tools", "expect_not_retrieved")

_TEXTS = {"type": ["string", "number", "array"], "items": {"type": ["string", "number"]}}
_VALUES: dict[ExpectationName, tuple[dict[str, Any], str]] = {
    "refusal": ({"type": "boolean"}, "The answer declines (true), or does not (false)."),
    "contains": (_TEXTS, "The answer has all of these texts, whatever their case, width or spacing."),
    "contains_any": (_TEXTS, "The answer has at least one of these texts."),
    "not_contains": (_TEXTS, "The answer has none of these texts."),
    "matches": ({"type": "string"}, "A regular expression that matches somewhere in the answer."),
    "json": ({"type": ["boolean", "object", "string"]}, "The answer is JSON (true), or fits this schema."),
    "citation": (
        {"type": ["boolean", "string", "array"], "items": {"type": "string"}},
        "The answer cites this document, or (true) some document that was retrieved.",
    ),
    "max_latency": ({"type": ["number", "string"]}, "The answer came within so many seconds."),
    "rubric": ({"type": "string"}, "A sentence that the answer meets, as the LLM judge reads it."),
    "facts": (_TEXTS, "The answer states each of these facts, in any words, as the LLM judge reads it."),
    "tools": (
        {"type": ["string", "array", "object"]},
        "The app calls each of these tools: a name, or {name, args} to check those arguments too.",
    ),
    "no_tools": (
        {"type": ["boolean", "string", "array", "object"]},
        "The app calls none of these tools, or (true) none at all.",
    ),
    "max_steps": ({"type": "integer", "minimum": 0}, "The app takes at most so many steps."),
    "not_retrieved": (
        _TEXTS,
        "No passage of these documents is retrieved. Each is a name, a folder or a glob.",
    ),
    "retrieval": ({"type": "boolean"}, "The app searches (true), or is right not to (false)."),
}
# The JSON Schema of `expect`, for editors and the API's docs.
EXPECT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {name: {**kind, "description": text} for name, (kind, text) in _VALUES.items()},
    "additionalProperties": False,
}

RefusalKind = Literal["none", "partial", "whole"]

FOUND_IN_ENGLISH = {
    "no_answer": "the app gave no answer",
    "lacks": "the answer lacks {}",
    "lacks_all": "the answer has none of them",
    "has": "the answer has {}",
    "no_match": "no part of the answer matches",
    "fenced": "the answer is in a Markdown code fence",
    "not_json": "the answer is not JSON: {}",
    "misfit": "{}",
    "cites": "the answer cites {}",
    "cites_none": "the answer cites no retrieved document (retrieved: {})",
    "nothing_to_cite": "the answer cites no retrieved document, as nothing was retrieved",
    "took": "the app took {} s",
    "called": "the app called {}",
    "called_none": "the app called no tool",
    "steps": "its steps were {}",
    "retrieved": "the app retrieved {}",
    "searched": "the app searched",
    "no_search": "the app did not search",
    "declined": "the app declined",
    "declined_in_part": "the app declined one part and answered the rest",
    "answered": "the app answered",
}


class Found(NamedTuple):
    """What came instead of what was expected. A run stores the kind, so that a page can word it."""

    kind: str  # a key of FOUND_IN_ENGLISH, or empty where `detail` is the whole text
    detail: str = ""

    @property
    def english(self) -> str:
        wording = FOUND_IN_ENGLISH.get(self.kind, "{}")
        if "{}" in wording:
            return wording.format(self.detail)
        return f"{wording}. {self.detail}" if self.detail else wording


class ExpectationResult(Frozen):
    """The result of checking one answer against one expectation."""

    name: ExpectationName
    outcome: Literal["met", "unmet", "error"]  # an error is the whole sample's
    expected: str  # the value, such as `"24 months", "receipt"`, `true` or a rubric's sentence
    found: str = ""  # what came instead, in English. For a rubric, the judge's reason, met or not.
    found_kind: str = ""  # which sentence `found` is, unless it is a reason or an error
    found_detail: str = ""  # what that sentence quotes
    texts: tuple[str, ...] = ()  # those that are missing, or that are there and should not be
    set_by: Literal["row", "scenario"] = "row"

    @property
    def column(self) -> str:
        return f"expect_{self.name}"

    @property
    def misses(self) -> tuple[str, ...]:
        """Names for what was missed.

        Each text has a name too, so that a baseline which lacked one does not excuse losing another.
        """
        if self.outcome != "unmet":
            return ()
        return self.column, *(f"{self.column}: {text}" for text in self.texts)


class ExpectationCount(Frozen):
    """One kind of expectation, over a run's scored samples."""

    met: int
    total: int


class RefusalResult(Frozen):
    """How one answer stands to declining. Only a whole refusal counts as one."""

    kind: RefusalKind
    # The row expects a refusal, or its ground truth declines. It then scores 1 or 0, and no metric applies.
    should_decline: bool = False
    decided_by: Literal["rules", "judge"] = "rules"
    reason: str = ""  # the judge's
    rest: str = ""  # of a partial refusal: the part that the built-in metrics judged

    @property
    def declined(self) -> bool:
        return self.kind == "whole"


class RefusalRates(Frozen):
    """The two ways to get refusals wrong. Every scored answer counts alike, whatever its document weighs."""

    should_decline: int
    answered: int  # of those
    should_answer: int
    declined: int  # of those

    @computed_field  # type: ignore[prop-decorator]
    @property
    def answered_when_should_decline(self) -> float | None:
        return self.answered / self.should_decline if self.should_decline else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def declined_when_should_answer(self) -> float | None:
        return self.declined / self.should_answer if self.should_answer else None
