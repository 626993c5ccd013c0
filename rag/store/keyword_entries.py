"""What the keyword index holds for a chunk."""

import tantivy

from rag.documents import Fields
from rag.text import terms

TERMS_VERSION = 1  # raise it when this module or `rag.text.terms` changes, and indexes are rebuilt
LONGEST_DETAIL = 200  # a longer field is prose that every chunk would repeat
FILE_DETAILS = ("name", "author", "from", "to")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("id", indexed=True, fast=True)
    builder.add_text_field("words", tokenizer_name="words", index_option="freq")
    # Identifiers that a chunk mentions, and those that its record has as a field.
    for name in ("mentions", "keys"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    return builder.build()


SCHEMA = _schema()


def entry_for(
    chunk: int, context: str, text: str, fields: Fields, is_record: bool
) -> tantivy.Document:
    values = [
        value
        for name, held in fields.items()
        if is_record or name in FILE_DETAILS
        for value in (held if isinstance(held, list) else [held])
        if type(value) in (str, int) and len(str(value)) <= LONGEST_DETAIL
    ]
    said = f"{context}\n{text}"
    details = [v for v in values if isinstance(v, str) and not v.isdigit() and v not in said]
    spaced = terms.spaced("\n".join([said, *details]))
    keys = terms.identifiers(terms.spaced(" ".join(str(v) for v in values if " " not in str(v))))
    keys |= {
        str(v) for name, v in fields.items() if name.lower() in ("id", "_id") and str(v).isdigit()
    }
    entry = tantivy.Document(words=spaced)
    entry.add_unsigned("id", chunk)
    for field, codes in (("mentions", terms.identifiers(spaced) | keys), ("keys", keys)):
        for code in codes:
            entry.add_text(field, code)
    return entry
