"""Answers and status as HTML. Everything from a document or a model goes through `text`."""

import re

from rag.answering.answer import Answer, Citation
from rag.models.local_chat import LocalChatModel
from rag.progress import running_jobs
from ui.window.standby import Standby
from ui.wording import count, place


def text(untrusted: str) -> str:
    """Every ASCII symbol becomes an entity, which neither HTML nor Markdown acts on."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda m: f"&#{ord(m[0])};", " ".join(untrusted.split()))


def _block(kind: str, html: str) -> str:
    return f'<div class="{kind}">{html}</div>'


def question_html(question: str) -> str:
    return _block("question", text(question))


def error_html(message: str) -> str:
    return _block("problem", text(message))


def _source(number: int, citation: Citation) -> str:
    where = f'<span title="{text(citation.source)}">{text(place(citation, full_path=False))}</span>'
    quotes = (
        f"<blockquote>{text(part)}</blockquote>"
        for part in (citation.quote, citation.details)
        if part
    )
    return _block("source", f"<b>[{number}]</b> {where}{''.join(quotes)}")


def answer_html(answer: Answer, is_finished: bool) -> str:
    draft = f' <span class="draft">Draft, not yet checked: {text(answer.draft)}</span>'
    waiting = "" if is_finished or answer.text else '<span class="draft">Writing…</span>'
    said = text(answer.text) + (draft if answer.draft and not is_finished else waiting)
    parts = [_block("declined" if answer.declined else "answer", said)]
    remarks = list(answer.notes)
    if answer.removed:
        remarks.append(f"Left out {count(len(answer.removed), 'unsupported sentence')}.")
    parts += [_block("remark", text(remark)) for remark in remarks]
    if sources := answer.citations or answer.closest:
        heading = "Closest passages" if answer.declined else "Sources"
        parts.append(_block("label", "Quoted from" if answer.quoted else heading))
        parts += [_source(number, citation) for number, citation in enumerate(sources, 1)]
    return _block("reply", "".join(parts))


def status_html(standby: Standby) -> str:
    library, model = standby.wanted.library, standby.wanted.model
    status = library.status()
    sent = []
    if model is None:
        writer = "Answers are quotes."
    elif isinstance(model, LocalChatModel):
        writer = f"Answers are written by {model.model}."
    else:
        writer = "Answers are written by a hosted model."
        sent.append("Questions and passages go to the hosted chat model.")
    if model is not None and standby.current is not standby.wanted:
        writer = "Answers are quotes until the chat model is ready."
    if status.embedding_revision == "hosted":
        sent.append(f"Documents and questions go to {status.embedding_model}.")
    held = f"{count(status.documents, 'document')} from {count(status.sources, 'source')}"
    unread = f", {len(status.skipped):,} skipped (see rag status)" if status.skipped else ""
    summary = f"{held}{unread}. {writer} {' '.join(sent) or 'Nothing leaves this computer.'}"
    lines = [_block("remark", text(line)) for line in [summary, *map(str, running_jobs())]]
    return "".join(lines) + (error_html(standby.problem) if standby.problem else "")
