import random
import signal
import subprocess
import sys
import time

import pytest

from ingest import ingest
from rag import Library
from tests.samples import indexed_chunks, rag, run_python, write_pdf, write_records


def fill(folder, files=6, rows=200, edition=0):
    for number in range(files):
        notes = [
            {"text": f"{folder.name} {number} {row} {edition * (row % 2)}"} for row in range(rows)
        ]
        write_records(folder / f"{number}.jsonl", notes)
    return folder


def start_ingest(folder, path):
    command = [sys.executable, "-m", "ui", "ingest", folder, "--library", path]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def resumed(path, *folders):
    with Library(path) as library:
        library.search("docs")
        ingest(library, *folders)
    return indexed_chunks(path)


@pytest.mark.full
@pytest.mark.timeout(1800)
def test_fifty_kills_each_resume_to_the_chunks_of_a_clean_run(folder, tmp_path):
    clean = [resumed(tmp_path / f"clean{n}", fill(folder, edition=n)) for n in (0, 1)]
    started = time.monotonic()
    assert start_ingest(folder, tmp_path / "timed").wait() == 0
    duration, chance, interrupted = time.monotonic() - started, random.Random(4), 0
    for number in range(150):
        # Every library is killed once in its first ingest and once in an update.
        path, edition = tmp_path / f"library{number // 2}", number % 2
        process = start_ingest(fill(folder, edition=edition), path)
        time.sleep(chance.uniform(0.1, 0.9) * duration)
        process.send_signal(signal.SIGINT if number % 10 == 0 else signal.SIGKILL)
        assert "Traceback" not in process.communicate()[1]
        assert resumed(path, folder) == clean[edition]
        if process.returncode == 0:  # it had finished, so aim earlier
            duration *= 0.9
        elif (interrupted := interrupted + 1) == 50:
            break
    assert interrupted == 50


@pytest.mark.full
def test_simultaneous_writers_and_a_reader_lose_nothing(library, tmp_path):
    folders = [tmp_path / name for name in ("apples", "boats", "clouds")]
    for folder in folders:
        folder.mkdir()
    ingest(library, fill(folders[0], files=1))
    writers = [start_ingest(fill(folder, files=8), library.path) for folder in folders[1:]]
    while any(writer.poll() is None for writer in writers):
        assert library.search("apples 0 5 0", mode="dense")[0].text == "apples 0 5 0"
        time.sleep(0.02)
    assert [writer.returncode for writer in writers] == [0, 0]
    library.close()
    assert len(indexed_chunks(library.path)) == 17 * 200


@pytest.mark.parametrize("most_bytes", [150_000, 1_500_000])
def test_a_disk_that_fills_up_gives_a_clear_error_and_a_library_that_resumes(folder, most_bytes):
    assert rag("ingest", fill(folder, files=1, rows=3)).returncode == 0
    limit = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({most_bytes},) * 2)"
    result = run_python("-c", f"{limit}; import ui.cli; ui.cli.main()", "ingest", fill(folder))
    assert result.returncode == 1
    assert "Error: Cannot" in result.stderr
    assert "Traceback" not in result.stderr
    assert len(resumed(folder.parent / ".rag", folder)) == 1200


def test_a_parser_that_crashes_costs_only_its_file(library, folder, tmp_path, monkeypatch):
    (tmp_path / "broken_install").mkdir()
    (tmp_path / "broken_install" / "mammoth.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path / "broken_install")
    (folder / "a.docx").write_bytes(b"PK")
    write_pdf(folder / "b.pdf", ["Read by a new process."])
    report = ingest(library, folder)
    assert (report.added, len(report.skipped)) == (1, 1)
    assert "crashed" in report.skipped[0].reason
