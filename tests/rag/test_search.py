from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from ingest import ingest
from rag import Library, RagError
from tests.samples import write_records

MODES = ["hybrid", "dense", "bm25", "tfidf"]


def add(library, *texts):
    ingest(library, [Document(text, id=str(number)) for number, text in enumerate(texts)])


def test_tfidf_gives_the_textbook_cosines(library):
    add(library, "The cat sat on the mat.", "The dog sat on the log.", "The emu sat on the mat.")
    hits = library.search("the dog on the mat", mode="tfidf")
    assert [(h.document_id, round(h.score, 3)) for h in hits] == [
        ("1", 0.744),
        ("0", 0.665),
        ("2", 0.665),
    ]


@pytest.mark.parametrize("mode", MODES)
def test_a_hit_names_its_source_and_page(handbook, mode):
    hits = handbook.search("late fee for a tenant", k=3, mode=mode)
    assert (Path(hits[0].source).name, hits[0].page) == ("lease.pdf", 2)
    assert hits[0].document_id == hits[0].source
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_dense_search_needs_no_shared_word(handbook):
    assert handbook.search("quadcopter mass", mode="bm25") == []
    assert "grams" in handbook.search("quadcopter weight")[0].text


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [0, 1, 2])
def test_tiny_libraries(library, mode, size):
    add(library, *["Otters eat clams.", "Owls hunt mice."][:size])
    hits = library.search("otters", mode=mode)
    assert [hit.text for hit in hits[:1]] == ["Otters eat clams."][:size]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.text(st.characters())
    | st.sampled_from(['"a', "error: [x", "-fee", "\ud800", "\0", "a" * 9000])
)
def test_any_text_is_a_query(handbook, query):
    for mode in MODES:
        assert len(handbook.search(query, k=2, mode=mode)) <= 2


@pytest.mark.parametrize(
    ("query", "expected"),
    [("CAFE creme", 0), ("Müller", 1), ("STRASSE", 1), ("東京", 2), ("กาแฟ", 3), ("ＴＥＡ", 4)],
)
@pytest.mark.parametrize("mode", ["hybrid", "bm25"])
def test_accents_case_and_unspaced_scripts(library, query, expected, mode):
    add(
        library,
        "Un café crème, s'il vous plaît.",
        "Die Firma Muller sitzt in der Straße nebenan.",
        "私は昨日東京へ行きました。",
        "ฉันชอบดื่มกาแฟตอนเช้า",
        "Green tea is picked in spring.",
    )
    assert library.search(query, mode=mode)[0].document_id == str(expected)


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    root = tmp_path_factory.mktemp("tickets")
    records = [
        {
            "id": f"ERR-{n}",
            "parity": n % 2,
            "batch": n // 1000,
            "text": f"Pump fault under directive 2018-{n % 70:02}-{n // 70:02}, after ERR-{n + 1}.",
        }
        for n in range(4500)
    ]
    with Library(root / "library") as library:
        ingest(library, write_records(root / "tickets.jsonl", records))
        yield library


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("ERR-4471", "ERR-4471"),
        ("err4417", "ERR-4417"),
        ("What went wrong with the pump in ERR-1744?", "ERR-1744"),
        ("2018-23-51", "ERR-3593"),
        ("2018–51–23", "ERR-1661"),
    ],
)
def test_an_identifier_finds_its_record_first(tickets, query, expected):
    assert tickets.search(query)[0].document_id == expected


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("where", "batches"), [({"batch": 4}, {4}), ({"id": {"$ne": "ERR-7"}}, None)]
)
def test_narrow_and_broad_filters_apply_before_the_cut(tickets, mode, where, batches):
    hits = tickets.search("pump fault ERR-7", k=150, mode=mode, where=where)
    assert len(hits) == 150
    assert "ERR-7" not in [hit.document_id for hit in hits]
    assert batches in (None, {hit.fields["batch"] for hit in hits})


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"points": {"$gte": 91}}, "w2 w3"),
        ({"points": {"$gt": 87, "$lt": 94}}, "w2 w4"),
        ({"points": "90"}, "w4"),
        ({"Country": "US"}, "w2"),
        ({"country": {"$in": ["US", "Italy"]}, "price": {"$lte": 100}}, "w2"),
        ({"$or": [{"country": "US"}, {"points": 87}]}, "w1 w2"),
        ({"source": "wines.csv", "price": {"$nin": [15, 65]}}, "w3 w4"),
        ({"tasted": {"$gte": "2020-06-30", "$lte": date(2020, 12, 31)}}, "w2 w3"),
        ({"tasted": {"$gte": "2020-06-30 00:00", "$lt": "2020-12-31T00:00:00"}}, "w2"),
        ({"tasted": 2020}, "w2 w3"),
        ({"winery": {"$contains": "a Br"}}, "w3"),
        ({"document_id": "w1"}, "w1"),
        ({"country": "'; DROP TABLE documents; --"}, ""),
        ({"country": {"$in": []}}, ""),
    ],
)
def test_filters(handbook, where, expected):
    assert [document.document_id for document in handbook.documents(where)] == expected.split()
    assert (
        sorted(hit.document_id for hit in handbook.search("wine", where=where)) == expected.split()
    )


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"pionts": 90}, "Did you mean 'points'"),
        ({"points": {"$near": 90}}, "Unknown operator"),
        ({"points": {"$gte": "many"}}, "holds number values"),
        ({"country": {"$gte": 5}}, "holds text values"),
        ({"tasted": {"$gte": "1/2/2020"}}, "Write dates as"),
        ({"points": {"$in": 90}}, "takes a list"),
        ({"points": None}, "Cannot compare"),
        ({"$or": []}, "takes a list"),
        ("points>90", "A filter is a dict"),
    ],
)
def test_a_bad_filter_names_its_fault(handbook, where, message):
    with pytest.raises(RagError, match=message):
        handbook.search("wine", where=where)


