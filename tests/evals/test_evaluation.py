import json
import math

import pytest

from evals.answers import evaluate_answers
from tests.samples import LEASE_PAGES, rag_json, write_records


@pytest.fixture
def beir(folder):
    texts = ["Otters eat clams and urchins.", "Owls hunt mice at night.", "Ants farm fungus."]
    corpus = [{"_id": f"d{n}", "title": "Animals", "text": text} for n, text in enumerate(texts)]
    write_records(folder / "corpus.jsonl", corpus)
    queries = {"q1": "otters", "q2": "owls hunt fungus", "q3": "never judged"}
    write_records(folder / "queries.jsonl", [{"_id": i, "text": t} for i, t in queries.items()])
    (folder / "qrels").mkdir()
    (folder / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq1\td0\t1\nq2\td2\t1\n")
    return folder


def test_retrieval_scores_match_a_calculation_by_formula(beir, tmp_path):
    report = rag_json("eval", "retrieval", beir, "--library", tmp_path / "work")
    rows = {row["system"]: row for row in report["rows"]}
    assert rows.keys() == {"hybrid", "dense", "bm25", "tfidf", "rank-bm25", "stock"}
    # BM25 puts one query's document first and the other's second.
    assert rows["bm25"]["mrr@10"] == 0.75
    assert rows["bm25"]["ndcg@10"] == round((1 + 1 / math.log2(3)) / 2, 4)
    assert rows["stock"]["recall@10"] == 1
    assert (report["queries"], report["unjudged_queries"]) == (2, 1)


def test_answers_are_scored_against_the_gold(tmp_path):
    def asked(question, *answers):
        return {"id": question, "question": question, "answers": [{"text": a} for a in answers]}

    questions = [
        asked("How much is the late fee?", "$75"),
        asked("When is the deposit returned?", "7 days"),  # a gold that no answer can match
        asked("Who discovered penicillin?"),
    ]
    paragraphs = [{"context": LEASE_PAGES[1], "qas": questions}]
    path = tmp_path / "squad.json"
    path.write_text(json.dumps({"data": [{"title": "Lease", "paragraphs": paragraphs}]}))
    scores = evaluate_answers(path, "none", split="all", parent=tmp_path).systems["concord"]
    assert scores["contains_gold_answer"] == 0.5
    assert scores["unanswerable_declined"] == scores["declined_without_article"] == 1
    assert scores["quotes_verbatim"] == scores["citation_precision"] == 1


@pytest.mark.full
def test_the_speed_benchmark_times_both_sides(beir, tmp_path):
    timings = rag_json("eval", "speed", beir, "--library", tmp_path / "work")["timings"]
    assert [timing["task"].split(",")[0] for timing in timings] == [
        "ingest",
        "hybrid query",
        "cold search",
    ]
    assert all(timing["concord_seconds"] > 0 < timing["stock_seconds"] for timing in timings)
