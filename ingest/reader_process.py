"""The child process of `ingest.isolation`. It ends when its parent does, by its input closing."""

import os
import pickle
import sys
from contextlib import suppress

from ingest.readers import Reading, read_file
from rag.errors import SourceError


def serve() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints must not mix with the results
    with suppress(EOFError):
        while True:
            result: Reading | str
            try:
                result = read_file(*pickle.load(sys.stdin.buffer))
            except SourceError as error:
                result = str(error)
            results.write(pickle.dumps(result))
            results.flush()


if __name__ == "__main__":
    serve()
