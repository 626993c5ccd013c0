"""Runs parsing libraries in a child process, so that a crash or a hang costs only one file."""

import pickle
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from ingest.readers import Reading, ReadOptions, has_own_parser, read_file
from rag.errors import SourceError
from rag.processes import python_command, python_environment


class IsolatedReader:
    def __init__(self, seconds: float) -> None:
        """A file gets this many seconds, and as many again for each megabyte."""
        self._seconds = seconds
        self._child: subprocess.Popen[bytes] | None = None

    def read(self, path: Path, options: ReadOptions) -> Reading:
        if not has_own_parser(path):
            return read_file(path, options)
        limit = self._seconds * (1 + path.stat().st_size / 1e6)
        child = self._child = self._child or subprocess.Popen(
            python_command("ingest.reader_process"),
            env=python_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert child.stdin and child.stdout
        is_late = threading.Event()

        def stop() -> None:
            is_late.set()
            child.kill()

        watchdog = threading.Timer(limit, stop)
        watchdog.start()
        try:
            child.stdin.write(pickle.dumps((path, options)))
            child.stdin.flush()
            result = pickle.load(child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            # Not a SourceError: a busy or short-of-memory computer may be the cause, so try again.
            if is_late.is_set():
                raise OSError(f"took over {limit:.0f} s to read; raise RAG_READ_TIMEOUT") from None
            raise OSError("its parser crashed; the file may be damaged") from None
        finally:
            watchdog.cancel()
        if isinstance(result, str):
            raise SourceError(result)
        return result

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(OSError), child:
                child.kill()
