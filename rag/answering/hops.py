"""The second hop, for a question whose answer is spread over two documents."""

from rag.answering.evidence import Evidence, EvidenceFinder, Retrieve, as_passages, standing
from rag.answering.passages import Passage, Sentence
from rag.text import terms
from rag.text.folding import fold
from rag.text.names import names

MOST_BRIDGES = 4
HOP_CANDIDATES = 6
MOST_LINKS = 2
SETTLED_MARGIN, SETTLED_COVERAGE = 2.0, 0.8


def add_second_hop(evidence: Evidence, finder: EvidenceFinder, retrieve: Retrieve) -> None:
    """Link passages that the question names, or that a name in the best passage leads to."""
    if evidence.kind == "foreign" or not evidence.sentences:
        return
    first = evidence.passages[0]
    missing = [word for word in evidence.rarity if word not in first.words]
    is_read = first.span is not None and first.span.margin > SETTLED_MARGIN
    if (
        is_read
        and evidence.kind != "comparison"
        and evidence.coverage(first.words) > SETTLED_COVERAGE
    ):
        return
    question = evidence.question
    best = [sentence for sentence in evidence.sentences if sentence.passage is first][:3]
    said = [name for sentence in best for name in names(sentence.text, at_sentence_start=False)]
    bridges = [name for name in dict.fromkeys(said) if not _has(question + first.prefix, name)]
    asked = names(question, at_sentence_start=False)
    pool = {passage.body: passage for passage in evidence.passages[1:]}
    known = list(pool.values())
    wanted = " ".join(word for word in question.split() if set(terms.words(word)) & set(missing))
    leads = bridges[:MOST_BRIDGES] + [name for name in asked if not _is_about(first, name)][:2]
    for lead in leads:
        for passage in as_passages(retrieve(f"{lead} {wanted}")[:3], question):
            if passage.body != first.body and _is_about(passage, lead):
                passage.retrieval /= 2
                pool.setdefault(passage.body, passage)

    def tie(passage: Passage) -> float:
        if _same_place(passage, first):
            return 0.0
        named = any(_is_about(passage, name) and not _is_about(first, name) for name in asked)
        bridged = any(_is_about(passage, name) for name in bridges)
        backward = bool(first.hit.context) and _has(passage.body, _topic(first))
        adds = evidence.coverage(passage.words & set(missing))
        return (named or bridged or (backward and adds > 0) or adds > 0.25) * (
            1 + 2 * named + 2 * bridged + backward + 8 * adds
        )

    tied = sorted(filter(tie, pool.values()), key=tie, reverse=True)[:HOP_CANDIDATES]
    if fresh := [passage for passage in tied if passage not in known]:
        finder.rerank(question, fresh)
        evidence.passages += fresh
    tied.sort(key=lambda passage: -tie(passage) - standing(passage) / 3)
    for passage in tied[:MOST_LINKS]:
        if passage.sentences:
            evidence.links.append(max(passage.sentences, key=lambda s: _adds(evidence, s, missing)))
            leading = (
                s for s in best if any(_has(s.text, b) and _is_about(passage, b) for b in bridges)
            )
            evidence.links += [sentence for sentence in [next(leading, None)] if sentence]


def _adds(evidence: Evidence, sentence: Sentence, missing: list[str]) -> float:
    return evidence.coverage(sentence.words) + evidence.coverage(set(sentence.words) & set(missing))


def _has(text: str, name: str) -> bool:
    return fold(name) in fold(text)


def _topic(passage: Passage) -> str:
    return passage.hit.context.rpartition(" > ")[2].partition(" (")[0]


def _same_place(one: Passage, other: Passage) -> bool:
    return one.hit.context == other.hit.context != "" and not one.details


def _is_about(passage: Passage, name: str) -> bool:
    """Whether the name is the passage's heading, or opens it."""
    topic = _topic(passage)
    is_heading = len(topic) > 2 and (
        _has(name, topic) or (_has(topic, name) and 2 * len(name) > len(topic))
    )
    return is_heading or _has(passage.body[: len(name) + 12], name)
