"""Whether the evidence answers the question: a logistic model over what the other models saw.

`evals.calibration` fits the weights.
"""

import json
import math
import re
from functools import cache
from importlib.resources import files

from rag.answering.evidence import Evidence
from rag.answering.questions import names_a_topic
from rag.text import terms
from rag.text.names import names

TOPIC_TERMS = 3
WEIGHTS_FILE = "decline_weights.json"


def signals(evidence: Evidence, trusts_reader: bool = True) -> tuple[str, dict[str, float]]:
    """The name of the model that judges this evidence, and that model's inputs."""
    best, sentence, passage = evidence.passages[0], evidence.sentences[0], evidence.answering
    is_topic = len(evidence.rarity) <= TOPIC_TERMS and names_a_topic(evidence.question)
    # A sentence that has all of a short topic is about it, whatever question the models expect.
    is_about_it = is_topic and evidence.rarity.keys() <= set(sentence.words)
    # So is the row of a table that has every name in the question, whatever its columns are called.
    named = terms.words(" ".join(names(evidence.question, at_sentence_start=False)))
    is_its_row = sentence.is_row and bool(named) and set(named) <= set(sentence.words)
    if evidence.kind == "foreign" or is_about_it or (is_its_row and not sentence.is_details):
        folded = terms.spaced(best.prefix + best.body)
        return "keywords", {
            "bias": 1.0,
            # By their starts, which allows for endings and compounds in any language.
            "coverage": evidence.coverage(word for word in evidence.rarity if word[:5] in folded),
            "sentence_coverage": evidence.coverage(sentence.words),
        }
    relevance = max((passage or best).relevance, evidence.joined_relevance)
    inputs = {"bias": 1.0, "relevance": relevance}
    if not trusts_reader or not passage or not passage.span or sentence.is_row:
        return "relevance", inputs | {"sentence_relevance": sentence.relevance}
    margin = min(max(passage.span.margin, evidence.joined_margin, -15), 12)
    return "reader", inputs | {
        "text_relevance": max(evidence.text_relevance, evidence.joined_relevance),
        "retrieval": best.best_retrieval,
        "margin": margin,
        # Part of a longer document leaves its subject unsaid, and both models score it lower.
        "is_excerpt": float(passage.hit.start > 0 or passage.hit.page is not None),
        "is_open": float(evidence.kind != "fact"),
        "sentence_coverage": evidence.coverage(sentence.words),
    }


def _has_only_lookalikes(evidence: Evidence) -> bool:
    """Whether the question is about T-1009, and the best passages about T-1001."""
    best = " ".join(passage.prefix + passage.body for passage in evidence.passages[:3])
    held = terms.identifiers(terms.spaced(f"{best} {evidence.passages[0].hit.document_id}"))
    shapes = {re.sub(r"\d+", "0", code) for code in held} - {"0", "0-0"}
    missing = terms.identifiers(terms.spaced(evidence.question)) - held
    return any(len(code) > 4 and re.sub(r"\d+", "0", code) in shapes for code in missing)


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())


def confidence(evidence: Evidence, trusts_reader: bool = True) -> float:
    if not evidence.sentences or _has_only_lookalikes(evidence):
        return 0.0
    model, inputs = signals(evidence, trusts_reader)
    logit = sum(_weights()[model][name] * value for name, value in inputs.items())
    return 1 / (1 + math.exp(-logit))
