"""Rewrites what mammoth would drop as ordinary text: numbering, equations and simple fields."""

import io
import re
import zipfile

from lxml import etree

from ingest.readers.archive import Element, local_name, parse_xml
from ingest.readers.word.numbering import Numbering
from ingest.readers.word.styles import Styles
from rag.errors import SourceError

_TEXT_PART = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml")
_MATH_SIGNS = {"sub": "_", "sup": "^", "den": "/"}


def prepare(archive: zipfile.ZipFile) -> tuple[io.BytesIO, dict[str, int]]:
    """A copy without pictures, and the level of each heading style by its id."""
    names = archive.namelist()
    if not any(map(_TEXT_PART.fullmatch, names)):
        raise SourceError("damaged (it holds no Word document)")

    def optional(name: str) -> Element:
        return parse_xml(archive.read(name) if name in names else b"<none/>")

    styles = Styles(optional("word/styles.xml"))
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as copy:
        for name in dict.fromkeys(names):
            if _TEXT_PART.fullmatch(name):
                root = parse_xml(archive.read(name))
                _spell_out(root, Numbering(optional("word/numbering.xml"), styles))
                copy.writestr(name, etree.tostring(root, encoding="utf-8"))
            elif name.endswith((".xml", ".rels")):
                copy.writestr(name, archive.read(name))
    return package, styles.heading_levels()


def _spell_out(root: Element, numbering: Numbering) -> None:
    namespace = root.tag.removesuffix(local_name(root))

    def run(text: str) -> Element:
        element = etree.Element(f"{namespace}r")
        etree.SubElement(element, f"{namespace}t").text = text
        return element

    etree.strip_tags(root, "{*}fldSimple", "{*}oMathPara", "{*}dir", "{*}bdo")
    for equation in list(root.iter("{*}oMath")):
        equation.getparent().replace(equation, run(_linear(equation)))
    for paragraph in root.iter(f"{namespace}p"):
        if label := numbering.next_label(paragraph):
            number = run(f"{label} ")
            if paragraph.find("{*}r/{*}rPr/{*}b") is not None:  # a bold heading stays all bold
                number.insert(0, etree.Element(f"{namespace}rPr"))
                etree.SubElement(number[0], f"{namespace}b")
            paragraph.insert(1, number)


def _linear(element: Element) -> str:
    """An equation on one line, as in x_i^2."""
    name = local_name(element)
    text = (element.text or "") if name == "t" else "".join(map(_linear, element))
    if name == "d" or (name in (*_MATH_SIGNS, "num") and len(text) > 1):
        text = f"({text})"
    if name == "nary":  # a sum or an integral, whose sign is an attribute
        sign = element.find("{*}naryPr/{*}chr")
        text = ("∫" if sign is None else "".join(sign.attrib.values())) + text
    return text and ("√" if name == "rad" else _MATH_SIGNS.get(name, "")) + text
