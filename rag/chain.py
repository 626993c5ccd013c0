"""The chain: a question in; evidence out first, then checked sentences."""

from collections.abc import AsyncIterator, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config, run_in_executor

from rag.answering import briefing, conversation, declining
from rag.answering.answer import Answer
from rag.answering.evidence import CANDIDATES, Evidence, EvidenceFinder
from rag.answering.hops import add_second_hop
from rag.answering.questions import small_talk_reply
from rag.answering.quoting import choose_quotes, closest_quotes
from rag.answering.support import SupportCheck
from rag.answering.writing import DECLINED, Writer
from rag.documents import Hit
from rag.errors import SettingsError
from rag.library import Library
from rag.models.chat import chat_model
from rag.models.hosted import stream_text
from rag.models.local_chat import LocalChatModel
from rag.retrieval.filters import Where
from rag.retrieval.retriever import LibraryRetriever, to_hit
from rag.text.folding import storable
from rag.text.sentences import sentence_pipeline

Question = str | Mapping[str, Any]

LONGEST_QUESTION = 8000  # characters
# A capable model declines well by itself, so it is spared only the hopeless questions.
CAPABLE_MODEL_LENIENCE = 0.1
LOCAL_SENTENCES = {"fact": 1, "yes-no": 1, "foreign": 1, "comparison": 2, "explanation": 4}


@dataclass(frozen=True)
class Request:
    question: str
    history: list[BaseMessage]
    where: Where | None
    k: int | None
    drafts: bool


def _read_request(given: Question, **options: Any) -> Request:
    values: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"question": given}
    values |= options
    if unknown := values.keys() - Request.__annotations__.keys():
        keys = ", ".join(Request.__annotations__)
        raise SettingsError(f"The chain does not know {min(unknown)!r}. It takes {keys}.")
    question = values.get("question")
    if not isinstance(question, str) or not question.strip():
        raise SettingsError('Ask a question: a text, or a dict with a "question".')
    if len(question) > LONGEST_QUESTION:
        raise SettingsError(f"A question has at most {LONGEST_QUESTION:,} characters. Shorten it.")
    history = conversation.parse_history(values.get("history"))
    drafts = bool(values.get("drafts"))
    return Request(storable(question), history, values.get("where"), values.get("k"), drafts)


