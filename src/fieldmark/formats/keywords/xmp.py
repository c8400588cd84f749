"""Putting keywords into an XMP file, and leaving all else in it as it is.

Ours are filed under `Fieldmark`. That is how a later run knows its own, also after a photo manager has written the
file anew and dropped all that it does not know.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, cast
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
OURS = "urn:fieldmark:xmp:1.0/"
PICTURES, KEYS = (OURS, "fieldmark:CheckedPicture"), (OURS, "fieldmark:CheckedIn")
CHECKED = " (checked)"
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>"""
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKED = re.compile(r".* \((guess|unsure|checked)\)")


class Origin(NamedTuple):
    """Where a sidecar's checked keywords come from. Those of release 0.3.0 say neither."""

    pictures: dict[str, str]
    """The hash of the picture that was checked, under its file's extension."""
    keys: set[str]
    """Those of a `LabelSource`."""


class Sidecar:
    """One with nothing of the user's starts from the photo's own metadata, since digiKam reads it in place of that."""

    def __init__(self, file: Path, photo: Path) -> None:
        self.file, self._photo = file, photo
        self._exists = file.exists() and file.stat().st_size > 0
        self._document = _read(file) if self._exists else minidom.parseString(EMPTY)
        self._before, rdf = self._document.toxml(), _rdf(self._document)
        if not self._exists:
            self._document = _from_photo(photo) or self._document
        self._ours = _our_leaves(_rdf(self._document))
        self.checked = {word for word in self._ours if word.endswith(CHECKED)}
        """Our checked keywords, each as a `leaf`."""
        pictures = (each.partition(":") for each in _words_in(rdf, PICTURES))
        self.origin = Origin({kind: picture for kind, _, picture in pictures}, set(_words_in(rdf, KEYS)))

    def save(self, keywords: list[str], origin: Origin) -> None:
        """With these in place of our earlier keywords."""
        if self._exists and _holds_only(_rdf(self._document), self._ours):
            self._document = _from_photo(self._photo) or self._document
        rdf = _rdf(self._document)
        present = _our_leaves(rdf)
        _fill_hierarchy(rdf, present)
        _replace_ours(rdf, present, keywords)
        self._write(origin)

    def keep(self, origin: Origin) -> None:
        """With the keywords that it has."""
        if not self._exists:
            _fill_hierarchy(_rdf(self._document), self._ours)
        self._write(origin)

    def _write(self, origin: Origin) -> None:
        rdf = _rdf(self._document)
        _set_words(rdf, PICTURES, [f"{kind}:{picture}" for kind, picture in sorted(origin.pictures.items())])
        _set_words(rdf, KEYS, sorted(origin.keys))
        if self._document.toxml() != self._before:
            with replacing(self.file, durable=self._exists, like=self._photo) as out:
                out.write(self._document.toxml("UTF-8") + b"\n")


def _words_in(rdf: Element, field: tuple[str, str]) -> list[str]:
    """Of a field of plain text, which a photo manager may write back as an attribute."""
    texts = [_text(element) for element in _elements(rdf, field)]
    texts += [each.getAttributeNS(field[0], field[1].partition(":")[2]) for each in _children(rdf)]
    return " ".join(texts).split()


def _set_words(rdf: Element, field: tuple[str, str], words: list[str]) -> None:
    if _words_in(rdf, field) == words:
        return
    name, elements = field[1].partition(":")[2], _elements(rdf, field)
    for description in _children(rdf):
        if description.hasAttributeNS(field[0], name):
            description.removeAttributeNS(field[0], name)
        for element in elements:
            if element.parentNode is description:
                description.removeChild(element)
    if words:
        _add(_description(rdf), *field, xml_text(" ".join(words)))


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
    fields = [field for field in fields if field.namespaceURI != OURS]
    attributes = [name for description in _children(rdf) for name, _ in description.attributes.items()]
    words = [leaf(word) for word, _ in _items(rdf, FLAT)]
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
    _extend(rdf, TREE, ["|".join(path) for path in paths if leaf(path[-1]) not in ours])


def _replace_ours(rdf: Element, earlier: set[str], keywords: list[str]) -> None:
    leaves = [leaf(word) for word in keywords]
    _replace(rdf, FLAT, lambda word: leaf(word) in earlier, keywords)
    for field, separator in [(TREE, "|"), (DIGIKAM, "/")]:
        if field == TREE or _elements(rdf, field):
            prefix = BRANCH + separator
            _replace(rdf, field, {prefix + end for end in earlier}.__contains__, [prefix + end for end in leaves])


def leaf(word: str) -> str:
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
    return [end for branch, _, end in paths if branch == BRANCH and _MARKED.fullmatch(end)]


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
