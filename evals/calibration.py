"""Fits the weights behind declining, on the dev halves of question sets.

Usage: python -m evals.calibration QUESTION_SET... > rag/answering/decline_weights.json
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sklearn.linear_model import LogisticRegression

from evals import question_sets, workspace
from ingest import ingest
from rag.answering.declining import signals
from rag.chain import build_chain

QUESTIONS, LEFT_OUT_QUESTIONS = 300, 100
# How much more a refused answer costs than a quote that does not answer, for each model.
SILENCE_COST = {"fact": 1.0, "open": 1.0, "relevance": 1.0, "keywords": 1.0}


class Example(NamedTuple):
    model: str
    inputs: dict[str, float]
    is_answerable: bool
    origin: str


def examples(path: Path) -> Iterator[Example]:
    data = question_sets.load(path)
    asked = question_sets.sample(data, "dev", QUESTIONS)
    requests = [
        ({"question": q.text, "history": q.history}, q.answerable, path.name) for q in asked
    ]
    if not isinstance(data.corpus, Path):
        requests += [
            (
                {"question": q.text, "where": {"title": {"$ne": q.group}}},
                False,
                f"{path.name}, left out",
            )
            for q in asked[:LEFT_OUT_QUESTIONS]
            if q.group
        ]
    with workspace.library_for(path) as library:
        ingest(library, data.corpus)
        chain = build_chain(library, "none")
        for request, is_answerable, origin in requests:
            evidence = chain.find_evidence(request)
            if evidence.sentences:
                judged = dict(signals(evidence, trusts_reader) for trusts_reader in (True, False))
                yield from (Example(*pair, is_answerable, origin) for pair in judged.items())


def fit(found: list[Example]) -> dict[str, dict[str, float]]:
    by_model = defaultdict(list)
    for example in found:
        by_model[example.model].append(example)
    weights = {}
    for model, group in by_model.items():
        # A small set counts for more than its size, so that no one style of question decides.
        sizes = Counter((example.origin, example.is_answerable) for example in group)
        shares = [sizes[e.origin, e.is_answerable] ** -0.5 for e in group]
        totals = {
            label: sum(s for s, e in zip(shares, group, strict=True) if e.is_answerable == label)
            for label in (True, False)
        }
        scale = {True: SILENCE_COST[model] / totals[True], False: 1 / totals[False]}
        fitted = LogisticRegression(fit_intercept=False, max_iter=2000).fit(
            [list(example.inputs.values()) for example in group],
            [example.is_answerable for example in group],
            [len(group) * s * scale[e.is_answerable] for s, e in zip(shares, group, strict=True)],
        )
        weights[model] = dict(zip(group[0].inputs, fitted.coef_[0].round(3).tolist(), strict=True))
    return weights


if __name__ == "__main__":
    print(json.dumps(fit([e for name in sys.argv[1:] for e in examples(Path(name))]), indent=2))
