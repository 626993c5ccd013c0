import json

import pytest

from ingest.readers import ReadOptions, read_file

CLEAN = (
    "item,zip,price,sold\nCafé au lait,08001,1234.5,2024-01-15\nThé glacé,50667,-3.25,2024-02-03\n"
)
EUROPEAN = (
    "item;zip;price;sold\n"
    "Café au lait;08001;1.234,50 €;15.01.2024\nThé glacé;50667;-3,25 €;3.2.2024\n"
)
FIELDS = [
    {"item": "Café au lait", "zip": "08001", "price": 1234.5, "sold": "2024-01-15"},
    {"item": "Thé glacé", "zip": "50667", "price": -3.25, "sold": "2024-02-03"},
]


@pytest.fixture
def read(tmp_path):
    def read(data, name="price_list.csv", **options):
        path = tmp_path / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_file(path, ReadOptions(**options))

    return read


def fields(reading):
    return [document.fields for document in reading.documents]


def texts(reading):
    return [document.text for document in reading.documents]


def ids(reading):
    return [document.document_id for document in reading.documents]


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def column(read, cells, **options):
    reading = read("key;value\n" + "".join(f"k;{cell}\n" for cell in cells), **options)
    return [row["value"] for row in fields(reading)], " ".join(reading.notes)


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", ", "),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "bom-and-sep": ("sep=;\n" + EUROPEAN).encode("utf-8-sig"),
    "european": EUROPEAN.encode("cp1252"),
    "title": "Sales, by item\n\n" + EUROPEAN,
    "export-details": "Sales,,,\nExported,2024-05-01,,\n,,,\n" + CLEAN,
    "group-names": "What,Where,How much,When\n" + CLEAN,
    "units": CLEAN.replace("sold\n", "sold\n,,EUR,\n"),
    "totals": CLEAN + "Total,,1231.25,\n",
    "empty-rows": CLEAN.replace("\n", ",\n\n,,,,\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "accounting": CLEAN.replace("1234.5", '"$1,234.50"').replace("-3.25", "($3.25)"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_like_the_clean_table(read, form):
    reading = read(SAVED_FORMS[form])
    assert (fields(reading), ids(reading)) == (FIELDS, ["1", "2"])


def test_a_table_without_prose_lists_its_values_as_written(read):
    document = read(EUROPEAN).documents[0]
    assert document.text == "item: Café au lait; zip: 08001; price: 1.234,50 €; sold: 15.01.2024"
    assert document.title == "price list"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "n/a", "-20"], [1, None, None, -20]),
        (["1", "2.5", "NaN", "inf", "1e-3"], [1.0, 2.5, None, None, 0.001]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1\xa0234,5", "−2", "3-", "１２"], [1234.5, -2.0, -3.0, 12.0]),
        (["25%", "7 %"], [25, 7]),
        (["007", "12", "13"], ["007", "12", "13"]),
        (["+4930123456", "+4930654321"], ["+4930123456", "+4930654321"]),
        (["9" * 25, "1"], ["9" * 25, "1"]),
        (["TRUE", "no", ""], [True, False, None]),
        (["NA", "NO", "DE"], ["NA", "NO", "DE"]),
        (["5 Mar 2024", "March 6th, 2024", "7-Mar-24"], ["2024-03-05", "2024-03-06", "2024-03-07"]),
        (["1/2/2024 3:04 PM", "1/31/2024"], ["2024-01-02T15:04:00", "2024-01-31"]),
        (["2024-01-02T03:04:05Z"], ["2024-01-02T03:04:05+00:00"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_column_types(read, cells, expected):
    assert repr(column(read, cells)[0]) == repr(expected)  # repr tells 1 from 1.0 and True


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["01/01/2024", "01/02/2024"], '"01/02/2024" on line 3 could be 2024-02-01 or 2024-01-02'),
        (["12", "1.234"], '"1.234" on line 3 could be 1234 or 1.234'),
        (["13/01/2024", "01/13/2024"], '"01/13/2024" on line 3 is written unlike'),
        (["1", "2", "about 3"], '"about 3" on line 4 is not a number'),
        (["$5", "€5"], '"€5" on line 3 has another unit'),
    ],
)
def test_doubtful_columns_stay_text_with_a_note(read, cells, note):
    values, notes = column(read, cells)
    assert values == cells
    assert note in notes


def test_what_settles_an_ambiguous_column(read):
    assert column(read, ["01/02/2024"], date_order="day-first")[0] == ["2024-02-01"]
    assert column(read, ["01/02/2024"], date_order="month-first")[0] == ["2024-01-02"]
    assert fields(read("a;b;c;d\n01/02/2024;25/02/2024;1.234;0,5\n")) == [
        {"a": "2024-02-01", "b": "2024-02-25", "c": 1234, "d": 0.5}
    ]
    assert fields(read("name,mass\nbolt,1.234\n")) == [{"name": "bolt", "mass": 1.234}]


def test_prose_title_and_id(read):
    rows = json_lines(
        {"_id": "17", "title": "1984", "text": " Same.\n"},
        {"_id": "18", "title": "", "text": " Same.\n"},
        {"_id": "19", "title": "Blank", "text": ""},
    )
    reading = read(rows, "corpus.jsonl")
    assert (ids(reading), texts(reading)) == (["17", "18", "19"], [" Same.\n", " Same.\n", ""])
    assert [document.title for document in reading.documents] == ["1984", "", "Blank"]
    assert fields(reading)[0] == {"_id": "17", "title": "1984"}
    assert reading.notes == ['The text comes from "text".']


