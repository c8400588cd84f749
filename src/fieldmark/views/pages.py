"""What the offline HTML pages share: templates in which users' text stays text, and files that are known as ours."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fieldmark.core.errors import InputError
from fieldmark.model.explanation import percent

START = '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="generator" content="Fieldmark">'
"""How every template begins. Its title then begins with "Fieldmark" and its kind."""
HEAD = 1000
"""Bytes within which the title lies."""


def require_replaceable(path: Path, kind: str) -> None:
    """Only a page of this kind, such as "report", may be replaced."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The {kind} {path} must end in .html.")
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(HEAD)
        if head and not (head.startswith(START.encode()) and f"<title>Fieldmark {kind}".encode() in head):
            raise InputError(f"{path} exists and is not a {kind}, so it will not be replaced; name another file.")


def render(template: str, **values: Any) -> str:
    """A template of `views/templates`, as text that can be written as UTF-8."""
    pages = Environment(loader=PackageLoader("fieldmark.views"), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"percent": "{:.1%}".format, "probability": percent, "thousands": "{:,}".format}
    return pages.get_template(template).render(**values).encode(errors="replace").decode()
