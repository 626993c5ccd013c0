"""The second hop, for a question whose answer is spread over two documents."""

from rag.answering.evidence import Evidence, EvidenceFinder, Retrieve, as_passages, standing
from rag.answering.passages import Passage, Sentence
from rag.text import terms
from rag.text.folding import fold
from rag.text.names import names

MOST_BRIDGES = 6
SHORT_PASSAGE = 900  # characters; any name in one this short may be the bridge
HOP_CANDIDATES = 6
MOST_LINKS = 3
RERANKED_SENTENCES = 6
LEAST_LINK_RELEVANCE = -10.0
WORD_LOGITS = 8.0
SHORT_QUESTION = 4  # terms
WEAK_TIE_LOGITS = 7.0
SETTLED_MARGIN, SETTLED_COVERAGE = 2.0, 0.8


def add_second_hop(evidence: Evidence, finder: EvidenceFinder, retrieve: Retrieve) -> None:
    """Link passages that the question names, or that a name in the best passage leads to."""
    if evidence.kind == "foreign" or not evidence.sentences:
        return
    first = evidence.passages[0]
    missing = [word for word in evidence.rarity if word not in first.words]
    is_read = first.span is not None and first.span.margin > SETTLED_MARGIN
    is_settled = is_read and evidence.coverage(first.words) > SETTLED_COVERAGE
    if is_settled and evidence.kind != "comparison" and len(evidence.rarity) <= SHORT_QUESTION:
        return
    question = evidence.question
    best = [sentence for sentence in evidence.sentences if sentence.passage is first][:3]
    if len(first.body) < SHORT_PASSAGE:
        best += [sentence for sentence in first.sentences if sentence not in best]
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
        is_near = passage in known and standing(passage) > standing(first) - WEAK_TIE_LOGITS
        completes = is_near and not is_read and adds > 0.25
        return (named or bridged or (backward and (adds > 0 or is_near)) or completes) * (
            1 + 2 * named + 2 * bridged + backward + 8 * adds
        )

    tied = sorted(filter(tie, pool.values()), key=tie, reverse=True)[:HOP_CANDIDATES]
    if fresh := [passage for passage in tied if passage not in known]:
        finder.rerank(question, fresh)
        evidence.passages += fresh
    if is_read:  # the first passage may well be enough, so a second must matter in its own right
        tied = [passage for passage in tied if passage.relevance > LEAST_LINK_RELEVANCE]
    tied.sort(key=lambda passage: -tie(passage) - standing(passage) / 3)
    for passage in tied[: MOST_LINKS - (len(evidence.rarity) <= SHORT_QUESTION)]:
        if passage.sentences:
            evidence.links += _answering_sentences(evidence, finder, passage, missing)
            leading = (
                s for s in best if any(_has(s.text, b) and _is_about(passage, b) for b in bridges)
            )
            evidence.links += [sentence for sentence in [next(leading, None)] if sentence]
    if evidence.links:
        chain = dict.fromkeys([*best[:1], *reversed(evidence.links)])
        joined = " ".join(sentence.passage.prefix + sentence.text for sentence in chain)
        [evidence.joined_relevance] = finder.reranker.relevance(question, [joined])
        evidence.joined_margin = finder.reader.spans(question, [("", joined)])[0].margin


def _answering_sentences(
    evidence: Evidence, finder: EvidenceFinder, passage: Passage, missing: list[str]
) -> list[Sentence]:
    """What the passage adds. Its name is in every sentence's prefix, so it does not count."""
    own_name = set(terms.words(passage.prefix))

    def adds(sentence: Sentence) -> float:
        words = set(sentence.words) - own_name
        return evidence.coverage(words) + evidence.coverage(words.intersection(missing))

    sentences = [s for s in passage.sentences if not s.only_introduces] or passage.sentences
    sentences = sorted(sentences, key=adds, reverse=True)[:RERANKED_SENTENCES]
    texts = [passage.prefix + sentence.text for sentence in sentences]
    scores = dict(zip(sentences, finder.reranker.relevance(evidence.question, texts), strict=True))
    return [max(sentences, key=lambda sentence: scores[sentence] + WORD_LOGITS * adds(sentence))]


def _has(text: str, name: str) -> bool:
    return fold(name) in fold(text)


def _topic(passage: Passage) -> str:
    return passage.hit.context.rpartition(" > ")[2].partition(" (")[0]


def _same_place(one: Passage, other: Passage) -> bool:
    return one.hit.context == other.hit.context != "" and not one.details


def _is_about(passage: Passage, name: str) -> bool:
    """Whether the name is the passage's heading, or opens its document."""
    topic = _topic(passage)
    is_heading = len(topic) > 2 and (
        _has(name, topic) or (_has(topic, name) and 2 * len(name) > len(topic))
    )
    return is_heading or (passage.hit.start == 0 and _has(passage.body[: len(name) + 12], name))
