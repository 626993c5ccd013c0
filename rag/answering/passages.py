"""A retrieved chunk as the answering models see it: sentences with offsets, and their scores."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from rag.answering.answer import Citation
from rag.answering.untrusted import is_instruction
from rag.documents import Hit
from rag.models.pairs import Span
from rag.text import terms
from rag.text.sentences import is_row, sentence_spans

LONGEST_DETAIL = 120


@dataclass(eq=False)
class Passage:
    hit: Hit
    retrieval: float  # from about 0 to 1; for a follow-up, a blend of two searches
    best_retrieval: float = 0.0  # in either of them
    relevance: float = 0.0  # the reranker's logit
    relevance_nearby: float = -20.0  # the same, for its best few sentences without the title
    span: Span | None = None  # the reader's answer, as offsets in `body`
    keeps_instructions: bool = False

    @cached_property
    def prefix(self) -> str:
        return f"{self.hit.context}: " if self.hit.context else ""

    @cached_property
    def details(self) -> str:
        """A record's other columns, which can hold the answer too."""
        hit = self.hit
        if hit.document_id == hit.source or hit.page is not None:
            return ""
        values = {
            name: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            for name, value in hit.fields.items()
            if value is not None and value != hit.source
        }
        if any(f"{name}: " in hit.text for name in values):  # the text is the row itself
            return ""
        shown = (
            f"{name}: {value}"
            for name, value in values.items()
            if len(value) <= LONGEST_DETAIL and value != hit.context and value != hit.text
        )
        return "; ".join(shown)[:1000]

    @cached_property
    def body(self) -> str:
        return f"{self.hit.text}\n{self.details}" if self.details else self.hit.text

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(terms.words(self.prefix + self.body))

    @cached_property
    def sentences(self) -> list["Sentence"]:
        spans = sentence_spans(self.hit.text)
        if self.details:
            spans.append((len(self.hit.text) + 1, len(self.body)))
        found = [Sentence(self, *span) for span in spans]
        return [s for s in found if self.keeps_instructions or not is_instruction(s.text)]

    @property
    def safe_text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    def sentences_in(self, span: Span) -> list["Sentence"]:
        return [s for s in self.sentences if s.start < span.end and span.start < s.end]


@dataclass(eq=False)
class Sentence:
    passage: Passage = field(repr=False)
    start: int  # offsets in the passage's body
    end: int
    keywords: float = 0.0  # its BM25 score among the sentences of the best passages
    relevance: float = -20.0  # the reranker's logit, if it was asked

    @cached_property
    def text(self) -> str:
        return self.passage.body[self.start : self.end]

    @cached_property
    def words(self) -> list[str]:
        return terms.words(self.text)

    @property
    def is_details(self) -> bool:
        return self.start > len(self.passage.hit.text)

    @property
    def is_row(self) -> bool:
        return self.is_details or is_row(self.text)

    @property
    def only_introduces(self) -> bool:
        """A heading, a question in a list of them, or the lead-in to a list."""
        is_heading = self.text.strip("#*= ") in self.passage.hit.context.split(" > ")
        return is_heading or bool(re.search(r"^#|[:?]\W*$", self.text))


@dataclass(frozen=True)
class Quote:
    """Sentences that follow one another in a passage."""

    sentences: tuple[Sentence, ...]

    @property
    def passage(self) -> Passage:
        return self.sentences[0].passage

    @property
    def text(self) -> str:
        return self.passage.body[self.sentences[0].start : self.sentences[-1].end]

    def citation(self) -> Citation:
        hit = self.passage.hit
        # A record's other columns are not in its text: it is cited by its opening and its fields.
        stored = [s for s in self.sentences if not s.is_details] or self.passage.sentences[:1]
        start, end = (0, 0) if stored[0].is_details else (stored[0].start, stored[-1].end)
        place = (hit.start + start, hit.start + end)
        quote = hit.text[start:end]
        details = self.passage.details if self.sentences[-1].is_details else ""
        where = (hit.source, hit.page, hit.document_id)
        return Citation(*where, quote, *place, hit.context, hit.fields, details)


def as_quotes(chosen: list[Sentence]) -> list[Quote]:
    """Neighbours joined, in the order in which each was first chosen."""
    quotes = []
    for passage in dict.fromkeys(sentence.passage for sentence in chosen):
        runs: list[list[Sentence]] = []
        for sentence in filter(chosen.__contains__, passage.sentences):
            if runs and not passage.body[runs[-1][-1].end : sentence.start].strip():
                runs[-1].append(sentence)
            else:
                runs.append([sentence])
        quotes += [Quote(tuple(run)) for run in runs]
    return sorted(quotes, key=lambda quote: min(map(chosen.index, quote.sentences)))
