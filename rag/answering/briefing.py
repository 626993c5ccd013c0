"""Fits the evidence and the conversation into a chat model's window, and says what was left out."""

from collections.abc import Callable
from dataclasses import dataclass

from langchain_core.messages import BaseMessage, HumanMessage

from rag.answering import prompts
from rag.answering.evidence import Evidence
from rag.answering.passages import Quote
from rag.errors import SettingsError
from rag.models.embedder import HOSTED_TOKEN
from rag.models.local_chat import LocalChatModel
from rag.settings import Settings

HOSTED_PASSAGES = 8
MESSAGE_TOKENS = 8  # that a chat format spends around each message


@dataclass(frozen=True)
class Briefing:
    messages: list[BaseMessage]
    shown: list[Quote]  # all the text that the model sees, which its sentences are checked against
    notes: list[str]


def brief_local(
    model: LocalChatModel, evidence: Evidence, quotes: list[Quote], system_prompt: str | None
) -> Briefing:
    """A small model gets only the quotes, and a question that needs no history."""
    room = model.generator.window - min(model.max_tokens, model.generator.window // 4)
    return _fit(
        quotes,
        lambda shown: prompts.local_prompt(evidence.question, shown, system_prompt),
        lambda messages: _size(messages, model.get_num_tokens) <= room,
    )


def brief_hosted(
    settings: Settings,
    question: str,
    evidence: Evidence,
    quotes: list[Quote],
    history: list[BaseMessage],
    system_prompt: str | None,
) -> Briefing:
    """A capable model gets whole passages, and as many of the latest messages as fit."""
    room = settings.hosted_context_tokens - settings.answer_tokens
    passages = dict.fromkeys([*(quote.passage for quote in quotes), *evidence.passages])
    whole = [Quote(tuple(p.sentences)) for p in passages if p.sentences][:HOSTED_PASSAGES]
    reserved = min(_size(history, _estimate), room // 4)
    bare = _fit(
        whole,
        lambda shown: prompts.hosted_prompt(question, shown, [], system_prompt),
        lambda messages: _size(messages, _estimate) <= room - reserved,
    )
    room -= _size(bare.messages, _estimate)
    start = len(history)
    while start and (room := room - _size(history[start - 1 : start], _estimate)) >= 0:
        start -= 1
    while start < len(history) and not isinstance(history[start], HumanMessage):
        start += 1  # some providers refuse a conversation that the assistant opens
    left_out = f"The earliest {start} of the conversation's messages were not shown to the model."
    messages = prompts.hosted_prompt(question, bare.shown, history[start:], system_prompt)
    return Briefing(messages, bare.shown, bare.notes + [left_out] * bool(start))


def _fit(
    quotes: list[Quote],
    prompt: Callable[[list[Quote]], list[BaseMessage]],
    fits: Callable[[list[BaseMessage]], bool],
) -> Briefing:
    for count in range(len(quotes), 0, -1):
        if fits(messages := prompt(quotes[:count])):
            note = f"Only the best {count} of {len(quotes)} passages fitted the model's window."
            return Briefing(messages, quotes[:count], [note] * (count < len(quotes)))
    raise SettingsError(
        "The question, the system prompt and one passage do not fit the chat model's window. "
        "Shorten them or, for a hosted model, raise RAG_HOSTED_CONTEXT_TOKENS."
    )


def _estimate(text: str) -> int:
    return len(HOSTED_TOKEN.findall(text))


def _size(messages: list[BaseMessage], count: Callable[[str], int]) -> int:
    return sum(count(str(message.text)) + MESSAGE_TOKENS for message in messages)
