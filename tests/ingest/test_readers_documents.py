import io
import zipfile

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from ingest.readers import content, read_file
from rag.errors import SourceError

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
M = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "draw", "presentation")
)
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        path = tmp_path / name
        if hasattr(data, "save"):
            data.save(path)
        else:
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        (document,) = read_file(path).documents
        for heading in document.headings:
            assert heading.text in document.text[heading.offset :].split("\n")[0]
        return document

    return read


def zipped(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def open_document(body):
    xml = f"<office:document-content {ODF}><office:body>{body}</office:body>"
    return zipped({"content.xml": f"{xml}</office:document-content>"})


def lines(document):
    return [line for line in document.text.split("\n") if line]


def outline(document):
    return [heading.text for heading in document.headings]


def fill(table, rows):
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text


def test_word(read):
    file = docx.Document()
    file.core_properties.author = "Ann Lee"
    file.sections[0].header.paragraphs[0].text = "Running header"
    file.add_heading("Lease", 0)
    file.add_paragraph("Rent\t2", file.styles.add_style("toc 1", 1))
    file.add_paragraph("Made in May.")
    clause = file.styles.add_style("Clause 1", 1)
    clause.base_style = file.styles["Heading 2"]
    file.add_paragraph("Rent", clause)
    rent = file.add_paragraph("It is ")._p
    rent.append(parse_xml(f"<w:del {W}><w:r><w:delText>800</w:delText></w:r></w:del>"))
    rent.append(parse_xml(f"<w:ins {W}><w:r><w:t>900</w:t></w:r></w:ins>"))
    rent.append(parse_xml(f"<w:fldSimple {W}><w:r><w:t>/month;</w:t></w:r></w:fldSimple>"))
    power = "<m:e><m:r><m:t>x</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup>"
    rent.append(parse_xml(f"<m:oMath {M}><m:sSup>{power}</m:sSup></m:oMath>"))
    file.add_paragraph("Pay.", "List Number")
    file.add_paragraph().add_run("Fees").bold = True
    file.add_paragraph("Sign.", "List Number")
    fill(file.add_table(2, 3), [["Fee", "Due", "Sum"], ["Late", "5th", "$50"]])
    document = read("a.docx", file)
    assert lines(document) == [
        *("Lease", "Contents", "Rent 2", "Made in May.", "Rent", "It is 900/month;x^2"),
        *("1. Pay.", "Fees", "2. Sign.", "Fee: Late; Due: 5th; Sum: $50"),
    ]
    assert outline(document) == ["Lease", "Contents", "", "Rent", "Fees"]
    assert (document.title, document.fields["author"]) == ("Lease", "Ann Lee")
    assert document.fields["date"] == file.core_properties.created.date().isoformat()


def test_word_footnotes(read):
    body = '<w:p><w:r><w:t>Rent</w:t><w:footnoteReference w:id="2"/></w:r></w:p>'
    note = '<w:footnote w:id="2"><w:p><w:r><w:t>Net of tax.</w:t></w:r></w:p></w:footnote>'
    parts = {
        "word/document.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {W}>{note}</w:footnotes>",
    }
    assert lines(read("a.docx", zipped(parts))) == ["Rent[1]", "Footnotes", "1. Net of tax."]


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ("€\n900\n4.7%", ["Income; 2024: 900 €", "Tax rate; 2024: 4.7%"]),
        ("900\n12\n4.7%", ["Income / Tax rate; 2024: 900 / 12 / 4.7%"]),
    ],
)
def test_cells_that_hold_a_column_of_figures(read, figures, expected):
    file = docx.Document()
    fill(file.add_table(2, 2), [["", "2024"], ["Income\nTax rate", figures]])
    assert lines(read("a.docx", file)) == expected


def test_slides(read):
    deck = pptx.Presentation()
    first, _, third = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (5, 6, 6))
    first.shapes.title.text = "Plans"
    first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
    first.notes_slide.notes_text_frame.text = "Mention May."
    fill(third.shapes.add_table(2, 2, 0, 0, 9, 9).table, [["City", "Lead"], ["Oslo", "Ann"]])
    chart = CategoryChartData()
    chart.categories = ["Q1"]
    chart.add_series("Sales", [4.4])
    third.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart)
    document = read("a.pptx", deck)
    assert lines(document) == [
        *("Plans", "In a group", "Speaker notes: Mention May."),
        *("City: Oslo; Lead: Ann", "Q1; Sales: 4.4"),
    ]
    assert document.page_starts == (0, *[document.text.index("City")] * 2)
    assert (document.title, outline(document)) == ("Plans", ["Plans", ""])


def test_open_document_text(read):
    def row(*texts):
        cells = (f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in texts)
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    body = f"""<text:tracked-changes><text:p>Deleted</text:p></text:tracked-changes>
        <text:h text:outline-level="2">Fees</text:h><text:p>A<text:s/>&lt;b&gt;<text:note>
        <text:note-citation>1</text:note-citation><text:note-body><text:p>Net.</text:p>
        </text:note-body></text:note></text:p>
        <table:table>{row("Fee", "Sum")}{row("Late", "50")}</table:table>"""
    document = read("a.odt", open_document(f"<office:text>{body}</office:text>"))
    assert lines(document) == ["Fees", "A <b>[1]", "Fee: Late; Sum: 50", "Footnotes", "[1] Net."]
    assert document.headings[0] == (0, 2, "Fees")