@pytest.mark.parametrize("options", [{"k": 0}, {"mode": "fuzzy"}])
def test_bad_arguments(handbook, options):
    with pytest.raises(RagError, match=next(iter(options))):
        handbook.search("wine", **options)


def test_per_document_keeps_each_documents_best_chunk(handbook):
    every, best = (handbook.search("drone battery", k=4, per_document=p) for p in (False, True))
    assert len({hit.document_id for hit in every}) == 1
    assert len({hit.document_id for hit in best}) == 4
    assert best[0] == every[0]


def test_the_sparse_half_can_be_tfidf(handbook):
    with Library(handbook.path, sparse="tfidf", dense_weight=0) as library:
        # Only BM25 stems, so only it matches the plural.
        assert library.search("deposits")[0].score == 0
        assert library.search("deposit")[0].page == 2


def test_copies_of_a_file_do_not_crowd_the_results(library, folder):
    for number in range(5):
        (folder / f"copy{number}.txt").write_text("Kettles must be descaled every month.")
    (folder / "other.txt").write_text("Kettles come in red and blue.")
    ingest(library, folder)
    assert len({hit.text for hit in library.search("descale a kettle", k=2)}) == 2


def test_different_files_that_share_a_passage_are_all_found(library, folder):
    for name in ("north", "south"):
        (folder / f"{name}.md").write_text(f"# Flat\n\nThe {name} wing.\n\n## Pets\n\nNo pets.")
    ingest(library, folder)
    assert len(library.search("pets", mode="bm25")) == 2


def test_a_small_number_finds_the_record_that_it_numbers(library, folder):
    orders = [{"id": n, "text": f"Parcel of {500 - n} screws."} for n in range(1, 500)]
    ingest(library, write_records(folder / "orders.jsonl", orders))
    for query in ("417", "Who placed order 417?"):
        assert library.search(query)[0].document_id == "417"


def test_a_range_never_leaves_out_ambiguous_dates_in_silence(library, folder):
    (folder / "a.csv").write_text("Day,n\n2024-05-01,1\n")
    (folder / "b.csv").write_text("Day,n\n01/02/2024,2\n")
    ingest(library, folder)
    with pytest.raises(RagError, match="--date-order"):
        library.documents({"day": {"$gte": 2024}})
    ingest(library, folder, date_order="day-first")
    assert len(library.documents({"day": {"$gte": 2024}})) == 2


def test_reference_lists_rank_below_body_text(library, folder):
    (folder / "paper.md").write_text(
        "# Ice\n\n## Findings\n\nThe survey showed that glacier retreat has doubled.\n\n"
        "## References\n\nGlacier retreat. 2019.\n\nGlacier retreat, measured. 2021.\n"
    )
    ingest(library, folder)
    assert "doubled" in library.search("glacier retreat")[0].text


def test_the_retriever_is_a_langchain_retriever(handbook):
    retriever = handbook.as_retriever(k=2)
    assert isinstance(retriever, BaseRetriever)
    assert [d.metadata["page"] for d in retriever.invoke("late fee", k=1)] == [2]
    assert retriever.invoke("tannins", where={"points": 94})[0].metadata["country"] == "Italy"


def test_the_odd_one_among_thousands_alike_is_found(tmp_path):
    notes = [Document(f"Note {n} on lamps.") for n in range(4100)]
    with Library(tmp_path / "large") as library:
        ingest(library, notes, Document("Otters eat clams."))
        assert library.search("otters")[0].text == "Otters eat clams."
        expected = library.search("lamps", k=200, mode="dense")[0].score
    for graph_file in (tmp_path / "large").glob("index-chroma/*/*.bin"):
        graph_file.write_bytes(b"damaged")
    with Library(tmp_path / "large") as library:
        assert library.search("lamps", mode="dense")[0].score >= expected - 1e-4


def test_threads_get_their_own_results(handbook):
    queries = ["late fee", "drone weight", "telescope", "tannins"] * 20
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda query: handbook.search(query)[0].text, queries))
    assert found == [handbook.search(query)[0].text for query in queries]
