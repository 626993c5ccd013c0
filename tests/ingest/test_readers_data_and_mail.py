import json
from datetime import date
from decimal import Decimal
from email.message import EmailMessage

import pyarrow as arrow
import pytest
from pyarrow.parquet import write_table

from ingest.readers import read_file
from rag.errors import SourceError

RECORDS = [{"id": "a", "price": 4, "by": {"name": "Ann"}}, {"id": "b", "price": 5}]


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        data = json.dumps(data) if isinstance(data, dict | list) else data
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else bytes(data))
        return read_file(tmp_path / name)

    return read


def message(subject="Rent", body="It is due."):
    mail = EmailMessage()
    mail["From"], mail["To"] = "Zoë <zoe@example.org>", "bo@example.org"
    mail["Subject"], mail["Date"] = subject, "Tue, 05 Mar 2024 10:00:00 +0100"
    mail.set_content(body)
    return mail


@pytest.mark.parametrize(
    ("value", "title"),
    [
        (RECORDS, "a"),
        ({"data": {"items": RECORDS}}, "a"),
        ({"shop": "Oslo", "items": RECORDS}, "a > shop: Oslo"),
        ("\n".join(map(json.dumps, RECORDS)), "a"),
    ],
)
def test_json_records_are_a_table(read, value, title):
    first, second = read("a.json", value).documents
    assert first.fields == {"id": "a", "price": 4, "by.name": "Ann"}
    assert (second.document_id, second.title) == ("b", title)


def test_other_json_is_text_with_paths(read):
    value = {"api": {"tags": ["a", "b"], "on": True, "key": None}, "hosts": [{"port": 80}]}
    (document,) = read("a.json", value).documents
    assert document.text == "api.tags: a, b\napi.on: true\napi.key: null\nhosts[0].port: 80"
    assert "plain text" in read("b.json", '{\n // why\n "a": 1\n}').notes[0]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.json", '[{"a": 1},\n{"a"', "damaged .* line 2"),
        ("a.json", "[]", "empty"),
        ("a.json", "[" * 100 + "]" * 100, "nested over the limit"),
        ("a.ipynb", "{}", "damaged"),
        ("a.parquet", "PAR1 cut short", "damaged"),
        ("a.eml", "plain words", "damaged"),
        ("a.mbox", "plain words", "damaged"),
        ("a.rtf", "plain words", "damaged"),
    ],
)
def test_refusals(read, name, data, reason):
    with pytest.raises(SourceError, match=reason):
        read(name, data)


def test_parquet(tmp_path):
    columns = {
        "sold": [date(2024, 2, 1)],
        "price": [Decimal("1.234")],
        "score": arrow.array([4.2], "float32"),
        "by": [{"tags": ["a", "b"]}],
        "photo": [b"\0"],
    }
    write_table(arrow.table(columns), tmp_path / "a.parquet")
    reading = read_file(tmp_path / "a.parquet")
    (row,) = reading.documents
    assert row.fields == {"sold": "2024-02-01", "price": 1.234, "score": 4.2, "by.tags": ["a", "b"]}
    assert "photo" in reading.notes[0]


def test_notebook(read):
    outputs = [{"text": ["42\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure 1>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Study\n", "Why."]},
        {"cell_type": "code", "source": "# sum\nprint(n)", "outputs": outputs},
    ]
    (document,) = read("a.ipynb", {"cells": cells}).documents
    assert document.text == "# Study\nWhy.\n\n```\n# sum\nprint(n)\n```\n\n```\n42\n```"
    assert document.headings == ((0, 1, "Study"),)


def test_mail_with_attachments(read):
    mail = message("Café")
    mail.add_alternative("<p>It is <b>due</b>.</p>", subtype="html")
    mail.add_attachment("who,review\nAnn,Good.\n", subtype="csv", filename="notes.csv")
    mail.add_attachment(b"MZ", "application", "octet-stream", filename="run.exe")
    mail.add_attachment(message("Earlier", "Pay by May."))
    reading = read("a.eml", mail)
    (document,) = reading.documents
    assert document.text.count("It is due.") == 1
    assert "Attachment: notes.csv\n\nGood.; who: Ann\n" in document.text
    assert document.text.endswith("Pay by May.")
    assert reading.notes == ['The attachment "run.exe" was not read: unsupported type (.exe).']
    wanted = {"from": "Zoë <zoe@example.org>", "to": "bo@example.org", "subject": "Café"}
    assert (wanted | {"date": "2024-03-05", "title": "Café"}).items() <= document.fields.items()


def test_untidy_mail(read):
    stub = message(body="See HTML.")
    stub.add_alternative("<p>The whole offer ends on the first of May.</p>", subtype="html")
    assert read("a.eml", stub).documents[0].text.endswith("first of May.")
    raw = "From: Zoë <a@\nDate: soon\nContent-Type: text/plain; charset=nonsense\n\nDéjà payé."
    (document,) = read("b.eml", raw).documents
    assert document.text == "From: Zoë <a@\nDate: soon\n\nDéjà payé."
    assert "date" not in document.fields


def test_forwarding_is_bounded(read):
    mail = message(body="Innermost")
    for _ in range(7):
        inner, mail = mail, message()
        mail.add_attachment(bytes(inner), "application", "octet-stream", filename="fwd.eml")
    reading = read("a.eml", mail)
    assert "Innermost" not in reading.documents[0].text
    assert "limit of 5 messages" in reading.notes[0]


def test_mailbox(read):
    mails = message("One", "Hi.\n\nFrom now on, pay.\n>From Bo"), message("Two")
    box = b"".join(b"From zoe Tue Mar  5 10:00:00 2024\n" + bytes(mail) + b"\n" for mail in mails)
    first, second = read("a.mbox", box).documents
    assert first.text.endswith("From now on, pay.\nFrom Bo")
    assert (second.document_id, second.title) == ("2", "Two")
