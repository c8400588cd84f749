"""The manual's pages and examples."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in ROOT.glob("docs/**/*.md")}
PAGES["README.md"] = (ROOT / "README.md").read_text(encoding="utf-8")
JOBS = [f"docs/{name}.md" for name in ("labelling", "training", "counting", "camera-traps", "trust", "export")]


def examples(page):
    """Each command with the lines shown below it, and each piece of Python with None. test_export.py has the rest."""
    for language, text in re.findall(r"```(sh|console|python)\n(.*?)```", PAGES[page], re.DOTALL):
        if language == "python":
            yield from [(text, None)] * (page != "docs/export.md")
            continue
        for command, *shown in map(str.splitlines, re.split(r"^\$ ", text, flags=re.M)[1:] or text.splitlines()):
            if command.startswith("fieldmark "):
                yield shlex.split(command, comments=True)[1:], shown
