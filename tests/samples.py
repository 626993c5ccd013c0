"""Documents and helpers that several test files share."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import chromadb
import tantivy
from fpdf import FPDF

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
LOCAL_LLM = "local:HuggingFaceTB/SmolLM2-135M-Instruct"

LEASE_PAGES = [
    "This lease is for the flat at 12 Mill Lane. The rent is $1,400 a month. "
    "Rent is due on the first day of each month.",
    "A tenant who pays after the fifth day owes a late fee of $75. "
    "Dogs are not allowed in the building. The deposit is returned within 21 days.",
]
DRONES = """# Drones

## Falcon X2

The Falcon X2 weighs 640 grams. The Falcon X2 has a price of $899. It flies for 34 minutes.

## Heron Mini

The Heron Mini weighs 245 grams. The Heron Mini has a price of $349.

## Resetting a drone

To reset a drone, follow these steps:

1. Remove the battery.
2. Hold the power button for ten seconds.
3. Put the battery back.

## Cold weather

Batteries drain faster in winter because cold slows the chemical reaction in their cells.
"""
WINES = """id,winery,country,points,price,tasted,description
w1,Quinta Alta,Portugal,87,15,2019-03-04,Ripe and fruity with firm tannins and juicy red berries that are freshened by bright acidity.
w2,Lakeshore,US,91,65,2020-06-30,Tart and snappy with flavours of lime flesh and green pineapple over a long and stony finish.
w3,Casa Bruna,Italy,94,,2020-12-31,Aromas of dried sage and black cherry lead to a savoury palate with polished and velvety tannins.
w4,Rheinblick,Germany,90,24,2021-01-15,Zesty orange peel and honey on the nose with a racy and mineral palate of peach and quince.
"""  # noqa: E501


def write_pdf(path, pages):
    pdf = FPDF()
    pdf.set_font("helvetica", size=11)
    for text in pages:
        pdf.add_page()
        pdf.set_y(60)
        pdf.multi_cell(0, 6, text)
    pdf.output(str(path))
    return path


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_handbook(folder):
    folder.mkdir()
    write_pdf(folder / "lease.pdf", LEASE_PAGES)
    files = {
        "drones.md": DRONES,
        "wines.csv": WINES,
        "observatory.txt": "The Skyhook telescope was built by Brightwater Optics in 2011.",
        "supplier.txt": "Brightwater Optics is a maker of lenses. Its head office is in Tromsø.",
        "lieferung.txt": "Die Lieferung dauert drei Werktage. Der Versand ist kostenlos.",
        "museum.txt": "博物馆每天上午九点开门。门票价格是六十元。",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def run_python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def rag(*arguments, **variables):
    return run_python("-m", "ui", *arguments, **variables)


def rag_json(*arguments, **variables):
    result = rag(*arguments, "--json", **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def indexed_chunks(path):
    """The chunks in the catalog, after checking that each is once in both indexes on disk."""

    with closing(sqlite3.connect(path / "catalog.sqlite")) as db:
        rows = db.execute("SELECT id, context, text FROM chunks ORDER BY id").fetchall()
    ids = [row[0] for row in rows]
    if not ids and not (path / "index-bm25").exists():
        return []
    searcher = tantivy.Index.open(str(path / "index-bm25")).searcher()
    hits = searcher.search(tantivy.Query.all_query(), len(ids) + 1000).hits
    assert sorted(searcher.fast_field_values("id", [address for _, address in hits])) == ids
    settings = chromadb.Settings(_env_file=None, anonymized_telemetry=False)
    client = chromadb.PersistentClient(path / "index-chroma", settings)
    try:
        stored = client.get_collection("chunks", embedding_function=None).get(
            include=["embeddings"]
        )
    finally:
        client.close()
    assert sorted(map(int, stored["ids"])) == ids
    assert len(stored["embeddings"]) == len(ids)
    return sorted(row[1:] for row in rows)
