"""The page's layout and events."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from rag.answering.answer import Answer
from rag.errors import RagError
from ui.window.rendering import answer_html, error_html, question_html, status_html
from ui.window.standby import Standby

Messages = list[dict[str, Any]]

TITLE = "<h2>Concord</h2>"
STYLE = """
.gradio-container { max-width: 920px !important; width: 100%; margin: 0 auto; }
.reply { padding: .4em; }
.reply .declined { font-weight: 600; }
.reply .draft, .remark, .reply .label { opacity: .75; }
.reply .draft { font-style: italic; }
.remark { font-size: .9em; }
.reply .label { margin-top: .8em; font-size: .8em; text-transform: uppercase; }
.reply .source { margin-top: .8em; font-size: .9em; overflow-wrap: anywhere; }
.reply blockquote { margin: .2em 0 0 !important; border-left: 3px solid var(--primary-400); }
.problem { color: var(--error-text-color); }
"""


def build_page(standby: Standby) -> gr.Blocks:
    def reply(question: str, turns: list[tuple[str, Answer | str]]) -> Iterator[Messages]:
        """`turns` belongs to one browser tab. A failed turn holds the message of its error."""
        history = [
            message
            for asked, answer in turns
            if isinstance(answer, Answer)
            for message in (("user", asked), ("assistant", answer.text))
        ]
        if not question.strip():
            yield _shown(turns)
            return
        answer = Answer()
        turns.append((question, answer))
        position = len(turns) - 1
        yield _shown(turns, is_finished=False)
        try:
            request = {"question": question, "history": history, "drafts": True}
            for piece in standby.current.stream(request):
                turns[position] = (question, answer := answer + piece)
                yield _shown(turns, is_finished=False)
        except RagError as error:
            turns[position] = (question, str(error))
        yield _shown(turns)

    with gr.Blocks(title="Concord", analytics_enabled=False, fill_height=True) as page:
        status = gr.HTML(TITLE, elem_id="status", padding=False)
        chat = gr.Chatbot(
            show_label=False,
            label="Conversation",
            placeholder="Ask about your documents. Each answer shows where it is from.",
            height="70vh",
            buttons=[],
            latex_delimiters=[],
            feedback_options=None,
        )
        box = gr.Textbox(
            show_label=False,
            label="Question",
            placeholder="Ask a question",
            autofocus=True,
            submit_btn=True,
            elem_id="question",
        )
        asked, turns = gr.State(""), gr.State([])
        quietly: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
        taken = box.submit(lambda question: ("", question), box, [box, asked], **quietly)
        answering = taken.then(reply, [asked, turns], chat, concurrency_limit=4, **quietly)
        chat.clear(list, None, turns, cancels=[answering], **quietly)
        gr.on(
            [page.load, gr.Timer(2).tick],
            lambda: TITLE + status_html(standby),
            None,
            status,
            **quietly,
        )
    return page


def _shown(turns: list[tuple[str, Answer | str]], is_finished: bool = True) -> Messages:
    messages = []
    for number, (asked, answer) in enumerate(turns, 1):
        if isinstance(answer, Answer):
            html = answer_html(answer, is_finished or number < len(turns))
        else:
            html = error_html(answer)
        messages += [
            {"role": "user", "content": question_html(asked)},
            {"role": "assistant", "content": html},
        ]
    return messages
