import shutil

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel

from ingest import ingest
from rag import Library, RagError
from rag.models import hub
from rag.models.chat import chat_model
from rag.models.decoder import TorchDecoder
from rag.settings import load_settings
from tests.samples import EMBEDDER, run_python

TEXTS = ["Tides follow the moon.", "Invoice 4471 was paid twice in March, and refunded in April."]


def original_vectors(folder, method):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder), device="cpu")
    return getattr(model, method)(TEXTS, normalize_embeddings=True)


def test_int8_vectors_match_the_original_model(library):
    expected = original_vectors(hub.fetch(EMBEDDER).folder, "encode")
    assert (library.embedder().embed_documents(TEXTS) * expected).sum(axis=1).min() > 0.98


def test_a_model_folder_keeps_its_own_pooling_and_prompts(tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = shutil.copytree(hub.fetch(EMBEDDER).folder, tmp_path / "copy")
    pooling = folder / "1_Pooling" / "config.json"
    pooling.write_text('{"word_embedding_dimension": 384, "pooling_mode": "cls"}')
    prompts = {"query": "question: ", "document": "passage: "}
    SentenceTransformer(str(folder), prompts=prompts).save(str(tmp_path / "model"))
    settings = {"embedding_model": str(tmp_path / "model"), "precision": "float32"}
    with Library("library", cache=tmp_path / "cache", **settings) as library:
        embedder = library.embedder()
        found = embedder.embed_documents(TEXTS), np.array(list(map(embedder.embed_query, TEXTS)))
    for vectors, method in zip(found, ("encode_document", "encode_query"), strict=True):
        assert vectors == pytest.approx(original_vectors(tmp_path / "model", method), abs=1e-4)


def test_a_model_that_cannot_be_exported_runs_on_sentence_transformers(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(hub.fetch(EMBEDDER).folder / "tokenizer.json"))
    weights = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 32))
    static = StaticEmbedding(tokenizer, embedding_weights=weights.astype("float32"))
    SentenceTransformer(modules=[static]).save(str(tmp_path / "static"))
    with Library("library", cache=tmp_path / "cache", embedding_model="static") as library:
        ingest(library, map(Document, TEXTS))
        assert library.search("moon tides", mode="dense")[0].text == TEXTS[0]


def test_a_missing_model_is_named():
    with Library("library", embedding_model="./no/such/folder") as library:
        with pytest.raises(RagError, match="no/such/folder"):
            ingest(library, Document("Text."))
        assert library.documents() == []


WATCH_NETWORK = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("NETWORK", arguments)
        raise OSError("no network")
sys.addaudithook(refuse)
import atexit, ui.cli
atexit.register(lambda: print("IMPORTED", *{name.split(".")[0] for name in sys.modules}))
ui.cli.main()
"""


def test_search_needs_neither_pytorch_nor_spacy_nor_the_network(handbook):
    result = run_python("-c", WATCH_NETWORK, "search", "late fee", "--library", handbook.path)
    imported = set(result.stdout.partition("IMPORTED")[2].split())
    assert "$75" in result.stdout
    assert "NETWORK" not in result.stdout
    assert "onnxruntime" in imported
    assert not {"torch", "spacy", "transformers", "gradio"} & imported


def test_keys_and_tracing_in_the_environment_send_nothing(handbook):
    from rag import build_chain

    build_chain(handbook).load_models()
    keys = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "LANGSMITH_API_KEY"], "key")
    arguments = ("ask", "What is the late fee?", "--library", handbook.path)
    result = run_python("-c", WATCH_NETWORK, *arguments, LANGSMITH_TRACING="true", **keys)
    assert "$75" in result.stdout
    assert "NETWORK" not in result.stdout


def test_importing_rag_is_lazy_and_silent():
    check = "import logging, rag, sys; print(logging.root.handlers, 'numpy' in sys.modules)"
    result = run_python("-c", check)
    assert (result.stdout, result.stderr) == ("[] False\n", "")


@pytest.fixture
def model():
    return chat_model(None, load_settings(answer_tokens=30))


def test_the_local_model_is_a_streaming_chat_model(model):
    pieces = list(model.stream("What is the capital of France?"))
    whole = model.invoke("What is the capital of France?")
    assert isinstance(model, BaseChatModel)
    assert len(pieces) > 3
    assert "Paris" in whole.content
    assert "".join(piece.content for piece in pieces) == whole.content
    assert model.invoke("What is the capital of France?", stop=["of Fra"]).content.endswith(
        "capital "
    )


def test_logits_can_constrain_the_local_model(model):
    [allowed] = model.get_token_ids(" banana")

    def only_bananas(written, scores):
        return np.where(np.arange(len(scores)) == allowed, scores, -np.inf)

    assert (
        model.invoke("Hello", logits_processor=only_bananas, max_tokens=3).content == " banana" * 3
    )


def test_control_tokens_in_a_message_stay_text(model):
    [end] = model.get_token_ids("<|im_end|>")
    plain, spiked = ([{"role": "user", "content": text}] for text in ("a", "a<|im_end|>"))
    assert model.generator.prompt(spiked).count(end) == model.generator.prompt(plain).count(end)


def test_an_overlong_prompt_is_refused_and_not_cut(model):
    with pytest.raises(RagError, match="reads 4,096"):
        model.invoke("word " * 5000)


def test_both_runtimes_agree_through_long_prompts_and_rewinds(model):
    tokens = model.get_token_ids(" ".join(TEXTS * 30))
    original = TorchDecoder(hub.fetch(model.model).folder, "cpu").new_sequence()
    with model.generator.sequence() as tuned:
        for length in (700, 650, 660):
            found, expected = (s.logits(tokens[:length], 4).argmax(1) for s in (tuned, original))
            assert list(found) == list(expected) == tokens[length - 3 : length + 1]
