"""What kind of message a question is, which decides how its evidence is judged."""

import re
from typing import Literal

from rag.text.terms import STOP_WORDS, words

# A span reader is good at a "fact" only.
Kind = Literal["fact", "explanation", "yes-no", "comparison", "foreign"]

AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|will|would|should|must|may|has|have|had|am)"
_COMPARISON = re.compile(
    r"\b(compare|comparison|differences? between|differs?|versus|vs|in common)\b"
    r"|^(?:are|were|do|did|is)\b.*\bboth\b"
    r"|\b(which|who)\b.{0,80}\b(\w+er|more|less|first|most)\b.{0,80}\bor\b"
)
_YES_NO = re.compile(rf"(?:^|[,.] )(?:(?:and|but|so) )?{AUXILIARY}(?:n't)? (?!you (tell|explain))")
_ASKING = re.compile(r"\b(what|which|who|whom|whose|when|where|why|how)\b")
_REQUEST = re.compile(
    r"^(?:please |(?:can|could) you )?(?:explain|describe|list|summari[sz]e|define|outline|tell"
    r"|give|show|what (?:do|does) (?:it|the \w+) say)\b(?: me| us)?(?: more| all)?(?: about)?",
    re.IGNORECASE,
)
_EXPLANATION = re.compile(
    r"\bwhy\b"
    rf"|\bhow (?:{AUXILIARY}|to|come)\b"
    rf"|{_REQUEST.pattern}"
    r"|\bwhat(?:'s| is| are| was| were)(?: [\w'-]+){1,4}\W*$"
    r"|\bwhat happen|\bwhat\b.* (mean|means|about|do|for)\W*$"
    r"|\bwhat\b.*\b(the (meaning|purpose|role|significance|importance|function|process|steps))\b"
)
_POINTER = re.compile(
    r"(?:^|,? )(?:[Ii]n|[Aa]ccording to|[Pp]er|[Ff]rom) (?:the|this|that|my|our) (?:[\w'-]+ ){0,4}?"
    r"(?:paper|document|file|pdf|PDF|talk|slides|deck|handbook|manual|brochure|spreadsheet|email)"
    r"s?(?:,|(?=\W*$))"
)
_SMALL_TALK = {
    r"(hi|hello|hey|hiya|greetings|good (morning|afternoon|evening)|hallo|hola|bonjour|你好)"
    r"( there| concord)?( how are you( today)?)?|how are you( today)?": (
        "Hello. Ask me something about your documents."
    ),
    r"((ok|okay|great|perfect|cool|nice|got it|many) )*(thanks|thank you|thx|cheers|danke|merci"
    r"|gracias|谢谢)( a lot| so much| very much)?"
    r"( that helps| for (the|your) help)?": "You're welcome.",
    r"ok|okay|great|perfect|cool|nice|got it|i see": "Is there anything else to look up?",
    r"bye|goodbye|good night|see you": "Goodbye.",
    r"who are you|what are you|what can you do": (
        "I answer questions from the documents in this library, and show where each answer is from."
    ),
}


def small_talk_reply(message: str) -> str | None:
    plain = " ".join(re.findall(r"\w+", message.lower()))
    return next((reply for said, reply in _SMALL_TALK.items() if re.fullmatch(said, plain)), None)


def kind_of(question: str) -> Kind:
    """Of an English question."""
    text = question.lower()
    if _COMPARISON.search(text):
        return "comparison"
    if _YES_NO.search(text) and not _ASKING.search(text):
        return "yes-no"
    # Without a question word it names a topic, as typed into a search box.
    is_topic = not _ASKING.search(text) and not text.endswith("?")
    return "explanation" if is_topic or _EXPLANATION.search(text) else "fact"


def subject_of(question: str) -> str:
    """Without an opening such as "tell me about", which no passage is expected to hold."""
    return _REQUEST.sub("", question, count=1).strip() or question


def without_pointer(question: str) -> str:
    """Without "in the travel policy": that helps the search, but no answer says it of itself."""
    shorter = _POINTER.sub("", question, count=1).strip(" ,")
    return tidy(shorter) if len(words(shorter)) >= 2 else question


def names_a_topic(question: str) -> bool:
    """As in "explain the deposit", or "deposit" alone."""
    subject = subject_of(question).lower()
    return not _ASKING.search(subject) and not _YES_NO.search(subject)


def tidy(question: str) -> str:
    """As the models saw questions in training: one line, a capital, and a question mark."""
    text = " ".join(question.split())
    asks = _ASKING.search(text.lower()) or _YES_NO.match(text.lower())
    return text[:1].upper() + text[1:] + ("?" if asks and text[-1:].isalnum() else "")


def with_capitals(question: str, text: str) -> str:
    """The question with its names spelled as in the text. The reader misses "valley forge"."""
    spellings = set(re.findall(r"\w+", text))
    capitals = {word.lower(): word for word in sorted(spellings) if word.lower() not in spellings}

    def respell(match: re.Match[str]) -> str:
        return match[0] if match[0] in STOP_WORDS else capitals.get(match[0], match[0])

    return re.sub(r"\w+", respell, question)


def as_statement(question: str) -> str:
    """A yes-or-no question as a claim: ungrammatical, but near enough for an entailment model."""
    return re.sub(rf"^{AUXILIARY} ", "", question.rstrip("? "), flags=re.IGNORECASE) + "."
