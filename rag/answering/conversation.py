"""Follow-ups: finds what "it" or "and the price?" refers to, without a language model."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages

from rag.answering.questions import small_talk_reply, tidy
from rag.errors import SettingsError
from rag.text import terms
from rag.text.folding import storable
from rag.text.names import names

Nearest = Callable[[str, list[str]], str]  # of some phrases, the one closest in meaning to another

REMEMBERED_TURNS = 6
MOST_PARTS = 40
ECHO_CHARACTERS = 300  # of each earlier message, in the query that carries the conversation
MARKER = re.compile(r" ?\[\d+(?:, ?\d+)*\]")
_PERSON = re.compile(r"\b(he|him|his|she|her)\b", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:[Ii]ts?|[Tt]hey|[Tt]hem|[Tt]heir|[Hh]e|[Hh]im|[Hh]is|[Ss]he|[Hh]er)\b"
    r"(?! (?:true|possible|necessary|(?:take|ok|okay|safe|legal|allowed|\w+ed) to)\b)"
    r"|\b(?:[Tt]his|[Tt]hat|[Tt]hese|[Tt]hose)(?: ones?\b|(?= ?(?:\?|$|mean|cost|happen|work)))"
)
_POINTS_BACK = re.compile(
    r"\b(this|these|those|there|else|others?|also|more|same|too)\b|^(and|but|so)\b"
)
_ELLIPSIS = re.compile(r"(?:and )?(?:what|how) about (.+?)\W*|and (.+?)\W*", re.IGNORECASE)
_CORRECTION = re.compile(
    r"(?:(?:no|sorry|oh)\W+)*I(?: meant?|(?:'m| am| was) (?:referring to|asking|talking about))"
    r"\W+(.+)",
    re.IGNORECASE,
)
_FILLER = terms.STOP_WORDS | {"tell", "explain", "describe", "much", "many", "long", "please"}


@dataclass(frozen=True)
class Turn:
    question: str  # able to stand alone, as far as that could be arranged
    echo: str = ""  # the words of the last exchange, which a follow-up may lean on
    leaning: float = 0.0  # how much it seems to, from 0 to 1


def parse_history(history: Iterable[Any] | None) -> list[BaseMessage]:
    """The user's and the assistant's messages, as plain text without citation numbers."""
    try:
        messages = convert_to_messages(history or [])
    except (ValueError, TypeError, KeyError, NotImplementedError):
        raise SettingsError(
            'The history is a list of LangChain messages or of {"role", "content"} dicts.'
        ) from None
    return [
        HumanMessage(text) if isinstance(message, HumanMessage) else AIMessage(MARKER.sub("", text))
        for message in messages
        if isinstance(message, HumanMessage | AIMessage) and (text := storable(str(message.text)))
    ]


def resolve(question: str, history: list[BaseMessage], nearest: Nearest) -> Turn:
    exchanges: list[list[str]] = []
    for message in history:
        if isinstance(message, HumanMessage):
            exchanges.append([message.text[:2000], ""])
        elif exchanges:
            exchanges[-1][1] = message.text[:2000]
    exchanges = [pair for pair in exchanges if not small_talk_reply(pair[0])][-REMEMBERED_TURNS:]
    previous, reply = "", ""
    for asked, answered in exchanges:  # each in turn, so that a subject lasts through follow-ups
        previous, reply = _stand_alone(tidy(asked), previous, reply, nearest), answered
    asked = tidy(question)
    if not previous:
        return Turn(asked)
    resolved = _stand_alone(asked, previous, reply, nearest)
    if resolved != asked:
        leaning = 0.6
    elif names(asked, at_sentence_start=False):
        leaning = 0.25
    else:
        leaning = 0.6 if _POINTS_BACK.search(asked.lower()) or len(terms.words(asked)) < 3 else 0.4
    return Turn(resolved, f"{previous[:ECHO_CHARACTERS]} {reply[:ECHO_CHARACTERS]}", leaning)


def _stand_alone(question: str, previous: str, reply: str, nearest: Nearest) -> str:
    if not previous:
        return question
    if correction := _CORRECTION.match(question):
        return f"{previous.rstrip('?.')} ({correction[1].rstrip('?. ')})?"
    subject, own = _subject(previous), names(question, at_sentence_start=False)
    ellipsis = _ELLIPSIS.fullmatch(question)
    rest = (ellipsis[1] or ellipsis[2]) if ellipsis else ""
    is_phrase = bool(rest) and len(rest.split()) <= 5 and not re.match(r"wh|how|is |do", rest)
    if pronoun := _PRONOUN.search(question):
        if any(question.index(name) < pronoun.start() for name in own):
            return question  # "Did Ada sell her shares?"
        if len(terms.words(question[: pronoun.start()])) > 3:
            return question  # "Can a tenant who pays late keep their deposit?"
        if _PERSON.fullmatch(pronoun[0]) and re.search(r"\bwho\b", previous, re.IGNORECASE):
            subject = next((name for name in names(reply) if name not in previous), subject)
        if not subject or subject.lower() in question.lower():
            return question
        is_owner = pronoun[0].lower() in ("its", "their", "his", "her")
        named = f"{subject}'s" if is_owner else subject
        if is_phrase and is_owner:
            return f"What is {_PRONOUN.sub(lambda _: named, rest, count=1)}?"
        return tidy(question[: pronoun.start()] + named + question[pronoun.end() :])
    if not is_phrase:
        return question
    # "And the Eagle?" asks the same about something else; "and in 2021?" about another time.
    year = r"\b(?:19|20)\d\d\b"
    if (new := re.search(year, rest)) and re.search(year, previous):
        return re.sub(year, new[0], previous, count=1)
    was_named = bool(names(previous, at_sentence_start=False))
    if re.match(r"(in|for|on|at|with|during|after|before)\b", rest):
        return f"{previous.rstrip('?.')} {rest}?"
    if was_named and not own and rest.startswith("the "):
        return f"What is {rest} of {subject}?"
    # "And fathers?" takes the place of whatever in the last question is most like it.
    phrase = re.sub(r"^(the|an?) ", "", rest)
    parts = [
        " ".join(run[start:end])
        for run in _content_runs(previous)
        for start in range(len(run))
        for end in range(start + 1, min(start + 4, len(run)) + 1)
    ]
    if own and was_named:
        parts = [part for part in parts if subject in part] or [subject]
    if not parts:
        return question
    old = re.escape(nearest(phrase, parts[:MOST_PARTS]))
    return re.sub(rf"\b{old}\b", lambda _: phrase, previous, count=1)


def _content_runs(question: str) -> list[list[str]]:
    runs: list[list[str]] = [[]]
    for word in re.findall(r"[\w-]+", question):
        if word.lower() in _FILLER:
            runs.append([])
        else:
            runs[-1].append(word)
    # After "does", the last run ends in the verb: "how much does the kettle weigh".
    if len(runs[-1]) > 1 and re.search(r"\b(do|does|did) ", question):
        runs[-1].pop()
    return runs


def _subject(question: str) -> str:
    """The question's longest name, or else its longest run of content words."""
    if found := names(question, at_sentence_start=False):
        return max(found, key=len)
    run = max(reversed(_content_runs(question)), key=len)
    return f"the {' '.join(run)}" if run else ""
