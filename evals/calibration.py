"""Fits the weights behind declining, on the dev halves of question sets.

Usage: python -m evals.calibration QUESTION_SET... > rag/answering/decline_weights.json
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from evals import question_sets, workspace
from ingest import ingest
from rag.answering.declining import signals
from rag.chain import build_chain

QUESTIONS, LEFT_OUT_QUESTIONS = 300, 100
ROUNDS = 30
# The share of errors that each kind of question is allowed: (answerable, unanswerable).
# The fit raises the weight of whichever is over, so no one style of question decides.
# A kind with 0 is left out.
ERROR_BUDGETS = {
    "squad": (0.10, 0.28),
    "left out": (0.0, 0.04),
    "clapnq": (0.13, 0.20),
    "hotpotqa": (0.10, 0.0),
    "files": (0.08, 0.0),
    "file left out": (0.0, 0.08),
    "mtrag": (0.40, 0.40),
}
# Without the reader there is no telling a near miss from an answer, so that is not asked for.
READERLESS_BUDGETS = ERROR_BUDGETS | {
    "squad": (0.05, 0.0),
    "left out": (0.0, 0.2),
    "clapnq": (0.08, 0.5),
}


class Example(NamedTuple):
    model: str
    inputs: dict[str, float]
    is_answerable: bool
    origin: str


def examples(path: Path) -> Iterator[Example]:
    data = question_sets.load(path)
    asked = question_sets.sample(data, "dev", QUESTIONS)
    requests: list[tuple[dict[str, Any], bool, str]] = [
        ({"question": q.text, "history": q.history}, q.answerable, data.format) for q in asked
    ]
    left_out = "file left out" if data.format == "files" else "left out"
    requests += [
        ({"question": question.text, "where": where}, False, left_out)
        for question in asked[:LEFT_OUT_QUESTIONS]
        if (where := question_sets.leaving_out(data, question))
    ]
    with workspace.library_for(path) as library:
        ingest(library, data.corpus)
        chain = build_chain(library, "none")
        for request, is_answerable, origin in requests:
            evidence = chain.find_evidence(request)
            if evidence.sentences:
                judged = dict(signals(evidence, trusts_reader) for trusts_reader in (True, False))
                yield from (Example(*pair, is_answerable, origin) for pair in judged.items())


def _fit_one(group: list[Example], budgets: dict[str, tuple[float, float]]) -> dict[str, float]:
    group = [e for e in group if budgets[e.origin][not e.is_answerable]]
    inputs = np.array([list(example.inputs.values()) for example in group])
    truth = np.array([example.is_answerable for example in group])
    kinds = [(example.origin, example.is_answerable) for example in group]
    members = {kind: np.array([other == kind for other in kinds]) for kind in sorted(set(kinds))}
    allowed = {(origin, label): budgets[origin][not label] for origin, label in members}
    weights = {kind: 1 / budget for kind, budget in allowed.items()}
    for _ in range(ROUNDS):
        shares = np.sum([rows * weights[k] / max(rows.sum(), 60) for k, rows in members.items()], 0)
        model = LogisticRegression(fit_intercept=False, max_iter=2000)
        logits = model.fit(inputs, truth, shares / shares.mean()).decision_function(inputs)
        errors = expit(-6 * np.where(truth, logits, -logits))  # a smooth count of mistakes
        for kind, rows in members.items():
            if rows.sum() >= 15:
                weights[kind] *= np.clip(errors[rows].mean() / allowed[kind], 0.5, 2) ** 0.1
    return dict(zip(group[0].inputs, model.coef_[0].round(3).tolist(), strict=True))


def fit(found: list[Example]) -> dict[str, dict[str, float]]:
    return {
        model: _fit_one(
            [example for example in found if example.model == model],
            ERROR_BUDGETS if model == "reader" else READERLESS_BUDGETS,
        )
        for model in sorted({example.model for example in found})
    }


if __name__ == "__main__":
    print(json.dumps(fit([e for name in sys.argv[1:] for e in examples(Path(name))]), indent=2))
