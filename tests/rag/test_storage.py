import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from ingest import ingest, reembed
from rag import Library, RagError
from tests.samples import indexed_chunks, rag, rag_json, write_records

HOSTED = "openai-compatible:embedder"


@pytest.fixture
def stored(folder, tmp_path):
    """A closed library, large enough for Chroma to have written its graph, whose file is gone."""
    notes = [{"text": f"Note {number} on lamps."} for number in range(1100)]
    with Library(tmp_path / "library") as library:
        ingest(library, write_records(folder / "n.jsonl", [*notes, {"text": "Otters eat clams."}]))
    shutil.rmtree(folder)
    return tmp_path / "library"


def delete(path):
    path.unlink()


def truncate(path):
    path.write_bytes(path.read_bytes()[:7])


def scramble(path):
    path.write_bytes(bytes(range(200, 216)) * (path.stat().st_size // 16))


def test_damaged_indexes_are_rebuilt_from_the_catalog(stored, tmp_path):
    harms = [("index-*/**/*", delete), ("index-*/**/*.*", truncate), ("index-*/**/*.*", scramble)]
    harms += [("**/*.bin", delete), ("**/*.bin", scramble), ("**/*.idx", scramble)]
    for number, (pattern, harm) in enumerate(harms):
        copy = shutil.copytree(stored, tmp_path / f"moved{number}")
        for path in filter(Path.is_file, list(copy.glob(pattern))):
            harm(path)
        with Library(copy) as library:
            for mode in ("bm25", "dense", "hybrid"):
                assert library.search("otters", mode=mode)[0].text == "Otters eat clams."
            ingest(library)
        assert len(indexed_chunks(copy)) == 1101, (pattern, harm)


def test_searching_leaves_the_indexes_as_they_are(stored):
    [marker] = (stored / "index-chroma").glob("generation*")
    written = marker.stat().st_mtime_ns
    for _ in range(3):
        with Library(stored) as library:
            assert library.search("otters", mode="dense")[0].text == "Otters eat clams."
    assert marker.stat().st_mtime_ns == written


def test_another_embedding_model_is_refused_until_reembedded(stored, provider, monkeypatch):
    with pytest.raises(RagError, match=f"rag reembed {HOSTED} --library"):
        Library(stored, embedding_model=HOSTED)
    assert reembed(stored, HOSTED).embedding_model == HOSTED
    with Library(stored, embedding_model=HOSTED) as library:
        assert library.search("otters eat", mode="dense")[0].text == "Otters eat clams."
    provider.requests.clear()
    monkeypatch.delenv("RAG_EMBEDDING_MODEL")
    with Library(stored) as library, pytest.raises(RagError, match="only when named"):
        library.search("private question")
    assert provider.requests == []


def test_a_newer_format_is_refused_untouched(library):
    library.close()
    with closing(sqlite3.connect(library.path / "catalog.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in library.path.iterdir()}
    with pytest.raises(RagError, match="Upgrade Concord"):
        Library(library.path)
    assert {path: path.read_bytes() for path in library.path.iterdir()} == before


def test_what_is_not_a_library_gives_a_clear_error(folder):
    (folder / "catalog.sqlite").write_text("not a database, but long enough to look like one")
    for path in (folder, folder / "catalog.sqlite"):
        with pytest.raises(RagError, match="Cannot use the library"):
            Library(path)


def test_writers_in_two_processes_take_turns_and_see_each_other(library, folder):
    def notes(word):
        return write_records(
            folder / f"{word}.jsonl", [{"text": f"{word} {n}"} for n in range(120)]
        )

    ingest(library, notes("apples"))
    library.search("apples")
    assert rag("ingest", notes("boats"), "--library", library.path).returncode == 0
    assert library.search("boats", mode="dense")[0].text.startswith("boats")
    ingest(library, notes("clouds"))
    [hit] = rag_json("search", "boats 7", "-k", 1, "--mode", "dense", "--library", library.path)
    assert hit["text"] == "boats 7"
    library.close()
    assert len(indexed_chunks(library.path)) == 360


NAMES = st.sampled_from(["a.txt", "b.txt", "c.md"])


class FolderAndLibrary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.folder = self.root / "docs"
        self.folder.mkdir()
        self.library = Library(self.root / "library")

    @rule(name=NAMES, text=st.sampled_from(["Otters swim.", "Owls hunts.", "Ants march."]))
    def write(self, name, text):
        (self.folder / name).write_text(text)

    @rule(name=NAMES, new_name=NAMES)
    def rename(self, name, new_name):
        if (self.folder / name).exists():
            (self.folder / name).replace(self.folder / new_name)

    @rule(name=NAMES)
    def delete(self, name):
        (self.folder / name).unlink(missing_ok=True)

    @rule()
    def reopen(self):
        self.library.close()
        self.library = Library(self.root / "library")

    @invariant()
    def disk_catalog_and_indexes_agree(self):
        ingest(self.library, self.folder)
        on_disk = {str(path.resolve()): path.read_text() for path in self.folder.iterdir()}
        assert {d.source: d.text for d in self.library.documents()} == on_disk
        assert sorted(text for _, text in indexed_chunks(self.library.path)) == sorted(
            on_disk.values()
        )

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.root)


TestFolderAndLibrary = FolderAndLibrary.TestCase
TestFolderAndLibrary.settings = settings(
    max_examples=8, stateful_step_count=12, derandomize=True, deadline=None, database=None
)
