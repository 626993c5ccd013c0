"""Starting one of Concord's modules in a child process."""

import os
import sys


def python_command(module: str, *arguments: str) -> list[str]:
    # -P keeps a user's own `rag.py` or `ingest.py` in the working folder from being imported.
    return [sys.executable, "-P", "-m", module, *arguments]


def python_environment(**variables: str) -> dict[str, str]:
    """The child imports this very copy of Concord, installed or not."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))} | variables