class Chain(Runnable[Question, Answer]):
    """Made by `build_chain`."""

    name = "concord"

    def __init__(
        self,
        library: Library,
        model: BaseChatModel | None,
        retriever: BaseRetriever,
        system_prompt: str | None,
    ) -> None:
        self.library, self.model, self.retriever = library, model, retriever
        self._system_prompt = system_prompt
        self._finder = EvidenceFinder(library)
        self._check = SupportCheck(library.settings) if library.settings.support_check else None

    def load_models(self) -> None:
        """Download, tune and load now what the first question would wait for."""
        sentence_pipeline()
        _ = self._finder.reranker, self._finder.reader
        if self.model is not None and self._check:
            _ = self._check.entailment
        if isinstance(self.model, LocalChatModel):
            _ = self.model.generator

    def invoke(
        self, input: Question, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Answer:
        return sum(self._steps(input, config, kwargs), Answer())

    def stream(
        self, input: Question, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Answer]:
        with closing(self._steps(input, config, kwargs)) as steps:
            yield from (step for step in steps if step != Answer())

    async def ainvoke(
        self, input: Question, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Answer:
        return sum([piece async for piece in self.astream(input, config, **kwargs)], Answer())

    async def astream(
        self, input: Question, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Answer]:
        # One thread, so that after a cancellation the closing waits for the step under way.
        steps, worker = self._steps(input, ensure_config(config), kwargs), ThreadPoolExecutor(1)
        try:
            while (step := await run_in_executor(worker, next, steps, None)) is not None:
                if step != Answer():
                    yield step
        finally:
            worker.submit(steps.close)
            worker.shutdown(wait=False)

    def _steps(
        self, given: Question, config: RunnableConfig | None, options: dict[str, Any]
    ) -> Generator[Answer, None, None]:
        """The pieces, with an empty one after each token, where the work can be cancelled."""

        def answer(inputs: Iterator[Question], config: RunnableConfig) -> Iterator[Answer]:
            request = _read_request(next(inputs), **options)
            with closing(self._answer(request, config)) as pieces:
                for piece in pieces:
                    yield piece if request.drafts else replace(piece, draft="")

        steps = self._transform_stream_with_config(iter([given]), cast("Any", answer), config)
        return cast("Generator[Answer, None, None]", steps)

    def find_evidence(self, given: Question, config: RunnableConfig | None = None) -> Evidence:
        """The ranked passages and sentences, before any decision about them."""
        return self._find(_read_request(given), config)

    def _find(self, request: Request, config: RunnableConfig | None) -> Evidence:
        options: dict[str, Any] = {} if request.k is None else {"k": request.k}
        if request.where:
            if not isinstance(self.retriever, LibraryRetriever):
                raise SettingsError(OWN_RETRIEVER)
            # A call's filter narrows the chain's, and so can never widen what it may see.
            options["where"] = {"$and": [self.retriever.where or {}, request.where]}

        def retrieve(query: str) -> list[Hit]:
            return [to_hit(found) for found in self.retriever.invoke(query, config, **options)]

        turn = conversation.resolve(request.question, request.history, self._nearest)
        evidence = self._finder.find(turn, retrieve)
        add_second_hop(evidence, self._finder, retrieve)
        return evidence

    def _nearest(self, phrase: str, others: list[str]) -> str:
        vectors = self.library.embedder().embed_documents([phrase, *others])
        return others[int((vectors[1:] @ vectors[0]).argmax())]

    def _answer(self, request: Request, config: RunnableConfig) -> Generator[Answer, None, None]:
        if reply := small_talk_reply(request.question):
            yield Answer(reply)
            return
        evidence, settings, model = self._find(request, config), self.library.settings, self.model
        is_capable = model is not None and not isinstance(model, LocalChatModel)
        confidence = declining.confidence(evidence, trusts_reader=not is_capable)
        least = settings.decline_below * (CAPABLE_MODEL_LENIENCE if is_capable else 1)
        if confidence < least or not evidence.sentences:
            closest = [quote.citation() for quote in closest_quotes(evidence)]
            yield Answer(DECLINED, declined=True, closest=closest, confidence=confidence)
            return
        quotes = choose_quotes(evidence)
        citations = [quote.citation() for quote in quotes]
        stale = self.library.skipped(citation.source for citation in citations)
        notes = [
            f"{s.source} can no longer be read ({s.reason}), so this is its earlier text."
            for s in stale
        ]
        yield Answer(citations=citations, confidence=confidence, notes=notes)
        writer = Writer(evidence, quotes, self._check)
        if model is None:
            yield from writer.quoted()
            return
        if isinstance(model, LocalChatModel):
            brief = briefing.brief_local(model, evidence, quotes, self._system_prompt)
            model = model.favouring(" ".join(quote.text for quote in brief.shown))
        else:
            brief = briefing.brief_hosted(
                settings, request.question, evidence, quotes, request.history, self._system_prompt
            )
        yield Answer(notes=brief.notes)
        most_sentences = None if is_capable else LOCAL_SENTENCES[evidence.kind]
        yield from writer.written(
            stream_text(model, brief.messages, config), brief.shown, most_sentences
        )


OWN_RETRIEVER = "`where` filters the library's own retriever. Put the filter in your retriever."


def build_chain(
    library: Library,
    llm: str | BaseChatModel | None = None,
    *,
    k: int | None = None,
    where: Where | None = None,
    retriever: BaseRetriever | None = None,
    system_prompt: str | None = None,
) -> Chain:
    """A thread-safe Runnable from a question to an `Answer`.

    `k` is how many passages are retrieved and weighed. `system_prompt` is added to Concord's own.
    """
    if retriever is None:
        retriever = library.as_retriever(k=CANDIDATES)
    if isinstance(retriever, LibraryRetriever):
        narrowed = {"$and": [retriever.where or {}, where]} if where else retriever.where
        update = {"k": retriever.k if k is None else k, "where": narrowed}
        retriever = retriever.model_copy(update=update)
    elif where:
        raise SettingsError(OWN_RETRIEVER)
    return Chain(library, chat_model(llm, library.settings), retriever, system_prompt)
