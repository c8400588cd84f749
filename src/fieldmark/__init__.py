"""Fieldmark tells look-alike categories apart from a few photos per class, and shows which parts decided.

Names are imported on first use, so that importing the package is quick.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fieldmark.core.errors import InputError as InputError
    from fieldmark.core.errors import PhotoError as PhotoError
    from fieldmark.formats.sources import read_labelled as read_labelled
    from fieldmark.formats.sources import read_unlabelled as read_unlabelled
    from fieldmark.labelling.project import Project as Project
    from fieldmark.photos.photo import Photo as Photo
    from fieldmark.recognizer import Recognizer as Recognizer
    from fieldmark.recognizer import load as load
    from fieldmark.record.counts import count as count
    from fieldmark.record.rows import rows as rows
    from fieldmark.tasks.check import check as check
    from fieldmark.tasks.discover import discover as discover
    from fieldmark.tasks.evaluate import assess as assess
    from fieldmark.tasks.evaluate import evaluate as evaluate
    from fieldmark.tasks.export import export as export
    from fieldmark.tasks.guide.pairs import guide as guide
    from fieldmark.tasks.search.folder_index import index as index
    from fieldmark.views.guide import guide_page as guide_page
    from fieldmark.views.plate import plate as plate
    from fieldmark.views.report import report as report

# ONNX Runtime reads this as it loads, and would otherwise report to its maker. Workers import this package too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_HOMES = {
    "InputError": "core.errors",
    "Photo": "photos.photo",
    "PhotoError": "core.errors",
    "Project": "labelling.project",
    "Recognizer": "recognizer",
    "assess": "tasks.evaluate",
    "check": "tasks.check",
    "count": "record.counts",
    "discover": "tasks.discover",
    "evaluate": "tasks.evaluate",
    "export": "tasks.export",
    "guide": "tasks.guide.pairs",
    "guide_page": "views.guide",
    "index": "tasks.search.folder_index",
    "load": "recognizer",
    "plate": "views.plate",
    "read_labelled": "formats.sources",
    "read_unlabelled": "formats.sources",
    "report": "views.report",
    "rows": "record.rows",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fieldmark' has no attribute {name!r}")
    return getattr(import_module(f"fieldmark.{_HOMES[name]}"), name)
