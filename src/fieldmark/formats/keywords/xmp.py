"""Putting keywords into an XMP file, and leaving all else in it as it is.

Ours are filed under `Fieldmark`. That is how a later run knows its own, also after a photo manager has written the
file anew and dropped all that it does not know.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import cast
from xml.dom.minidom import Document, Element, Text
from xml.parsers.expat import ExpatError

from defusedxml import minidom

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.formats.documents import read_xml
from fieldmark.formats.keywords.embedded_metadata import read_embedded

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
BRANCH = "Fieldmark"
FLAT = ("http://purl.org/dc/elements/1.1/", "dc:subject")
TREE = ("http://ns.adobe.com/lightroom/1.0/", "lr:hierarchicalSubject")
DIGIKAM = ("http://www.digikam.org/ns/1.0/", "digiKam:TagsList")
"""digiKam prefers its own list, so that is kept up to date where a sidecar has one."""
RATING = ("http://ns.adobe.com/xap/1.0/", "xmp:Rating")
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>"""
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKED = re.compile(r".* \((guess|unsure|checked)\)")


def update_sidecar(file: Path, keywords: list[str], photo: Path) -> None:
    """A guess never replaces a person's label.

    digiKam reads a sidecar in place of the photo's own metadata, so one with nothing of the user's starts from that.
    """
    exists = file.exists() and file.stat().st_size > 0
    document = _read(file) if exists else minidom.parseString(EMPTY)
    before, earlier = document.toxml(), _our_leaves(_rdf(document))
    if _has_checked(earlier) and not _has_checked(keywords):
        return
    if _holds_only(_rdf(document), earlier):
        document = _from_photo(photo) or document
    rdf = _rdf(document)
    present = _our_leaves(rdf)
    _fill_hierarchy(rdf, present)
    if exists or _has_checked(keywords) or not _has_checked(present):
        _replace_ours(rdf, present, keywords)
    if document.toxml() != before:
        with replacing(file, durable=exists, like=photo) as out:
            out.write(document.toxml("UTF-8") + b"\n")


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text).strip()


def _read(file: Path) -> Document:
    read_xml(file)  # for its clear errors and its limits; it would not keep the prefixes
    try:
        document = minidom.parseString(file.read_bytes())
    except ExpatError as error:  # it is stricter about namespaces
        raise InputError(f"{file} cannot be read as XML ({error}); repair it or move it away.") from error
    if not document.getElementsByTagNameNS(RDF, "RDF"):
        raise InputError(f"{file} is not an XMP file; move it away.")
    return document


def _rdf(document: Document) -> Element:
    return document.getElementsByTagNameNS(RDF, "RDF")[0]


def _from_photo(photo: Path) -> Document | None:
    """The XMP inside a photo, with the keywords and rating of its older fields. None if it has none of them."""
    embedded = read_embedded(photo)
    if not (embedded.xmp or embedded.keywords or embedded.rating):
        return None
    try:
        document = minidom.parseString(embedded.xmp)
        rdf = _rdf(document)
    except ExpatError, ValueError, LookupError, RecursionError:  # there is none, or no program could read it
        document = minidom.parseString(EMPTY)
        rdf = _rdf(document)
    _extend(rdf, FLAT, map(xml_text, embedded.keywords))
    rated = _elements(rdf, RATING) or any(each.hasAttributeNS(RATING[0], "Rating") for each in _children(rdf))
    if embedded.rating and not rated:
        _add(_description(rdf), *RATING, xml_text(str(embedded.rating)))
    return document


def _our_leaves(rdf: Element) -> set[str]:
    return {*_own(rdf, TREE, "|"), *_own(rdf, DIGIKAM, "/")}


def _holds_only(rdf: Element, ours: set[str]) -> bool:
    """Whether it has no field but the two lists of keywords, and no keyword but these."""
    fields = [field for description in _children(rdf) for field in _children(description)]
    attributes = [name for description in _children(rdf) for name, _ in description.attributes.items()]
    words = [_leaf(word) for word, _ in _items(rdf, FLAT)]
    words += [word.removeprefix(f"{BRANCH}|") for word, _ in _items(rdf, TREE)]
    return (
        all(field.tagName in (FLAT[1], TREE[1]) and _children(field) for field in fields)
        and all(name == "rdf:about" or name.startswith("xmlns") for name in attributes)
        and ours.issuperset(words)
    )


def _fill_hierarchy(rdf: Element, ours: set[str]) -> None:
    """darktable reads only the hierarchy where there is one, so one that is ours alone gets the user's keywords."""
    if any(word.removeprefix(f"{BRANCH}|") not in ours for word, _ in _items(rdf, TREE)):
        return
    for field in _elements(rdf, FLAT):
        if not _children(field):  # a bare keyword becomes a list
            _list(rdf, FLAT)
    paths = [word.split("/") for word, _ in _items(rdf, DIGIKAM)]
    levels = {level for path in paths for level in path}
    paths += [[word] for word, _ in _items(rdf, FLAT) if word not in levels]
    _extend(rdf, TREE, ["|".join(path) for path in paths if _leaf(path[-1]) not in ours])


def _replace_ours(rdf: Element, earlier: set[str], keywords: list[str]) -> None:
    leaves = [_leaf(word) for word in keywords]
    _replace(rdf, FLAT, lambda word: _leaf(word) in earlier, keywords)
    for field, separator in [(TREE, "|"), (DIGIKAM, "/")]:
        if field == TREE or _elements(rdf, field):
            prefix = BRANCH + separator
            _replace(rdf, field, {prefix + leaf for leaf in earlier}.__contains__, [prefix + leaf for leaf in leaves])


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
    for word, item in _items(rdf, field):
        if is_ours(word) and word not in words and item.parentNode:
            item.parentNode.removeChild(item)
    _extend(rdf, field, words)


def _extend(rdf: Element, field: tuple[str, str], words: Iterable[str]) -> None:
    items = dict(_items(rdf, field))
    for word in dict.fromkeys(word for word in words if word not in items):
        _add(_list(rdf, field), RDF, "rdf:li", word)


def _list(rdf: Element, field: tuple[str, str]) -> Element:
    """The field's list, which is made if there is none."""
    if found := _elements(rdf, field):
        if lists := _children(found[0]):
            return lists[0]
        text, bag = _text(found[0]), _add(found[0], RDF, "rdf:Bag")
        if text:  # some programs write a single keyword bare
            found[0].childNodes[:] = [bag]
            _add(bag, RDF, "rdf:li", text)
        return bag
    return _add(_add(_description(rdf), *field), RDF, "rdf:Bag")


def _children(element: Element) -> list[Element]:
    return [node for node in element.childNodes if isinstance(node, Element)]


def _description(rdf: Element) -> Element:
    """The element that new fields go into."""
    return next(iter(_children(rdf)), None) or _add(rdf, RDF, "rdf:Description")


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
