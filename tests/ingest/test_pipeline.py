import os
import shutil
import threading
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from tokenizers import Tokenizer

from ingest import follow, ingest, remove
from rag import Library, RagError
from rag.models import hub
from tests.samples import DRONES, EMBEDDER, LEASE_PAGES, indexed_chunks, write_pdf, write_records

HOSTED = "openai-compatible:embedder"


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged


def texts(library, query, mode="bm25"):
    return [hit.text for hit in library.search(query, mode=mode)]


def embedded(provider):
    found = [text for request in provider.requests for text in request.body["input"]]
    provider.requests.clear()
    return found


def test_added_edited_and_deleted_files_reach_every_index(library, folder):
    for name in ("otters", "owls", "ants"):
        (folder / f"{name}.txt").write_text(f"All about {name}.")
    assert counts(ingest(library, folder)) == (3, 0, 0, 0)
    (folder / "otters.txt").write_text("All about badgers")
    (folder / "owls.txt").unlink()
    assert counts(ingest(library, folder)) == (0, 1, 1, 1)
    for mode in ("hybrid", "dense", "tfidf"):
        assert sorted(texts(library, "all about owls", mode)) == [
            "All about ants.",
            "All about badgers",
        ]
    assert len(indexed_chunks(library.path)) == 2


def test_only_a_named_folder_loses_its_vanished_files(library, folder, tmp_path):
    (folder / "a.txt").write_text("Alpha.")
    (sibling := tmp_path / "docs2").mkdir()
    (sibling / "b.txt").write_text("Beta.")
    ingest(library, folder, sibling)
    (sibling / "b.txt").unlink()
    assert ingest(library, folder).removed == 0
    shutil.rmtree(sibling)
    (folder / "c.txt").write_text("Gamma.")
    with pytest.raises(RagError, match="docs2"):
        ingest(library, folder, sibling)
    assert [document.text for document in library.documents()] == ["Alpha.", "Beta."]


def test_the_empty_mount_point_of_an_unplugged_drive_removes_nothing(library, folder):
    (folder / "a.txt").write_text("On the drive.")
    ingest(library, folder)
    # Mounting needs privileges, so the record is made to say that the file was on another device.
    with library.storage.catalog.writing() as db:
        db.execute("UPDATE sources SET stamp = ?", (str(folder.stat().st_dev + 1),))
    (folder / "a.txt").unlink()
    with pytest.raises(RagError, match="Connect the drive"):
        ingest(library, folder)
    assert len(library.documents()) == 1


def test_unchanged_renamed_and_lightly_edited_files_reuse_their_vectors(provider, folder):
    paragraphs = [f"Paragraph {n} tells of the number {n * n}. " * (3 + n % 5) for n in range(120)]
    (folder / "long.txt").write_text("\n\n".join(paragraphs))
    with Library("library", embedding_model=HOSTED) as library:
        ingest(library, folder)
        first = embedded(provider)
        os.utime(folder / "long.txt", (0, 0))
        assert counts(ingest(library, folder)) == (0, 0, 0, 1)
        moved = (folder / "long.txt").rename(folder / "a much longer name.txt")
        assert counts(ingest(library, folder)) == (1, 0, 1, 0)
        assert embedded(provider) == []
        moved.write_text("\n\n".join(["A new opening sentence. " * 9, *paragraphs]))
        ingest(library, folder)
        assert 0 < len(embedded(provider)) <= len(first) / 5


def test_a_bad_file_is_named_and_stops_nothing(library, folder):
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7 half a download")
    (folder / "empty.txt").touch()
    (folder / "program.exe").write_bytes(b"MZ")
    (folder / "good.txt").write_text("Still read.")
    os.mkfifo(folder / "pipe.txt")
    report = ingest(library, folder)
    reasons = {os.path.basename(s.source): s.reason for s in report.skipped}  # noqa: PTH119
    assert report.added == 1
    assert reasons.keys() == {"broken.pdf", "empty.txt", "program.exe", "pipe.txt"}
    assert "damaged" in reasons["broken.pdf"]
    assert set(library.status().skipped) == set(report.skipped)


def test_a_file_that_turns_unreadable_keeps_its_text_and_is_flagged(library, folder):
    good = write_pdf(folder / "lease.pdf", LEASE_PAGES).read_bytes()
    ingest(library, folder)
    (folder / "lease.pdf").write_bytes(good[:40])
    assert len(ingest(library, folder).skipped) == len(library.status().skipped) == 1
    assert library.search("late fee")[0].page == 2
    (folder / "lease.pdf").write_bytes(good)
    assert ingest(library, folder).skipped == library.status().skipped == []


def test_a_parser_that_overruns_costs_only_its_file(folder):
    write_pdf(folder / "slow.pdf", LEASE_PAGES)
    (folder / "text.txt").write_text("Quick.")
    with Library("library", read_timeout=0.001) as library:
        report = ingest(library, folder)
    assert report.added == 1
    assert "RAG_READ_TIMEOUT" in report.skipped[0].reason
    with Library("library") as library:
        assert counts(ingest(library, folder)) == (1, 0, 0, 1)


def test_hidden_files_outside_links_and_the_library_are_left_out(folder, tmp_path):
    (tmp_path / "secret.txt").write_text("Secret.")
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")
    (folder / "loop").symlink_to(folder)
    (folder / ".git").mkdir()
    (folder / ".git" / "notes.txt").write_text("Hidden.")
    (folder / "open.txt").write_text("Open.")
    with Library(folder / "index") as library:
        ingest(library, folder)
        report = ingest(library, folder)
        assert [document.text for document in library.documents()] == ["Open."]
        assert library.status().skipped == report.skipped
    assert [skipped.reason for skipped in report.skipped] == ["a link that leads out of the folder"]


