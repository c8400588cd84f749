"""Putting keywords into an XMP file, and leaving all else in it as it is.

Ours are filed under `Fieldmark`. That is how a later run knows its own, also after a photo manager has written the
file anew and dropped all that it does not know.
"""

import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import cast
from xml.dom.minidom import Document, Element, Text
from xml.parsers.expat import ExpatError

from defusedxml import minidom

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.photos.readers.documents import read_xml

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
BRANCH = "Fieldmark"
FLAT = ("http://purl.org/dc/elements/1.1/", "dc:subject")
TREE = ("http://ns.adobe.com/lightroom/1.0/", "lr:hierarchicalSubject")
DIGIKAM = ("http://www.digikam.org/ns/1.0/", "digiKam:TagsList")
"""digiKam prefers its own list, so that is kept up to date where a sidecar has one."""
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>"""
_MARKED = re.compile(r".* \((guess|unsure|checked)\)")


def update_sidecar(file: Path, keywords: list[str]) -> None:
    """A guess never replaces a person's label."""
    if exists := file.exists() and file.stat().st_size > 0:
        read_xml(file)  # for its clear errors and its limits; it would not keep the prefixes
    try:
        document = minidom.parseString(file.read_bytes() if exists else EMPTY)
    except ExpatError as error:  # it is stricter about namespaces
        raise InputError(f"{file} cannot be read as XML ({error}); repair it or move it away.") from error
    if not (rdf := next(iter(document.getElementsByTagNameNS(RDF, "RDF")), None)):
        raise InputError(f"{file} is not an XMP file; move it away.")
    earlier = {*_own(rdf, TREE, "|"), *_own(rdf, DIGIKAM, "/")}
    if _has_checked(earlier) and not _has_checked(keywords):
        return
    before, leaves = document.toxml(), [_leaf(word) for word in keywords]
    _replace(rdf, FLAT, lambda word: _leaf(word) in earlier, keywords)
    for field, separator in [(TREE, "|"), (DIGIKAM, "/")]:
        if field == TREE or _elements(rdf, field):
            prefix = BRANCH + separator
            _replace(rdf, field, {prefix + leaf for leaf in earlier}.__contains__, [prefix + leaf for leaf in leaves])
    if document.toxml() != before:
        with replacing(file, durable=exists) as out:
            out.write(document.toxml("UTF-8") + b"\n")
            if exists:
                shutil.copymode(file, out.name)


def _has_checked(keywords: Iterable[str]) -> bool:
    return any(word.endswith(" (checked)") for word in keywords)


def _leaf(word: str) -> str:
    """Without the characters that part the levels of a hierarchy."""
    return re.sub("[|/]", "-", word)


def _elements(rdf: Element, field: tuple[str, str]) -> list[Element]:
    """The photo's own, and not those inside a structure such as a face's region."""
    found = rdf.getElementsByTagNameNS(field[0], field[1].partition(":")[2])
    return [element for element in found if element.parentNode and element.parentNode.parentNode is rdf]


def _items(rdf: Element, field: tuple[str, str]) -> list[tuple[str, Element]]:
    items = (item for element in _elements(rdf, field) for item in element.getElementsByTagNameNS(RDF, "li"))
    return [(_text(item), item) for item in items]


def _text(element: Element) -> str:
    return "".join(node.data for node in element.childNodes if isinstance(node, Text)).strip()


def _own(rdf: Element, field: tuple[str, str], separator: str) -> list[str]:
    paths = (word.partition(separator) for word, _ in _items(rdf, field))
    return [leaf for branch, _, leaf in paths if branch == BRANCH and _MARKED.fullmatch(leaf)]


def _replace(rdf: Element, field: tuple[str, str], is_ours: Callable[[str], bool], words: list[str]) -> None:
    items = dict(_items(rdf, field))
    for word, item in _items(rdf, field):
        if is_ours(word) and word not in words and item.parentNode:
            item.parentNode.removeChild(item)
    for word in dict.fromkeys(word for word in words if word not in items):
        _add(_list(rdf, field), RDF, "rdf:li", word)


def _list(rdf: Element, field: tuple[str, str]) -> Element:
    """The field's list, which is made if there is none."""
    if found := _elements(rdf, field):
        if lists := [node for node in found[0].childNodes if isinstance(node, Element)]:
            return lists[0]
        text, bag = _text(found[0]), _add(found[0], RDF, "rdf:Bag")
        if text:  # some programs write a single keyword bare
            found[0].childNodes[:] = [bag]
            _add(bag, RDF, "rdf:li", text)
        return bag
    description = next((node for node in rdf.childNodes if isinstance(node, Element)), None)
    return _add(_add(description or _add(rdf, RDF, "rdf:Description"), *field), RDF, "rdf:Bag")


def _add(parent: Element, namespace: str, name: str, text: str = "") -> Element:
    """The element declares its own prefix, unless that is the usual one of RDF and the file has it already."""
    document = cast(Document, parent.ownerDocument)
    element = document.createElementNS(namespace, name)
    if namespace != RDF or document.getElementsByTagNameNS(RDF, "RDF")[0].prefix != "rdf":
        element.setAttribute(f"xmlns:{element.prefix}", namespace)
    if text:
        element.appendChild(document.createTextNode(text))
    parent.appendChild(element)
    return element
