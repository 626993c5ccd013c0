"""Whether the evidence answers the question: a logistic model over what the other models saw.

`python -m evals.calibration` fits the weights.
"""

import json
import math
from functools import cache
from importlib.resources import files

from rag.answering.evidence import Evidence

WEIGHTS_FILE = "decline_weights.json"


def signals(evidence: Evidence, trusts_reader: bool = True) -> tuple[str, dict[str, float]]:
    """The name of the model that judges this evidence, and that model's inputs."""
    best, sentence = evidence.passages[0], evidence.sentences[0]
    quoted = [sentence, *evidence.links]
    inputs = {
        "bias": 1.0,
        "passage_coverage": evidence.coverage(best.words.union(*(s.words for s in quoted))),
        "sentence_coverage": evidence.coverage(sentence.words),
    }
    if evidence.kind == "foreign":
        return "keywords", inputs
    inputs |= {
        "relevance": best.relevance,
        "irrelevance": min(best.relevance, 0),
        "sentence_relevance": sentence.relevance,
    }
    passage = evidence.answering
    if not trusts_reader or not passage or not passage.span or sentence.is_row:
        return "relevance", inputs
    margin = max(min(passage.span.margin, 12), -15)
    inputs |= {"margin": margin, "doubt": min(margin, 0), "is_linked": float(bool(evidence.links))}
    return ("fact" if evidence.kind == "fact" else "open"), inputs


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())


def confidence(evidence: Evidence, trusts_reader: bool = True) -> float:
    if not evidence.sentences:
        return 0.0
    model, inputs = signals(evidence, trusts_reader)
    logit = sum(_weights()[model][name] * value for name, value in inputs.items())
    return 1 / (1 + math.exp(-logit))
