"""An LLM as the answerer of the judge's questions."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ...core.errors import JudgeError
from ..memo import Memo, Requester
from ..question import Question, Task
from ..ragas_checks import BINARY_FIELDS
from ..replies import BadReplyError, chat_text, read_reply
from .endpoint import Endpoint
from .parameters import Trial, strict_schema
from .remote import Remote


class ChatAnswerer:
    def __init__(self, model: Remote, endpoint: Callable[[], Endpoint], memo: Memo) -> None:
        self._model = model
        self._endpoint = endpoint
        self._memo = memo

    async def answer(self, question: Question, model: type[BaseModel], requester: Requester) -> bytes:
        """The validated reply, as JSON."""
        cuts = CutDetector()

        def body(bad: BadReplyError | None) -> dict[str, Any]:
            # At temperature 0 the same prompt would get the same bad reply.
            note = ""
            if bad and bad.problem != "cut_prompt":
                note = f"{question.repair_note(bad.problem, **bad.details)}\n\n"
            message = {"role": "user", "content": cuts.padding + note + question}
            return {"messages": [message]}

        def read(completion: Any) -> bytes:
            if cuts.doubts(completion):
                raise BadReplyError("cut_prompt")
            reply = read_reply(chat_text(completion), model)
            question.check(reply)
            return reply.model_dump_json(by_alias=True).encode()

        schema, exact = strict_schema(model, BINARY_FIELDS if question.task else ()), question.exact_schema
        if schema and exact:  # providers refuse the keywords that make such a schema exact
            schema, exact = exact() if self._model.is_self_hosted else schema, None
        trial = Trial(schema, exact, kind=model.__name__)
        trial.has_sequel = question.has_sequel or question.task in (Task.LIST_STATEMENTS, Task.LIST_CLAIMS)
        key = question.cache_key(self._model.identity, model, requester.repeat)
        return await self._memo.get(
            key, requester.meter, lambda: self._endpoint().request(body, read, requester, trial)
        )


# Of no language, and of no meaning to a judge.
_PADDING = "* " * 16 + "\n\n"


class CutDetector:
    """Detects that Ollama has cut a prompt, which it answers with HTTP 200, over the attempts at it.

    Ollama counts a prompt's tokens after the cut, so the count is the context window, or just over half
    of it. A whole prompt may be that long too, but its count grows when it is padded.
    """

    def __init__(self) -> None:
        self._suspect_counts: list[int] = []

    @property
    def padding(self) -> str:
        """What goes before the next attempt's prompt."""
        return _PADDING * len(self._suspect_counts)

    def doubts(self, completion: Any) -> bool:
        """Whether to ask again, with padding. Raises JudgeError once the cut is certain."""
        match completion:
            case {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": int(count)}} if _is_round(
                count
            ):
                if count in self._suspect_counts:
                    raise JudgeError(
                        f"Ollama cut the prompt to {count} tokens, so the judge did not see all of it. "
                        "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or raise the model's num_ctx."
                    )
                self._suspect_counts.append(count)
                return True
        return False


def _is_round(count: int) -> bool:
    """Whether a token count looks like a context window, or half of one.

    It may be one below that, or a few above it, since Ollama keeps some of the prompt's start.
    """
    return count >= 999 and any((count + 1) % step < 15 for step in (500, 1024))
