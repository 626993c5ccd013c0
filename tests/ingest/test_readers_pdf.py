from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from fpdf import FPDF

from ingest.readers import pdf as pdf_reader
from ingest.readers import read_file
from rag.errors import SourceError

FEES = (
    "The late fee is five percent of the rent that is still unpaid on the tenth day of the month. "
    "It is charged once, and the landlord must give notice of it in writing. Tenants who pay by "
    "standing order are never charged while the order stays in force."
)
PETS = (
    "Pets are welcome if the landlord has agreed to them beforehand and the neighbours have "
    "raised no objection. The deposit then rises by one week of rent."
)


def new_pdf():
    pdf = FPDF()
    pdf.set_font("helvetica", size=11)
    pdf.add_page()
    return pdf


def write(pdf, *paragraphs, size=11):
    pdf.set_font_size(size)
    for paragraph in paragraphs:
        pdf.multi_cell(0, size * 0.45, paragraph, new_x="LMARGIN", new_y="NEXT")
        pdf.ln(4)


def read(pdf, folder):
    pdf.output(folder / "lease_terms.pdf")
    reading = read_file(folder / "lease_terms.pdf")
    return reading.documents[0], reading.notes


def test_lines_join_into_paragraphs_and_pages_are_mapped(tmp_path):
    pdf = new_pdf()
    write(pdf, FEES, PETS)
    pdf.add_page()
    pdf.add_page()
    write(pdf, "The end.")
    pdf.add_page()
    document, notes = read(pdf, tmp_path)
    assert document.text == f"{FEES}\n\n{PETS}\n\nThe end."
    last = document.text.index("The end.")
    assert document.page_starts == (0, last, last, len(document.text))
    assert notes == ["No text found on pages 2, 4."]
    assert document.title == "lease terms"


def test_split_words_are_mended_and_real_hyphens_kept(tmp_path):
    pdf = new_pdf()
    write(
        pdf,
        "The agency has published the long-term rules that all of the opera-\n"
        "tors of these airplanes must follow, superseding directive 2018-\n"
        "23-51, which was only ever meant as a stopgap and not as a long-\n"
        "term answer for operators.",
    )
    assert read(pdf, tmp_path)[0].text == (
        "The agency has published the long-term rules that all of the operators of these airplanes "
        "must follow, superseding directive 2018-23-51, which was only ever meant as a stopgap and "
        "not as a long-term answer for operators."
    )


def test_list_items_and_table_rows_keep_their_lines(tmp_path):
    pdf = new_pdf()
    items = "1. Pay the rent on the first day of each month.\n2. Keep the stairs clear."
    write(pdf, items)
    for row in (("Flat", "Tenant", "Rent"), ("North", "Ann Lee", "950"), ("South", "Bo Ek", "800")):
        for cell in row:
            pdf.cell(60, 5, cell)
        pdf.ln()
    table = (
        "Flat Tenant Rent\n"
        "Flat: North; Tenant: Ann Lee; Rent: 950\nFlat: South; Tenant: Bo Ek; Rent: 800"
    )
    assert read(pdf, tmp_path)[0].text == f"{items}\n\n{table}"


def test_a_table_drawn_out_of_order_is_read_by_rows(tmp_path):
    pdf = new_pdf()
    for x, label in ((20, "Flat"), (120, "Rent")):
        for row in reversed(range(6)):
            pdf.text(x, 40 + row * 6, f"{label} {row}")
    assert read(pdf, tmp_path)[0].text.split("\n") == [f"Flat {n} Rent {n}" for n in range(6)]


def test_running_headers_and_page_numbers_are_dropped(tmp_path):
    pdf = new_pdf()
    for number in range(1, 5):
        pdf.text(10, 10, "Harbour Lettings")
        pdf.set_y(30)
        write(pdf, FEES)
        pdf.text(100, 288, f"Page {number} of 4")
        if number < 4:
            pdf.add_page()
    assert read(pdf, tmp_path)[0].text.split("\n\n") == ["Harbour Lettings", *[FEES] * 4]


def test_title_and_headings_from_font_sizes(tmp_path):
    pdf = new_pdf()
    pdf.set_title("Microsoft Word - draft3.docx")
    write(pdf, "Tenancy Agreement", size=22)
    write(pdf, "Late fees", size=15)
    write(pdf, FEES)
    document, _ = read(pdf, tmp_path)
    assert document.title == "Tenancy Agreement"
    assert document.headings == ((0, 1, "Tenancy Agreement"), (19, 2, "Late fees"))


def test_metadata_and_outline(tmp_path):
    pdf = new_pdf()
    pdf.set_title("House Rules")
    pdf.set_author("Ann Lee")
    pdf.set_creation_date(datetime(2024, 3, 5, tzinfo=UTC))
    for level, (heading, text) in enumerate((("Fees", FEES), ("Pets", PETS))):
        pdf.start_section(heading, level)
        write(pdf, heading, text)
    document, _ = read(pdf, tmp_path)
    assert document.headings == ((0, 1, "Fees"), (document.text.index("Pets"), 2, "Pets"))
    assert document.fields == {
        "name": "lease_terms.pdf",
        "type": "pdf",
        "folder": tmp_path.name,
        "title": "House Rules",
        "author": "Ann Lee",
        "date": "2024-03-05",
    }


def test_only_a_password_to_open_refuses_a_file(tmp_path):
    restricted, locked = new_pdf(), new_pdf()
    write(restricted, PETS)
    restricted.set_encryption(owner_password="owner")
    locked.set_encryption(owner_password="owner", user_password="user")
    assert read(restricted, tmp_path)[0].text == PETS
    with pytest.raises(SourceError, match=r"^needs a password$"):
        read(locked, tmp_path)


def test_blank_and_overlong_files_are_refused(tmp_path, monkeypatch):
    pdf = new_pdf()
    pdf.add_page()
    with pytest.raises(SourceError, match="no text found on any page"):
        read(pdf, tmp_path)
    monkeypatch.setattr(pdf_reader, "MAX_PAGES", 1)
    with pytest.raises(SourceError, match="over the limit of 1 pages"):
        read_file(tmp_path / "lease_terms.pdf")


def test_threads_can_read_at_once(tmp_path):
    pdf = new_pdf()
    write(pdf, FEES)
    pdf.output(tmp_path / "a.pdf")
    with ThreadPoolExecutor(4) as pool:
        readings = pool.map(read_file, [tmp_path / "a.pdf"] * 20)
    assert {reading.documents[0].text for reading in readings} == {FEES}
