from textwrap import wrap

import pytest
from fpdf import FPDF

from ingest.readers import read_file

RIVER = (
    "The river rises in the northern hills and runs through farmland for most of its length before "
    "it reaches the harbour, where the tide holds it back twice a day and leaves wide banks of mud "
    "on which thousands of wading birds feed all winter."
)
RAILWAY = (
    "The railway came much later and follows the coast instead, crossing the estuary on an iron "
    "bridge that was built by local labour and is painted again every seventh summer by a crew "
    "that lives in the old signal house at its southern end."
)
FLATS = [["Flat", "Tenant", "Rent"], ["North", "Ann Lee", "950"], ["South", "Bo Ek", "1,800"]]
FLAT_LINES = ["Flat: North; Tenant: Ann Lee; Rent: 950", "Flat: South; Tenant: Bo Ek; Rent: 1,800"]


@pytest.fixture
def pdf():
    pdf = FPDF()
    pdf.set_font("helvetica", size=10)
    pdf.add_page()
    return pdf


@pytest.fixture
def read(pdf, tmp_path):
    def read():
        pdf.output(tmp_path / "report.pdf")
        return read_file(tmp_path / "report.pdf").documents[0]

    return read


def column(x, text, top=40, width=50):
    return [(x, top + 4.5 * index, line) for index, line in enumerate(wrap(text, width))]


def grid(rows, top=40, step=40):
    return [
        (20 + step * across, top + 6 * down, cell)
        for down, row in enumerate(rows)
        for across, cell in enumerate(row)
        if cell
    ]


def draw(pdf, pieces):
    for piece in pieces:
        pdf.text(*piece)


@pytest.mark.parametrize(
    "order",
    [lambda x, y: (x, y), lambda x, y: (-x, y), lambda x, y: (y, x), lambda x, y: (-y, -x)],
    ids=["in order", "right first", "straight across", "backwards"],
)
def test_columns_are_read_in_order_however_they_are_drawn(pdf, read, order):
    pieces = column(20, RIVER) + column(110, RAILWAY) + [(20, 80, "Printed on recycled paper.")]
    draw(pdf, sorted(pieces, key=lambda piece: order(*piece[:2])))
    assert read().text == f"{RIVER}\n\n{RAILWAY}\n\nPrinted on recycled paper."


def test_footnotes_follow_the_body(pdf, read):
    with pdf.local_context(font_size_pt=8):
        pdf.text(20, 258, "1 Counted in January.")
    draw(pdf, column(20, RIVER, top=230) + column(110, RAILWAY, top=230))
    assert read().text == f"{RIVER}\n\n{RAILWAY}\n\n1 Counted in January."


def test_a_table_under_columns_stays_whole(pdf, read):
    draw(pdf, column(20, RIVER) + column(110, RAILWAY) + grid(FLATS, top=75, step=60))
    assert read().text.split("\n\n") == [
        RIVER,
        RAILWAY,
        "\n".join(["Flat Tenant Rent", *FLAT_LINES]),
    ]


@pytest.mark.parametrize("align", ["LEFT", "CENTER", "RIGHT"])
@pytest.mark.parametrize("v_align", ["TOP", "MIDDLE", "BOTTOM"])
def test_wrapped_cells_join_their_row(pdf, read, align, v_align):
    work = "Replace the cracked tiles above the porch and clear both gutters of Autumn leaves"
    rows = [["Job", "Work", "Cost"], ["Door", "Paint", "80"], ["Roof", work, "420"]]
    rows += [["Gate", "Oil", "15"], ["Shed", "Felt", "60"]]
    with pdf.table(rows, text_align=align, v_align=v_align, line_height=4.5, padding=1.5):
        pass
    assert read().text.split("\n")[1:] == [
        f"Job: {job}; Work: {work}; Cost: {cost}" for job, work, cost in rows[1:]
    ]


def test_a_table_of_words_under_a_bold_header(pdf, read):
    rows = [["Bird", "Season"], ["Curlew", "Winter"], ["Swift", "Summer"], ["Robin", "All year"]]
    with pdf.table(rows):
        pass
    assert read().text.split("\n")[1:] == [f"Bird: {a}; Season: {b}" for a, b in rows[1:]]


@pytest.mark.parametrize("repeat_headings", [0, 1])
def test_rows_keep_their_names_across_pages(pdf, read, repeat_headings):
    rows = [[f"F{number}", "Ann Lee", str(500 + number)] for number in range(130)]
    with pdf.table([FLATS[0], *rows], repeat_headings=repeat_headings):
        pass
    document = read()
    assert len(document.page_starts) > 3
    assert [line for line in document.text.split("\n") if "Ann" in line] == [
        f"Flat: {flat}; Tenant: Ann Lee; Rent: {rent}" for flat, _, rent in rows
    ]


def test_names_are_not_lent_to_another_table(pdf, read):
    draw(pdf, grid(FLATS, top=260))
    pdf.add_page()
    draw(pdf, grid([["1", "20", "Oak"], ["2", "35", "Ash"], ["3", "41", "Elm"]]))
    assert read().text.endswith("\n\n1 20 Oak\n2 35 Ash\n3 41 Elm")


def test_group_names_years_and_empty_cells(pdf, read):
    rows = [["", "North", "", "South", ""], ["Crop", "2023", "2024", "2023", "2024"]]
    rows += [["Oats", "12", "", "14", "15"], ["Rye", "7", "8", "-", "9"]]
    draw(pdf, grid(rows, step=30))
    assert read().text.split("\n")[2:] == [
        "Crop: Oats; North 2023: 12; South 2023: 14; South 2024: 15",
        "Crop: Rye; North 2023: 7; North 2024: 8; South 2023: -; South 2024: 9",
    ]


def test_a_table_directly_under_another_has_its_own_names(pdf, read):
    draw(pdf, grid([*FLATS, ["Meter", "Day", "Night"], ["Hall", "31", "12"], ["Loft", "8", "3"]]))
    assert read().text.split("\n")[-2:] == [
        "Meter: Hall; Day: 31; Night: 12",
        "Meter: Loft; Day: 8; Night: 3",
    ]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_table(pdf, read, angle):
    with pdf.rotation(angle, 105, 148):
        draw(pdf, grid(FLATS, top=120))
    assert read().text.split("\n") == ["Flat Tenant Rent", *FLAT_LINES]


@pytest.mark.parametrize(
    "rows",
    [
        [["Name", "Ann Lee"], ["Age", "34"], ["Floor", "2"], ["Rent", "950"]],
        [["Invoice:", "A-17"], ["Due:", "1 May"], ["Total:", "80"]],
        [["Curlew", "Winter", "Marsh"], ["Swift", "Summer", "Town"], ["Robin", "Spring", "Wood"]],
        [["Preface", "ix"], ["Rivers", "1"], ["Railways", "27"], ["Birds", "55"]],
        [["Ann", "Leeds", "none"], ["Bo", "York", "two"], ["Cy", "Hull", "12"]],
    ],
    ids=["record", "form", "words", "contents", "late figure"],
)
def test_without_a_clear_header_nothing_is_labelled(pdf, read, rows):
    draw(pdf, grid(rows))
    assert read().text.split("\n") == [" ".join(row) for row in rows]


def test_bold_lines_and_reference_lists_are_headings(pdf, read):
    with pdf.local_context(font_style="B"):
        pdf.text(20, 33, "The river")
    draw(pdf, column(20, RIVER))
    pdf.add_page()
    draw(pdf, [(20, 33, "References"), (20, 40, "Ek, B. (1990). Estuaries.")])
    assert [heading.text for heading in read().headings] == ["The river", "References"]
