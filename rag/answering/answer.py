"""What the chain returns."""

from dataclasses import dataclass, field
from typing import Any

from rag.documents import Fields


@dataclass(frozen=True)
class Citation:
    """`[n]` in an answer's text stands for its n-th citation."""

    source: str
    page: int | None
    document_id: str
    quote: str  # the document's stored text from `start` to `end`
    start: int
    end: int
    title: str = ""  # with the headings above the quote
    fields: Fields = field(default_factory=dict)
    details: str = ""  # a record's other columns, where the answer rests on them


@dataclass(frozen=True)
class Answer:
    """A whole answer, or one piece of a streamed one. The pieces add up, with `+`, to the whole."""

    text: str = ""
    declined: bool = False
    clarification: str | None = None
    citations: list[Citation] = field(default_factory=list)
    table: list[dict[str, Any]] | None = None
    closest: list[Citation] = field(default_factory=list)  # what a declined answer came nearest to
    quoted: bool = False  # the text is the documents' own words
    removed: list[str] = field(default_factory=list)  # written sentences that failed the check
    confidence: float | None = None  # that the evidence answers the question
    notes: list[str] = field(default_factory=list)
    draft: str = ""  # the unchecked sentence being written; only in a stream that asks for drafts

    def __add__(self, later: "Answer") -> "Answer":
        declined, citations = self.declined or later.declined, self.citations + later.citations
        return Answer(
            text=self.text + later.text,
            declined=declined,
            clarification=self.clarification or later.clarification,
            # A hosted model can decline after the evidence was shown.
            citations=[] if declined else citations,
            table=later.table if self.table is None else self.table,
            closest=self.closest + later.closest + (citations if declined else []),
            quoted=self.quoted or later.quoted,
            removed=self.removed + later.removed,
            confidence=later.confidence if self.confidence is None else self.confidence,
            notes=self.notes + later.notes,
            draft=later.draft,
        )

    def __radd__(self, earlier: int) -> "Answer":
        """Lets `sum(chain.stream(...))` work."""
        return self if earlier == 0 else NotImplemented

    def __str__(self) -> str:
        return self.text
