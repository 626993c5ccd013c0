import subprocess
import sys

import numpy as np
import pytest
from fpdf import FPDF
from PIL import Image, ImageDraw, ImageFont

from ingest.readers import image as image_reader
from ingest.readers import pdf as pdf_reader
from ingest.readers import read_file
from rag.errors import SourceError

NOTICE = "The late fee is 45 pounds.\nPay it by the tenth of May."


def picture(*pieces, size=(420, 130)):
    page = Image.new("RGB", size, "white")
    for x, y, text in pieces or [(20, 30, NOTICE)]:
        ImageDraw.Draw(page).text((x, y), text, "black", ImageFont.load_default(24), spacing=8)
    return page


def read(page, path, **options):
    page.save(path, **options)
    return read_file(path).documents[0]


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("angle", [0, 90, 180, 270, 3])
def test_a_picture_is_read_whichever_way_up(tmp_path, angle):
    page = picture().rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    document = read(page, tmp_path / "notice.png")
    assert words(document.text) == words(NOTICE)
    assert document.page_starts == ()


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 2  # mirrored, which no turning would mend
    page = picture().transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert words(read(page, tmp_path / "photo.jpg", exif=exif).text) == words(NOTICE)


def test_transparent_and_16_bit_pictures(tmp_path):
    greys = np.asarray(picture().convert("L"))
    clear = Image.new("RGBA", (420, 130), "black")
    clear.putalpha(Image.fromarray(255 - greys))
    deep = Image.fromarray(greys.astype(np.uint16) * 200 + 5000)
    for page in (clear, deep):
        assert words(read(page, tmp_path / "notice.png").text) == words(NOTICE)


def test_each_frame_of_a_tiff_is_a_page(tmp_path):
    second = picture((20, 30, "Signed by the landlord"))
    document = read(picture(), tmp_path / "fax.tiff", save_all=True, append_images=[second])
    assert document.text[document.page_starts[1] :] == "Signed by the landlord"


def test_columns_and_a_table_in_a_scan(tmp_path):
    left = "The river rises in the hills and\nruns through farmland before\nit meets the sea."
    right = "The railway came much later\nand follows the coast instead,\nover an iron bridge."
    rows = [("Flat", "Tenant", "Rent"), ("North", "Ann Lee", "950"), ("South", "Tom Reed", "800")]
    cells = [
        (20 + 300 * across, 180 + 36 * down, cell)
        for down, row in enumerate(rows)
        for across, cell in enumerate(row)
    ]
    page = picture((20, 20, left), (420, 20, right), *cells, size=(800, 310))
    assert read(page, tmp_path / "page.png").text.split("\n\n") == [
        words(left),
        words(right),
        "Flat Tenant Rent\nFlat: North; Tenant: Ann Lee; Rent: 950\n"
        "Flat: South; Tenant: Tom Reed; Rent: 800",
    ]


def test_only_the_scanned_pages_of_a_pdf_are_recognised(tmp_path):
    pdf = FPDF(unit="pt", format=(420, 130))
    pdf.set_font("helvetica", size=9)
    pdf.add_page()
    pdf.text(20, 60, "A typed covering letter.")
    pdf.add_page()
    pdf.image(picture().rotate(180), 0, 0, 420)
    pdf.add_page()
    pdf.image(picture((20, 30, "Signed by the landlord")), 0, 0, 420)
    pdf.text(340, 122, "Exhibit 7")
    pdf.output(tmp_path / "bundle.pdf")
    reading = read_file(tmp_path / "bundle.pdf")
    text, (_, second, third) = reading.documents[0].text, reading.documents[0].page_starts
    assert words(text[:second]) == "A typed covering letter."
    assert words(text[second:third]) == words(NOTICE)
    assert words(text[third:]) == "Signed by the landlord Exhibit 7"
    assert reading.notes == [
        "Read pages 2, 3 by OCR. Check names and figures against the original."
    ]


def test_pictures_without_text_are_refused(tmp_path):
    drawing = Image.new("RGB", (300, 200), "skyblue")
    ImageDraw.Draw(drawing).ellipse((90, 40, 210, 160), "orange")
    for page in (drawing, Image.new("RGB", (1, 1))):
        with pytest.raises(SourceError, match=r"^no text found in the picture"):
            read(page, tmp_path / "sun.png")


def test_damaged_pictures_are_refused(tmp_path):
    path = tmp_path / "notice.png"
    picture().save(path)
    for content in (path.read_bytes()[:900], b"not a picture"):
        path.write_bytes(content)
        with pytest.raises(SourceError, match=r"^damaged, or not a picture$"):
            read_file(path)


@pytest.mark.parametrize("side", [12_500, 14_000])
def test_too_many_pixels_are_refused(tmp_path, side):
    with pytest.raises(SourceError, match="over the limit of 150 million pixels"):
        read(Image.new("1", (side, side)), tmp_path / "map.png", compress_level=1)


def test_too_many_scanned_pages_are_refused(tmp_path, monkeypatch):
    for reader, name in ((pdf_reader, "scan.pdf"), (image_reader, "scan.tiff")):
        monkeypatch.setattr(reader, "MAX_SCANNED_PAGES", 1)
        with pytest.raises(SourceError, match="scanned pages; split the file"):
            read(picture(), tmp_path / name, save_all=True, append_images=[picture()])


def test_ocr_is_silent_offline_and_light(tmp_path):
    picture().save(tmp_path / "notice.png")
    script = """
import os, pathlib, sys
def watch(event, details):
    assert event not in ("socket.connect", "socket.getaddrinfo")
    if event == "import" and details[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(watch)
from ingest.readers import read_file
assert "45 pounds" in read_file(pathlib.Path(sys.argv[1])).documents[0].text
assert "torch" not in sys.modules
"""
    command = [sys.executable, "-c", script, tmp_path / "notice.png"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
