import zipfile
from datetime import date

import openpyxl
import pytest
import xlwt
from openpyxl.comments import Comment

from ingest.readers import read_file
from rag.errors import SourceError


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, name="book.xlsx"):
        book.save(tmp_path / name)
        return read_file(tmp_path / name).documents

    return read


def texts(documents):
    return [document.text for document in documents]


def test_values_are_read_as_shown(read):
    book = workbook(
        Stock=[
            [],
            [None, "item", "zip", "kg", "share", "sold", "ok", "typed", "row"],
            [None, "Tea", 501, 1.234, 0.25, date(2024, 2, 1), True, "1,5", "A"],
        ]
    )
    book["Stock"]["C3"].number_format = "00000"
    book["Stock"]["E3"].number_format = "0.0%"
    (row,) = read(book)
    assert (row.document_id, row.title) == ("1", "book > Stock")
    assert row.fields == {
        **{"item": "Tea", "zip": "00501", "kg": 1.234, "share": 25, "sold": "2024-02-01"},
        **{"ok": True, "typed": 1.5, "row": "A", "sheet": "Stock", "concord_row": 3},
    }


def test_ids_are_unique_across_sheets(read):
    rows = [["id", "name"], ["a", "Ann"], ["b", "Bo"]]
    assert [row.document_id for row in read(workbook(A=rows, Empty=[]))] == ["a", "b"]
    ids = [row.document_id for row in read(workbook(A=rows, B=rows))]
    assert ids == ["A!2", "A!3", "B!2", "B!3"]


def test_stacked_tables_with_titles_totals_and_footnotes(read):
    rows = [["Sales"], [], ["Zone", "EUR"], ["North", 1], ["South", 2], ["Total", 3], ["* Net."]]
    rows += [[], ["Staff"], [None, "Men", "Women"], ["Oslo", 4, 5], ["Rome", 6, 7]]
    found = [(row.fields["row"], row.title, row.text) for row in read(workbook(S=rows))]
    assert found == [
        (4, "book > S > Sales", "Zone: North; EUR: 1"),
        (5, "book > S > Sales", "Zone: South; EUR: 2"),
        (6, "book > S > Sales", "Zone: Total; EUR: 3"),
        (7, "book > S > Sales", "* Net."),
        (11, "book > S > Staff", "Oslo; Men: 4; Women: 5"),
        (12, "book > S > Staff", "Rome; Men: 6; Women: 7"),
    ]
    assert read(workbook(S=rows))[2].fields == {"sheet": "S", "row": 6}


@pytest.mark.parametrize("merges", [[], ["A1:E1", "A2:A3", "B2:C2", "D2:E2"]])
def test_a_header_of_two_rows(read, merges):
    rows = [["Report"], ["Zone", 2023, None, 2024], [None, "In", "Out", "In", "Out"]]
    book = workbook(S=[*rows, ["North", 1, 2, 3, 4], ["South", 5, 6, 7, 8]])
    for area in merges:
        book["S"].merge_cells(area)
    first, _ = read(book)
    assert first.text == "Zone: North; 2023 In: 1; 2023 Out: 2; 2024 In: 3; 2024 Out: 4"
    assert first.title == "book > S > Report"


def test_groups_and_units_are_in_the_text_and_not_in_field_names(read):
    rows = [["Goods", None, "Trade"], ["item", "price", "sold"], [None, "EUR", "kg"]]
    book = workbook(S=[*rows, ["Tea", 4, 7], ["Jam", 5, 8]])
    book["S"].merge_cells("A1:B1")
    first, _ = read(book)
    assert first.text == "Goods item: Tea; Goods price (EUR): 4; Trade sold (kg): 7"
    assert first.fields == {"item": "Tea", "price": 4, "sold": 7, "sheet": "S", "row": 4}


def test_merged_labels_sections_and_gaps(read):
    rows = [["Zone", "City", "Lead"], ["Europe"], ["North", "Oslo", "Ann"], [None, "Umeå", "Bo"]]
    book = workbook(S=[*rows, [], ["Asia"], ["East", "Kobe", "Chie"], [], ["West", "Pune", "Dev"]])
    book["S"].merge_cells("A3:A4")
    found = [(row.title.split(" > ")[-1], row.fields["Zone"]) for row in read(book)]
    assert found == [("Europe", "North"), ("Europe", "North"), ("Asia", "East"), ("Asia", "West")]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [["Name", "Ann"], ["Born", date(1990, 5, 1)], ["City", "Oslo"]],
            ["Name: Ann\nBorn: 1990-05-01\nCity: Oslo"],
        ),
        (
            [["No.:", None, "Rev.:"], [17, None, "A"], ["Power"], [1, "Voltage", ":", "5 kV"]],
            ["No.: 17; Rev.: A", "Power\n1 Voltage: 5 kV"],
        ),
        ([["Name:", "Ann", "City:", "Oslo"]], ["Name: Ann; City: Oslo"]),
        ([["review"], ["Good."], ["Bad."]], ["Good.", "Bad."]),
    ],
)
def test_forms_and_lists(read, rows, expected):
    assert texts(read(workbook(S=rows))) == expected


def test_comments_and_uncalculated_formulas(read, tmp_path):
    book = workbook(S=[["item", "price", "twice"], ["Tea", 4, "=B2*2"]])
    book["S"]["B2"].comment = Comment("Ask Ann.", "Bo")
    assert texts(read(book)) == ["item: Tea; price: 4", "Comment on B2: Ask Ann."]
    assert "Formulas with no saved result" in read_file(tmp_path / "book.xlsx").notes[0]


def test_a_far_stray_cell_is_refused_before_memory_is_set_aside(read):
    book = workbook(S=[["a"]])
    book["S"]["XFD5000"] = "stray"
    with pytest.raises(SourceError, match="spans 5,000 rows and 16,384 columns"):
        read(book)


def test_old_excel_files_and_exports_named_like_them(read, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for place, value in enumerate(["item", "price", "Thé", 4.5]):
        sheet.write(*divmod(place, 2), value)
    assert texts(read(book, "a.xls")) == ["item: Thé; price: 4.5"]
    for export in ("item\tprice\nTea\t4\n", "<table><tr><th>item<th>price<tr><td>Tea<td>4"):
        (tmp_path / "b.xls").write_text(export)
        assert texts(read_file(tmp_path / "b.xls").documents) == ["item: Tea; price: 4"]


def write_ods(path, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def ods_row(*cells, repeats=1):
    opening = f'<table:table-row table:number-rows-repeated="{repeats}">'
    return f"{opening}{''.join(cells)}</table:table-row>"


def ods_cell(text, extra=""):
    opening = f'<table:table-cell office:value-type="string" {extra}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


def test_open_document_workbooks(tmp_path):
    share = '<table:table-cell office:value-type="percentage" office:value="0.25"/>'
    rows = ods_row("<table:table-cell/>", repeats=2) + ods_row(ods_cell("zone"), ods_cell("share"))
    rows += ods_row(ods_cell("North", 'table:number-rows-spanned="2"'), share)
    rows += ods_row("<table:covered-table-cell/>", share)
    rows += ods_row('<table:table-cell table:number-columns-repeated="1024"/>', repeats=1_000_000)
    documents = read_file(write_ods(tmp_path / "a.ods", rows)).documents
    assert documents[1].fields == {"zone": "North", "share": 25, "sheet": "S", "row": 5}
    filled = ods_row(ods_cell("x", 'table:number-columns-repeated="1024"'), repeats=1_000_000)
    with pytest.raises(SourceError, match="limit of 50,000,000 cells"):
        read_file(write_ods(tmp_path / "b.ods", filled))
