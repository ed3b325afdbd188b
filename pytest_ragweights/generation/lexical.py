"""Look-up questions that need no model: a distinctive sentence with a blank in it."""

import re
from functools import cached_property

from ..metrics.language.sentences import HAN
from .corpus import Corpus, likeness, rarity, token_counts, tokens
from .drafts import AskedQuestions, Draft, Dropped, fault_of
from .ledger import LOOKUP, Row
from .picking import Pick, Picker

BLANK = "____"

_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)")
# The groups are text: what is inside a piece of code, and a multiplication sign.
_MARKUP = re.compile(
    r"`++([^`]*+)`++|((?<=\d)\*(?=\d)| \* )|[*`]++|</?[A-Za-z][\w-]*+(?:\s[^<>]*+|/)?>|^\s*>", re.MULTILINE
)
_BREAK = re.compile(r"<br ?/?>|</(?:t[dh]|p|li|div)>")
_NUMBER = re.compile(r"(?<![A-Za-z\d.,:/-])\d++(?:[.,:]\d++)*+(?![A-Za-z/⁰¹²³⁴-⁹⁻^-]|: )")
_WORD = re.compile(rf"(?<![\w'’-])[^\W\d_{HAN}]{{4,}}+(?![\w'’-])")
# Chinese has no spaces, but a word ends where its clause does.
_CLAUSE_END = re.compile(rf"(?<=[{HAN}]{{3}})[{HAN}]{{2}}(?![{HAN}\w])")
_LEANS_BACK = re.compile(
    r"(?:it|its|they|their|this|these|that|those|he|she|his|her)\b|[它他她这那该其此]", re.I
)
_QUESTIONS = {"zh": "空格处应填什么：{}？", "en": "What fills the blank: {}?"}
_TELLING_TOKENS = 4
_FEWEST_TOKENS = 3


class LexicalWriter:
    def __init__(self, corpus: Corpus, picker: Picker, asked: AskedQuestions) -> None:
        self._corpus, self._picker, self._asked = corpus, picker, asked

    def write(self, pick: Pick) -> Draft:
        """Write a question from the passage's most distinctive usable sentence, or raise Dropped."""
        passage, old = pick.passages[0], tokens(pick.slot.old_quote)
        is_markdown = passage.document.content.is_markdown
        header = _plain(passage.table_header, is_markdown)
        sentences = {
            span: _under_header(_plain(passage.quote(span).text, is_markdown), header)
            for span in self._picker.free_sentences(passage)
        }

        def merit(sentence: str) -> tuple[float, bool, float]:
            closeness = likeness(old, tokens(sentence))
            return closeness * (closeness > 0.4), not _LEANS_BACK.match(sentence), self._rarity(sentence)

        for span, sentence in sorted(sentences.items(), key=lambda pair: merit(pair[1]), reverse=True):
            quote = passage.quote(span)
            if quote.text.startswith(("```", "~~~", "<table")) or self._is_in_other_documents(
                quote.text, pick.doc_name
            ):
                continue
            for gap in self._gaps(sentence):
                rest = f"{sentence[: gap.start()]}{BLANK}{sentence[gap.end() :]}".rstrip(".。!！;；| ")
                question = self._question(rest, pick.doc_name)
                is_usable = len(tokens(rest)) >= _FEWEST_TOKENS and not fault_of(question, sentence, gap[0])
                if is_usable and not self._asked.has(question, ""):
                    row = Row(
                        question=question,
                        ground_truth=sentence,
                        doc_name=pick.doc_name,
                        kind=LOOKUP,
                        quotes=(quote,),
                    )
                    return Draft(pick, row, (span,))
        raise Dropped("no distinctive sentence")

    @cached_property
    def _documents_with(self) -> dict[str, int]:
        return token_counts(document.content.text for document in self._corpus.documents.values())

    def _rarity(self, text: str) -> float:
        total = len(self._corpus.documents)
        values = sorted(rarity(self._documents_with.get(token, 0), total) for token in tokens(text))
        return sum(values[-_TELLING_TOKENS:])

    def _is_in_other_documents(self, sentence: str, own: str) -> bool:
        """Whether another document has the sentence too, so that no retriever could know which is meant."""
        if any(self._documents_with.get(token) == 1 for token in tokens(sentence)):
            return False
        documents = self._corpus.documents.values()
        return any(sentence in document.content.text for document in documents if document.name != own)

    def _gaps(self, sentence: str) -> list[re.Match[str]]:
        """The words that could be blanked out, the best first: a number, or else a late word."""
        words = sorted(_WORD.finditer(sentence, 1), key=lambda word: (len(word[0]) < 6, -word.start()))
        return [
            *reversed([*_NUMBER.finditer(sentence, 1)]),  # one at the start numbers a section or a step
            *reversed([*_CLAUSE_END.finditer(sentence)]),
            *words,
        ]

    def _question(self, sentence: str, doc_name: str) -> str:
        return _QUESTIONS.get(self._corpus.language(doc_name), "{}?").format(sentence)


def _plain(sentence: str, is_markdown: bool) -> str:
    if is_markdown:
        sentence = _MARKUP.sub(r"\1\2", _LINK.sub(r"\1", _BREAK.sub(" ", sentence)))
        sentence = sentence.strip().removeprefix("|").removesuffix("|")
    return " ".join(sentence.split()).strip("•●▪◦ ")


def _under_header(row: str, header: str) -> str:
    """A table's row with each value after its column's name."""
    names, cells = ([cell.strip() for cell in line.split("|")] for line in (header, row))
    if len(names) < 3 or len(names) != len(cells):  # two columns are often a name and a value
        return row.strip("| ")
    return "; ".join(
        f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell
    )
