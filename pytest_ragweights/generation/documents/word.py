"""Word's DOCX files, Transitional and Strict, as Mammoth converts them."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import mammoth
from lxml import etree

from .document import GAP, MAX_FILE_BYTES, Content, ContentBuilder, UnreadableError, check_size
from .webpage import PICTURE, read_converted

_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # what Word wraps an encrypted file in, and the old .doc
_HEADING_STYLE = re.compile(r"heading \d|title|标题", re.IGNORECASE)
_CONTENTS_STYLE = re.compile(r"toc \d|bibliography", re.IGNORECASE)
_NOTE_STYLE = re.compile(r"(?:foot|end)note reference", re.IGNORECASE)
_WHITE = re.compile(r"(?:F[0-9A-F]){3}", re.IGNORECASE)
_TINY = re.compile(r"[0-3]|[01](?:\.\d+)?pt")  # in half points, or in Strict's points


def read_docx(path: Path) -> Content:
    with path.open("rb") as file:
        if file.read(4) == _OFFICE_CONTAINER:
            raise UnreadableError("it is encrypted, or an old .doc. Save it as .docx with no password.")
    try:
        with ZipFile(path) as archive:
            check_size(sum(part.file_size for part in archive.infolist()), 2 * MAX_FILE_BYTES, "unzipped")
            document = next(_parts(archive, r"word/document\d*\.xml"))
            styles = {
                _value(s, ".", "styleId"): s for part in _parts(archive, r"word/styles\d*\.xml") for s in part
            }
        has_pictures = document.find(".//{*}drawing") is not None
        _AsShown(document, styles).rewrite()
        with ZipFile(package := io.BytesIO(), "w") as archive:
            archive.writestr("word/document.xml", etree.tostring(document))
        html = mammoth.convert_to_html(package).value
    except UnreadableError:
        raise
    except Exception as error:  # the libraries let through whatever their parts raise on a damaged file
        raise UnreadableError("it is broken, or it is not a DOCX. Open it and save it again.") from error
    content = read_converted(html, ContentBuilder())
    if has_pictures and not content.blocks and not content.left_out:
        raise UnreadableError("it has only pictures, as a scanned document does. Run OCR on it.")
    return content


def _parts(archive: ZipFile, name: str) -> Iterator[Any]:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return (
        etree.fromstring(archive.read(part), parser)
        for part in archive.namelist()
        if re.fullmatch(name, part)
    )


def _value(element: Any, path: str, attribute: str = "val") -> str | None:
    """An attribute of the element at `path`, or None if there is no such element."""
    found = element.find(path.replace("w:", "{*}"))
    return None if found is None else str(found.get(f"{found.tag.partition('}')[0]}}}{attribute}", ""))


class _AsShown:
    """Rewrites what Mammoth would show though Word hides it, or drop though Word shows it."""

    def __init__(self, document: Any, styles: dict[str | None, Any]) -> None:
        self._document, self._styles = document, styles
        self._w = f"{{{etree.QName(document).namespace}}}"

    def rewrite(self) -> None:
        document, w = self._document, self._w
        for choice in self._all("{*}AlternateContent"):  # the same thing twice, for new and old programs
            del choice[1:]
            for branch in choice:
                choice.tag = branch.tag = f"{w}smartTag"
        gone = (
            "del",
            "moveFrom",
            "rt",
            "rubyPr",
            "footnoteReference",
            "endnoteReference",
            "commentReference",
        )
        for element in self._all(*(w + name for name in gone)):
            if (
                len(element) or element.getparent().tag == f"{w}r"
            ):  # else it marks a deleted row or line break
                element.getparent().remove(element)
        for hint in self._all(f"{w}showingPlcHdr"):  # a field of a form that nobody has filled in
            for text in hint.getparent().getparent().iter(f"{w}t"):
                text.text = GAP
        for run in self._all(f"{w}r"):
            self._rewrite_run(run)
        for box in reversed(self._all(f"{w}txbxContent")):  # it stands beside its paragraph, not in it
            shape = next(box.iterancestors(f"{w}drawing", f"{w}pict"), box)
            shape.set("floats", "")
            box.tag = f"{w}customXml"
            next(box.iterancestors(f"{w}p")).addnext(box)
        for picture in self._all(f"{w}drawing", f"{w}pict", f"{w}object"):
            floats = "floats" in picture.attrib or picture.find("{*}anchor") is not None
            self._make_text(picture, GAP if picture.tag == f"{w}object" else PICTURE * (not floats))
        for equation in self._all("{*}oMathPara", "{*}oMath"):
            is_flat = all(etree.QName(part).localname in ("r", "ctrlPr") for part in equation)
            text = "".join(equation.itertext("{*}t", with_tail=False)) if is_flat else GAP
            equation.clear()
            equation.tag = f"{w}r"
            self._make_text(etree.SubElement(equation, "t"), text)
        for paragraph in self._all(f"{w}p"):
            self._rewrite_paragraph(paragraph)
        for skipped in self._all(f"{w}gridBefore"):  # a row that starts further right
            for _ in range(min(int(_value(skipped, ".") or 0), 63)):
                skipped.getparent().addnext(etree.Element(f"{w}tc"))
        wrappers = ("hyperlink", "fldSimple", "ruby", "rubyBase", "dir", "bdo")
        etree.strip_tags(document, *(w + name for name in wrappers))
        etree.strip_elements(document, f"{w}bookmarkStart", f"{w}numPr")

    def _rewrite_run(self, run: Any) -> None:
        paragraph = next(run.iterancestors(f"{self._w}p"), run)
        own = list(self._lineage(_value(run, "w:rPr/w:rStyle")))
        sources = [run, *own, *self._lineage(_value(paragraph, "w:pPr/w:pStyle"))]
        settings = {
            etree.QName(setting).localname: setting.get(f"{self._w}val", "")
            for source in reversed(sources)
            for setting in source.iterfind("{*}rPr/*")
        }
        is_hidden = any(
            settings.get(name, "0") not in ("0", "false", "off") for name in ("vanish", "strike", "dstrike")
        )
        is_faint = _TINY.fullmatch(settings.get("sz", "")) or (
            _WHITE.fullmatch(settings.get("color", "")) and not self._has_backdrop(run, paragraph, sources)
        )
        is_hidden = is_hidden or bool(is_faint and "".join(run.itertext()).strip())
        if is_hidden or any(_NOTE_STYLE.match(_value(style, "w:name") or "") for style in own):
            run[:] = run.findall("{*}fldChar")
            return
        run[:] = [child for child in run if child.tag != f"{self._w}rPr"]
        shift = re.match(r"-?\d*", settings.get("position", ""))
        raised = int(shift[0]) if shift and shift[0].strip("-") and len("".join(run.itertext())) < 4 else 0
        align = settings.get("vertAlign") or (
            "superscript" if raised > 3 else "subscript" if raised < -3 else ""
        )
        if align:
            run.insert(0, etree.Element(f"{self._w}rPr"))
            etree.SubElement(run[0], f"{self._w}vertAlign", {f"{self._w}val": align})
        for line_break in run.iterfind("{*}br"):
            line_break.attrib.clear()  # Mammoth drops a page break, and so joins the words around it

    def _has_backdrop(self, run: Any, paragraph: Any, sources: list[Any]) -> bool:
        """Whether something other than white paper may lie behind the run."""
        w, around = self._w, []
        for box in run.iterancestors(f"{w}tc", f"{w}tbl", f"{w}txbxContent"):
            if box.tag == f"{w}txbxContent":
                return True
            around += [*box.findall("{*}tcPr"), *box.findall("{*}tblPr")]
            around += self._lineage(_value(box, "w:tblPr/w:tblStyle"))
        parts = [*sources, *around, *paragraph.findall("{*}pPr"), *self._document.findall("{*}background")]
        colours = (
            paint.get(f"{w}{key}", "auto")
            for part in parts
            for paint in part.iter(f"{w}shd", f"{w}highlight", f"{w}background")
            for key in (("val",) if paint.tag == f"{w}highlight" else ("fill", "color"))
        )
        return any(not (_WHITE.fullmatch(found) or found in ("auto", "none", "white")) for found in colours)

    def _rewrite_paragraph(self, paragraph: Any) -> None:
        styles = list(self._lineage(_value(paragraph, "w:pPr/w:pStyle")))
        name = (_value(styles[0], "w:name") or "") if styles else ""
        level = next(
            filter(None, (_value(source, "w:pPr/w:outlineLvl") for source in (paragraph, *styles))), "9"
        )
        is_heading = _HEADING_STYLE.match(name) or level != "9"
        for style in paragraph.findall("{*}pPr/{*}pStyle"):
            style.getparent().remove(style)
        if _CONTENTS_STYLE.match(name):
            paragraph.clear()
        elif is_heading and paragraph.getparent().tag != f"{self._w}tc":
            paragraph.insert(0, etree.Element(f"{self._w}pPr"))
            etree.SubElement(paragraph[0], f"{self._w}pStyle", {f"{self._w}val": "Heading1"})

    def _lineage(self, style_id: str | None) -> Iterator[Any]:
        """A style, and those that it is based on."""
        seen = {None, ""}
        while style_id not in seen and style_id in self._styles:
            seen.add(style_id)
            yield self._styles[style_id]
            style_id = _value(self._styles[style_id], "w:basedOn")

    def _make_text(self, element: Any, text: str) -> None:
        element.clear()
        element.tag, element.text = f"{self._w}t", text

    def _all(self, *tags: str) -> list[Any]:
        return list(self._document.iter(*tags))
