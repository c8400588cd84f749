"""Finding the class that a person means by a name that they typed."""

import re
import unicodedata
from difflib import get_close_matches
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.photos.names import class_name


def _words(name: Any) -> str:
    """In lower case, with no accents or apostrophes, and one space between words however they were parted."""
    letters = unicodedata.normalize("NFD", class_name(str(name)).casefold())
    plain = re.sub(r"[\u0300-\u036f'’]", "", letters)
    return re.sub(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])", " ", plain)


def _unnumbered(words: str) -> str:
    """Without the number that data sets put before a name, as in 031.Black_billed_Cuckoo."""
    return re.sub(r"^n?\d+ (?=\D)", "", words)


def find_class(wanted: Any, classes: list[Any]) -> int:
    """Its place among the classes. The closest spelling wins, and a name that fits two equally well is an error."""
    if wanted in classes:
        return classes.index(wanted)
    typed, spelled = _words(wanted), [_words(label) for label in classes]
    bare = [_unnumbered(words) for words in spelled]
    exact = [class_name(str(label)) for label in classes]
    for name, names in ((class_name(str(wanted)), exact), (typed, spelled), (typed, bare)):
        matches = [i for i, each in enumerate(names) if each == name]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{wanted!r} could be any of {some([classes[i] for i in matches])}; type one in full.")
    close = [words for words in bare if f" {typed}" in f" {words}"] or get_close_matches(_unnumbered(typed), bare)
    near = [label for words in dict.fromkeys(close) for label, own in zip(classes, bare, strict=True) if own == words]
    advice = f"did you mean {some(near)}?" if near else f"choose from {some(classes, 10)}."
    raise InputError(f"The model has no class {wanted!r}; {advice}")
