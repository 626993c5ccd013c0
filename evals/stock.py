"""The stock stack: what a tutorial builds from the same packages. It is the baseline."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever

from rag.models import hub

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CHROMA_BATCH = 5000  # langchain-chroma fails on more than 5,461
ANSWER_PROMPT = (
    "Answer the question from the context, in three sentences at most. If the context does not "
    "hold the answer, say that you don't know.\n\nContext:\n{}\n\nQuestion: {}"
)


def embeddings() -> Embeddings:
    from langchain_huggingface import HuggingFaceEmbeddings

    folder = str(hub.fetch(EMBEDDING_MODEL).folder)
    return HuggingFaceEmbeddings(model_name=folder, model_kwargs={"device": "cpu"})


def as_document(document_id: str, title: str, text: str) -> Document:
    return Document(f"{title} {text}".strip(), metadata={"document_id": document_id})


def split(documents: Sequence[Document]) -> list[Document]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    splitter = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200)
    return splitter.split_documents(documents)


def open_store(folder: Path, model: Embeddings) -> Any:
    import chromadb
    from langchain_chroma import Chroma

    settings = chromadb.Settings(_env_file=None, anonymized_telemetry=False)  # type: ignore[call-arg]
    return Chroma(client=chromadb.PersistentClient(folder, settings), embedding_function=model)


def add(store: Any, chunks: Sequence[Document]) -> None:
    for start in range(0, len(chunks), CHROMA_BATCH):
        store.add_documents(chunks[start : start + CHROMA_BATCH])


def stored_chunks(store: Any) -> list[Document]:
    """BM25Retriever stores nothing, so each start reads the chunks back to rebuild it."""
    chunks: list[Document] = []
    while (page := store.get(limit=CHROMA_BATCH, offset=len(chunks)))["ids"]:
        pairs = zip(page["documents"], page["metadatas"], strict=True)
        chunks += [Document(text, metadata=metadata) for text, metadata in pairs]
    return chunks


def retrievers(store: Any, chunks: Sequence[Document], k: int) -> dict[str, BaseRetriever]:
    """The ensemble under the name "stock", and its keyword half."""
    from langchain_classic.retrievers import EnsembleRetriever

    with warnings.catch_warnings(action="ignore"):  # the package announces its retirement
        from langchain_community.retrievers import BM25Retriever

    keywords = BM25Retriever.from_documents(chunks, k=k)
    dense = store.as_retriever(search_kwargs={"k": k})
    ensemble = EnsembleRetriever(retrievers=[keywords, dense], weights=[0.5, 0.5])
    return {"rank-bm25": keywords, "stock": ensemble}


def answer(
    ensemble: BaseRetriever, model: Any, question: str
) -> tuple[list[Document], Iterator[str]]:
    """The top four chunks, and the stream of a chat model that was given them."""
    chunks = ensemble.invoke(question)[:4]
    prompt = ANSWER_PROMPT.format("\n\n".join(chunk.page_content for chunk in chunks), question)
    return chunks, (str(piece.text) for piece in model.stream(prompt))


def local_chat_model(name: str, most_tokens: int) -> Any:
    """A model in a transformers pipeline, as LangChain's documentation sets one up."""
    from langchain_huggingface import ChatHuggingFace, HuggingFacePipeline

    options = {"max_new_tokens": most_tokens, "do_sample": False, "return_full_text": False}
    folder = str(hub.fetch(name).folder)
    pipeline = HuggingFacePipeline.from_model_id(folder, "text-generation", pipeline_kwargs=options)
    return ChatHuggingFace(llm=pipeline, model_id=folder).bind(pipeline_kwargs=options)


if __name__ == "__main__":  # a search from a cold process: FOLDER QUERY
    opened = open_store(Path(sys.argv[1]), embeddings())
    print(len(retrievers(opened, stored_chunks(opened), 10)["stock"].invoke(sys.argv[2])))