def test_ids_must_be_unique_and_complete(read):
    assert ids(read("ID,name\n007,a\n9,b\n")) == ["007", "9"]
    assert ids(read("id,name\n7,a\n7,b\n")) == ["1", "2"]
    assert ids(read("id,name\n7,a\n\n,b\n")) == ["1", "2"]


def test_choosing_text_columns(read):
    story = "We waited an hour for a table and then the soup came cold and far too salty"
    table = f"review_date,story,comment,city\n2024-01-02,{story},Never again,Oslo\n"
    assert texts(read(table)) == [f"{story}\n\nNever again"]
    assert fields(read(table))[0]["story"] == story
    assert texts(read(table, text_columns=("CITY", "comment"))) == ["Oslo\n\nNever again"]
    fallback = read(table, text_columns=("body",))
    assert texts(fallback) == texts(read(table))
    assert fallback.notes[0] == 'No column is named "body", so the text was chosen automatically.'


def test_a_rarely_filled_comment_is_not_the_text(read):
    reading = read("part,comment\nbolt,Rusty\n" + "nut,\n" * 9)
    assert texts(reading)[:2] == ["part: bolt; comment: Rusty", "part: nut"]


@pytest.mark.parametrize(
    "values",
    [["Good, cheap", "Bad", "Fine; slow, though"], ["Good, cheap", "Bad, dear"], ["1,5", "2,5"]],
)
def test_one_column_gives_the_values_alone(read, values):
    assert texts(read("\n".join(["verdict", *values]))) == values


def test_odd_headers_and_ragged_rows(read):
    reading = read(",a,a\nx,1\ny,2,3,4\n")
    assert fields(reading) == [
        {"column_1": "x", "a": 1, "a_2": None, "column_4": None},
        {"column_1": "y", "a": 2, "a_2": 3, "column_4": 4},
    ]
    assert "on line 3" in reading.notes[0]
    assert fields(read("bolt,3\nnut,4\n"))[0] == {"column_1": "bolt", "column_2": 3}
    assert fields(read("city,2023,2024\nOslo,3,4\n")) == [{"city": "Oslo", "2023": 3, "2024": 4}]


def test_a_sparse_table_keeps_its_header(read):
    reading = read("a,b\nx,y,z,w\np,q,r,s\n")
    assert [row["a"] for row in fields(reading)] == ["x", "p"]


def test_quotes_and_long_cells(read):
    long = "word, " * 50_000
    reading = read(f'id,text\n1,"Two\nlines ""quoted"""\n2,"Never closed\n3,"{long}"\n')
    assert texts(reading) == ['Two\nlines "quoted"', "Never closed", long]
    assert "on line 4" in reading.notes[0]
    assert texts(read('id\ttext\n1\t"Hi" she said\n2\tBye\n', "a.tsv")) == ['"Hi" she said', "Bye"]


def test_json_values(read):
    first = {"a": {"b": 1}, "tags": ["x"], "by": [{"n": "A"}, {"n": "B"}], "x": 1, "s": "\0\ud800"}
    second = {"a": {"b": float("nan")}, "tags": "y", "x": "one"}
    assert fields(read(json_lines(first, second), "a.ndjson")) == [
        {"a.b": 1, "tags": ["x"], "by.n": ["A", "B"], "x": "1", "s": "\ufffd"},
        {"a.b": None, "tags": ["y"], "by.n": None, "x": "one", "s": None},
    ]


def test_bad_json_lines_are_named_and_the_rest_kept(read):
    deep = '{"a":' * 5000 + "1" + "}" * 5000
    reading = read(f'{{"text": "a\u2028b"}}\n{{"text": \n\n7\n{deep}\n{{"text": "c"}}', "a.jsonl")
    assert texts(reading) == ["a\u2028b", "c"]
    assert reading.notes[:3] == [
        "Skipped line 2: not valid JSON.",
        "Skipped line 4: not a JSON object.",
        "Skipped line 5: nested over the limit of 64 levels.",
    ]


def test_an_indented_array_reads_like_json_lines(read):
    assert fields(read(json.dumps(FIELDS, indent=2), "a.jsonl")) == FIELDS


def test_a_guessed_encoding_is_named(read):
    assert "Read as cp125" in " ".join(read(EUROPEAN.encode("cp1252")).notes)


def test_a_first_row_of_unknowns_is_data(read):
    reading = read("name,age,height\nAl,unknown,unknown\nBo,30,180\nCy,31,170\n")
    assert [row["name"] for row in fields(reading)] == ["Al", "Bo", "Cy"]


def test_group_names_tell_repeated_columns_apart(read):
    reading = read(",North,,South,\nitem,in,out,in,out\nbolt,1,2,3,4\nnut,5,6,7,8\n")
    assert list(fields(reading)[0]) == ["item", "North in", "North out", "South in", "South out"]


def test_date_serials_get_a_note(read):
    reading = read("item,order_date,update\nTea,45306,45306\n")
    assert fields(reading)[0]["order_date"] == 45306
    (note,) = [note for note in reading.notes if "count of days" in note]
    assert "order_date" in note


def test_a_second_header_row_above_one_column_of_numbers(read):
    rows = "Tea,4\nJam,5\nOil,6\n"
    assert texts(read(f"Product,Sales\nName,Amount\n{rows}"))[0] == "Name: Tea; Amount: 4"
    assert len(texts(read(f"Product,Sales\nGift code,unknown\n{rows}"))) == 4


def test_a_short_description_stays_beside_its_name(read):
    reading = read("name,description\nSUM,Adds its arguments\nMAX,Gives the largest\n")
    assert texts(reading)[0] == "name: SUM; description: Adds its arguments"