def test_rows_are_documents_even_when_their_text_is_equal(library, folder):
    rows = [{"stars": n, "text": "Works well."} for n in (4, 5)]
    ingest(library, write_records(folder / "reviews.jsonl", rows))
    assert [(h.document_id, h.fields) for h in library.search("works")] == [
        ("1", {"stars": 4}),
        ("2", {"stars": 5}),
    ]


def test_reading_options_last_through_a_plain_sync(library, folder):
    (table := folder / "t.csv").write_text("day,note\n01/02/2024,First\n")
    ingest(library, table, date_order="day-first", text_columns=["note"])
    table.write_text("day,note\n01/02/2024,Second\n")
    ingest(library, folder)
    assert [(d.text, d.fields) for d in library.documents()] == [("Second", {"day": "2024-02-01"})]


def test_langchain_documents_are_known_by_id_or_by_content(library):
    metadata = {"source": "notes", "day": date(2024, 1, 2), "who": {"team": "ops"}, "tags": ["a"]}
    ingest(library, Document("Old text.", id="n1", metadata=metadata), Document("No id."))
    report = ingest(
        library, [Document("New text.", id="n1", metadata=metadata), Document("No id.")]
    )
    assert counts(report) == (0, 1, 0, 1)
    assert sorted(document.text for document in library.documents()) == ["New text.", "No id."]
    where = {"day": "2024-01-02", "who.team": "ops", "tags": {"$contains": "a"}}
    assert [document.document_id for document in library.documents(where)] == ["n1"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_loader_keeps_its_page_numbers(library, folder):
    from langchain_community.document_loaders import PyPDFLoader

    ingest(library, PyPDFLoader(str(write_pdf(folder / "lease.pdf", LEASE_PAGES))))
    hit = library.search("late fee")[0]
    assert (hit.source, hit.page) == (str(folder / "lease.pdf"), 2)


def test_chunks_follow_headings_and_are_found_by_them(library, folder):
    (folder / "drones.md").write_text(DRONES)
    ingest(library, folder)
    hit = library.search("weather", mode="bm25")[0]
    assert hit.context == "Drones > Cold weather"
    assert hit.text == DRONES[DRONES.index("## Cold") :].strip()


PIECES = ["The tide came in. ", "word ", "\n\n", "東京都庁舎", "x9/" * 30, "🙂", "é́", "a" * 150]


@settings(
    max_examples=12,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 120)), min_size=1, max_size=8))
def test_chunks_cover_the_text_and_fit_the_model(library, parts):
    text = "".join(piece * times for piece, times in parts)
    ingest(library, Document(text, id="only", metadata={"title": "Tides " * 80}))
    chunks = sorted(library.search("tide", k=10_000, mode="dense"), key=lambda hit: hit.start)
    stored = library.documents()[0].text
    tokenizer = Tokenizer.from_file(str(hub.fetch(EMBEDDER).folder / "tokenizer.json"))
    tokenizer.no_truncation()
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(stored.split())
    for chunk in chunks:
        assert stored[chunk.start : chunk.end] == chunk.text
        assert len(tokenizer.encode(f"{chunk.context}\n{chunk.text}")) <= 256


def test_long_prose_is_cut_between_sentences(library):
    ingest(
        library, Document(" ".join(f"Dr. Who met visitor {n}, e.g. at noon." for n in range(200)))
    )
    chunks = texts(library, "visitor")
    assert len(chunks) > 5
    assert all(chunk.startswith("Dr.") and chunk.endswith("noon.") for chunk in chunks)


def test_keywords_work_while_embedding_is_pending(provider, folder):
    (folder / "a.txt").write_text("Otters eat clams.")
    with Library("library", embedding_model=HOSTED, hosted_retries=0) as library:
        provider.fail(500)
        ingest(library, folder, wait=False)
        library.background.submit(int).result()
        assert library.status().pending == 1
        assert texts(library, "clams", "hybrid") == ["Otters eat clams."]
        ingest(library, folder, wait=False)
    with Library("library", embedding_model=HOSTED) as library:
        assert texts(library, "clams", "dense") == ["Otters eat clams."]


def test_removed_text_is_gone_from_every_file(library, folder):
    (folder / "keep.txt").write_text("Ordinary words stay.")
    (folder / "edit.txt").write_text("The password is qzxjvkwpf.")
    (folder / "gone.txt").write_text("The other one is mbvcxzqgh.")
    ingest(library, folder)

    def stored():
        return b"".join(path.read_bytes() for path in library.path.rglob("*") if path.is_file())

    assert b"qzxjvkwpf" in stored()
    (folder / "edit.txt").write_text("The password is withheld.")
    ingest(library, folder)
    assert remove(library, folder / "gone.txt").removed == 1
    assert b"zxjvkwpf" not in stored()
    assert b"bvcxzqgh" not in stored()
    assert texts(library, "ordinary") == ["Ordinary words stay."]
    assert (folder / "gone.txt").exists()
    with pytest.raises(RagError, match="holds nothing"):
        remove(library, folder / "gone.txt")


def test_following_a_folder(library, folder):
    reports = follow(library, folder, stop=threading.Event())
    assert counts(next(reports)) == (0, 0, 0, 0)
    (folder / "new.txt").write_text("Just arrived.")
    assert next(reports).added == 1
    (folder / "new.txt").unlink()
    assert next(reports).removed == 1
    reports.close()
