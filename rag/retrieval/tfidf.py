"""TF-IDF cosine with scikit-learn's defaults, on each chunk's own text."""

import sqlite3

import numpy as np

from rag.retrieval.selection import Scores, Selection, top_rows


class TfidfIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._chunks = np.array([row[0] for row in db.execute("SELECT id FROM chunks ORDER BY id")])
        self._vectoriser = TfidfVectorizer()
        texts = (text for (text,) in db.execute("SELECT text FROM chunks ORDER BY id"))
        try:
            self._by_term = self._vectoriser.fit_transform(texts).T.tocsr()
        except ValueError:  # no chunk has a word
            self._by_term = None

    def search(self, query: str, limit: int, selection: Selection | None) -> Scores:
        if self._by_term is None:
            return {}
        cosines = (self._vectoriser.transform([query]) @ self._by_term).sorted_indices()
        chunks, scores = self._chunks[cosines.indices], cosines.data
        if selection is not None:
            allowed = np.isin(chunks, selection.chunks)
            chunks, scores = chunks[allowed], scores[allowed]
        return top_rows(chunks, scores, limit)
