"""Answers with quotes until the chat model is ready."""

import threading

from rag.chain import Chain, build_chain
from rag.errors import RagError
from rag.progress import log


class Standby:
    def __init__(self, chain: Chain) -> None:
        self.wanted = chain
        self.current = build_chain(chain.library, "none")
        self.problem: str | None = None
        threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        try:
            self.current.load_models()
            self.wanted.load_models()
            self.current = self.wanted
        except RagError as error:
            self.problem = str(error)
            log.error("%s", error)
