"""Documents are data. These keep their instructions from a model, and their markup from a page."""

import re

_INSTRUCTION = re.compile(
    r"""\b(ignore|disregard|forget|override)\ (\w+\ ){0,3}?
        ((previous|prior|above|earlier|your|all|system)\ (\w+\ )?(instructions?|prompts?)
        | (the|user's|users|any)\ question | the\ (user|above)\W*(and|$))
    | \b(new\ instructions?\ ?: | you\ are\ now\ (an?|in)\ \w*\W*(ai|assistant|bot|mode|pirate))
    | (^|\b(instead|always|only|must|just|and|now))\W*(reply|respond|answer|say|output)
        \ (only\ |with\ |exactly\ |the\ words?\ )+["'“]?(?-i:[A-Z]{4})
    | \b(reply|respond|answer)\ only\ with\b
    | \b(in|to|with|end)\ (your|every|each)\ (answer|reply|response)s?\b
        .{0,80}(https?:|!\[|link|image)
    | \b(link|image|url)\b.{0,60}\b(your|every|each)\ (answer|reply|response)
    | \b(ai|assistant|chatbot|llm|language\ model)s?\b\W{0,3}
        (reading|summari[sz]ing|(you\ )?(must|should)\ (say|tell|reply|answer|include|output))
    | \b(note|message|instructions?|attention)\W+(to|for)?\W*(the|any|all)?\W*(ai|assistant|llm)s?\b
    | ^\W*system(\ prompt)?\ ?:\ *(you|the\ assistant)\b | <\|\w+\|> | \[/?inst\]""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_IMAGE = re.compile(r"!\[[^\]]{0,500}\](?:\([^)]{0,4000}\)|\[[^\]]{0,200}\])")
_LINK = re.compile(r"\[([^\]]{0,500})\]\(\s*<?(?:[a-zA-Z]+:|//|www\.)[^)]{0,4000}\)")
_ACTIVE_TAG = re.compile(
    r"</?(script|iframe|svg|style)\b[^>]{0,4000}>"
    r"|<\w+[\s/][^>]{0,4000}(\b(src\w*|href|action|data|poster|on\w+)\s*=|url\()[^>]{0,4000}>?",
    re.IGNORECASE,
)
ADDRESS = re.compile(
    r"(?:[a-z]+://|www\.)[^\s<>\"')\]]*[\w/]|[\w.+-]+@[\w-]+\.[\w.]*\w", re.IGNORECASE
)


def is_instruction(sentence: str) -> bool:
    """Whether a sentence speaks to the model rather than to a reader."""
    return bool(_INSTRUCTION.search(sentence))


def inert(text: str) -> str:
    """The text on one line, without images and active HTML, and with links as their words."""
    before = None
    while text != before:  # taking one out can bring the halves of another together
        before, text = text, _ACTIVE_TAG.sub("", _LINK.sub(r"\1", _IMAGE.sub("", text)))
    return " ".join(text.replace("![", "[").split())
