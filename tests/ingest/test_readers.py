import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from ingest.readers import content, is_supported, read_file
from rag.errors import SourceError

FRENCH = "Molière est né à Paris. « L’œuvre » coûte 5 €, et il a été joué très souvent.\n"
RUSSIAN = "В гимназии он не был в числе первых учеников, но любил математику и латынь.\n"


def read(folder, name, data):
    path = folder / name
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    (document,) = read_file(path).documents
    return document


def test_a_text_file_is_one_document(tmp_path):
    document = read(tmp_path, "late_fees-2024-03.TXT", "One  line\r\n\r\nTwo\rThree")
    assert document.text == "One  line\n\nTwo\nThree"
    assert document.source == document.document_id == str(tmp_path / "late_fees-2024-03.TXT")
    assert document.fields == {
        "name": "late_fees-2024-03.TXT",
        "type": "txt",
        "folder": tmp_path.name,
        "title": "late fees 2024-03",
    }


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("é", "utf-8"),
        ("£5", "utf-8"),
        ("a ~{ab~} 1+AGE-2", "utf-8"),
        pytest.param("plain words\n" * 30_000 + "café", "utf-8", id="late-accent"),
        (FRENCH, "utf-8-sig"),
        (FRENCH, "cp1252"),
        (FRENCH, "utf-16"),
        (FRENCH, "utf-16-le"),
        (RUSSIAN, "cp1251"),
        ("山田太郎は東京都新宿区に住んでいます。", "cp932"),
    ],
)
def test_encodings(tmp_path, text, encoding):
    assert read(tmp_path, "a.txt", text.encode(encoding)).text == text


def test_terminal_colours_and_stray_nuls_are_dropped(tmp_path):
    assert read(tmp_path, "a.log", "\x1b[31mERROR\x1b[0m disk\n").text == "ERROR disk\n"
    assert read(tmp_path, "b.log", "word " * 100 + "\0end").text == "word " * 100 + "end"


def test_gzipped_files(tmp_path):
    document = read(tmp_path, "notes.md.GZ", gzip.compress(b"Packed."))
    assert (document.text, document.title, document.fields["type"]) == ("Packed.", "notes", "md")
    assert read(tmp_path, "unpacked.txt.gz", "Plain.").text == "Plain."


def test_markdown_headings(tmp_path):
    text = "# The *real* `title`\n\n```\n# a comment\n```\n\nFees\n----\n\n### [Late](x.md) ###\n"
    document = read(tmp_path, "a.md", text)
    assert (document.text, document.title) == (text, "The real title")
    assert document.headings == (
        (0, 1, "The real title"),
        (text.index("Fees"), 2, "Fees"),
        (text.index("### ["), 3, "Late"),
    )


def test_markdown_front_matter(tmp_path):
    text = "---\ntitle: 'Fees: a guide'\nauthor: [Ann, Bo]\ndate: 5 March 2024\n---\n# Start\n"
    document = read(tmp_path, "a.md", text)
    assert document.title == "Fees: a guide"
    assert (document.fields["author"], document.fields["date"]) == ("Ann, Bo", "2024-03-05")
    assert document.headings == ((text.index("# Start"), 1, "Start"),)
    assert read(tmp_path, "b.md", "---\ntitle: [broken\n---\n# Start\n").title == "Start"


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.txt", b"", "empty"),
        ("a.md", b"\xef\xbb\xbf \n", "empty"),
        ("a.csv", b"name,price\n", "empty"),
        ("a.csv", b",,\n,,\n", "empty"),
        ("a.txt", bytes(range(256)) * 8, "binary content"),
        ("a.txt.gz", gzip.compress(b"words " * 100, mtime=0)[:-12], "damaged"),
        ("a.pdf", b"<html>Not found</html>", "damaged"),
        ("a.jsonl", b"plain words\n", "line 1: not valid JSON"),
        ("a.exe", b"MZ", "unsupported type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_give_the_reason_alone(tmp_path, name, data, reason):
    with pytest.raises(SourceError, match=reason) as refusal:
        read(tmp_path, name, data)
    assert str(tmp_path) not in str(refusal.value)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(SourceError, match="no such file"):
        read_file(tmp_path / "gone.txt")
    (tmp_path / "folder.txt").mkdir()
    with pytest.raises(SourceError, match="not a regular file"):
        read_file(tmp_path / "folder.txt")


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MAX_FILE_BYTES", content.MEGABYTE)
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", content.MEGABYTE)
    large = b"a" * (content.MEGABYTE + 1)
    with pytest.raises(SourceError, match="limit of 1 MB;"):
        read(tmp_path, "a.txt", large)
    with pytest.raises(SourceError, match="limit of 1 MB when unpacked"):
        read(tmp_path, "a.txt.gz", gzip.compress(large))


def test_is_supported():
    assert all(is_supported(Path(name)) for name in ("a.PDF", "a.b.csv.gz", "a.ndjson", "a.rst"))
    assert not any(is_supported(Path(name)) for name in ("a.gz", "a.tar.gz", "csv", "a.exe"))


def test_format_libraries_load_on_first_use():
    check = "import sys, ingest.readers; assert not {'pypdfium2', 'chardet'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=Path(__file__).parents[2])
