"""The docs as tests read them. A page is named by its path within docs/, without the ending."""

import re
from pathlib import Path
from typing import NamedTuple, get_args

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = ["../README", *sorted(p.relative_to(DOCS).as_posix()[:-3] for p in DOCS.rglob("*.md"))]

_BLOCK = re.compile(r"^(?:<!-- ([a-z ]+): ([^\n]+) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


class Block(NamedTuple):
    mark: str
    """Of the comment before it, as docs/extending.md lists them."""
    note: str
    language: str
    text: str


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def prose(name):
    return _BLOCK.sub("", page(name))


def blocks(name, *languages):
    found = map(Block._make, _BLOCK.findall(page(name)))
    return [block for block in found if not languages or block.language in languages]


def snippets(name, language):
    found = [block.text for block in blocks(name, language)]
    assert found
    return found


def absent(names, *pages):
    text = "".join(map(page, pages))
    return [word for word in names if not re.search(f"`{re.escape(word)}[` ]", text)]


def keys_of(kind):
    for name, field in getattr(kind, "model_fields", {}).items():
        yield name
        yield from keys_of(field.annotation)
    for part in get_args(kind):
        yield from keys_of(part)