def test_open_document_slides(read):
    slides = """<draw:page><draw:frame presentation:class="title"><draw:text-box><text:p>Plans
        </text:p></draw:text-box></draw:frame></draw:page><draw:page><presentation:notes>
        <text:p>Say hello.</text:p></presentation:notes></draw:page>"""
    document = read("a.odp", open_document(f"<office:presentation>{slides}</office:presentation>"))
    assert lines(document) == ["Plans", "Speaker notes:", "Say hello."]
    assert (document.page_starts, document.title) == ((0, 7), "Plans")


def test_rtf(read):
    source = rb"""{\rtf1\ansi\ansicpg1252{\info{\title Caf\'e9}{\creatim\yr2024\mo3\dy5}}
        {\header Running\par}\pard\outlinelevel0 Fees\par
        \pard See {\field{\*\fldinst{HYPERLINK "x.html"}}{\fldrslt{ the list}}}{\footnote Net.}
        \u-10179?\u-8704?\par
        \trowd\intbl Fee\cell Sum\cell\row\trowd\intbl Late\par fee\cell 50\cell\row
        \pard C:\\cell\par}"""
    document = read("a.rtf", source)
    assert lines(document) == [
        *("Fees", "See the list[1] 😀", "Fee: Late fee; Sum: 50", "C:\\cell"),
        *("Footnotes", "[1] Net."),
    ]
    assert (document.title, document.fields["date"]) == ("Café", "2024-03-05")
    assert outline(document) == ["Fees", "Footnotes"]


def test_web_page(read):
    page = """<title>Café</title><meta name=author content=Ann><script>code()</script>
        <nav>Home</nav><div class=sidebar><a href=a>Other</a> <a href=b>pages</a></div>
        <table><tr><td><h1>Lunch<a href=#x>¶</a></h1><td><div class=menu>Soup, 10<sup>2</sup> ml
        </div></table><ol start=3><li><p>Sit<li>Eat</ol><pre>a\n  b</pre>
        <table><tr><th rowspan=2>Dish<th colspan=2>Price<tr><th>Small<th>Large
        <tr><td colspan=3>Hot<tr><td rowspan=2>Stew<td>4<td>6<tr><td colspan=2>Ask us</table>
        <table><tr><td>Owner<td>Ann<tr><td>Since<td>1990<tr><td>City<td>Oslo</table>
        <footer>Imprint</footer>"""
    document = read("a.html", page)
    assert lines(document) == [
        *("Lunch", "Soup, 10^2 ml", "3. Sit", "4. Eat", "a", "  b", "Hot"),
        "Hot; Dish: Stew; Price Small: 4; Price Large: 6",
        *("Hot; Dish: Stew; Price Small: Ask us", "Owner: Ann", "Since: 1990", "City: Oslo"),
    ]
    assert (document.title, document.fields["author"]) == ("Café", "Ann")


def test_web_pages_of_links_or_deep_nesting_keep_their_text(read):
    assert read("a.html", "<nav><a href=a>Recipes</a></nav>").text == "Recipes"
    assert read("b.html", "<div>" * 2000 + "Deep").text == "Deep"


def test_epub_follows_the_spine(read):
    package = """<package><metadata><title>Alps</title><creator>Ann</creator></metadata>
        <item id="a" href="a%201.xhtml"/><item id="b" href="../b.xhtml"/>
        <itemref idref="b"/><itemref idref="a"/></package>"""
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="book/p.opf"/></container>',
        "book/p.opf": package,
        "book/a 1.xhtml": "<html><head><title/></head><body><p>Then snow.</p></body></html>",
        "b.xhtml": "<h2>First</h2>",
    }
    document = read("a.epub", zipped(parts))
    assert (document.text, document.title) == ("First\n\nThen snow.", "Alps")
    parts["META-INF/encryption.xml"] = '<e><CipherReference URI="b.xhtml"/></e>'
    with pytest.raises(SourceError, match="DRM"):
        read("a.epub", zipped(parts))


def test_restructured_text(read):
    text = "=====\nGuide\n=====\n\n:Author: Ann\n\nFees\n----\nLate.\n\n-----\n\nTax\n---\n"
    document = read("a.rst", text)
    assert [heading[1:] for heading in document.headings] == [(1, "Guide"), (2, "Fees"), (2, "Tax")]
    assert (document.text, document.fields["author"]) == (text, "Ann")


@pytest.mark.parametrize(
    ("name", "kind"), [("main.py", "py"), ("Makefile", "txt"), ("LICENSE-MIT", "txt")]
)
def test_code_and_files_known_by_name(read, name, kind):
    document = read(name, "all:\n\trun  it\n")
    assert (document.text, document.fields["type"]) == ("all:\n\trun  it\n", kind)


@pytest.mark.parametrize("suffix", ["docx", "pptx", "xlsx", "odt", "ods"])
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password"),
        (zipped({"META-INF/manifest.xml": "<m><encryption-data/></m>"}), "password"),
        (zipped({"content.xml": "<a/>"})[:-30], "damaged"),
        (zipped({"other.txt": "words"}), "damaged"),
        (zipped({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "entities"),
        (zipped({"a.xml": " " * (content.MEGABYTE + 1)}), "1 MB when unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_office_refusals(read, monkeypatch, suffix, data, reason):
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", content.MEGABYTE)
    with pytest.raises(SourceError, match=reason):
        read(f"a.{suffix}", data)


def test_deeply_nested_xml_is_refused(read):
    with pytest.raises(SourceError, match="nested"):
        read("a.odt", open_document("<text:span>" * 300 + "</text:span>" * 300))
