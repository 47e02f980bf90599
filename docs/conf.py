"""The site that `make docs` builds from the README, these pages and the notebooks as they were committed."""

import shutil
from pathlib import Path

project, author, html_title = "nelib", "the nelib authors", "nelib"
extensions, html_theme, html_show_copyright = ["myst_nb"], "sphinx_book_theme", False
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "docs/api/*.md",
    "chapters/*.ipynb",
    "data/mnist/README.md",
]
exclude_patterns = [".*", "build"]
nb_execution_mode, myst_heading_anchors, myst_enable_extensions = "off", 3, ["dollarmath"]
highlight_language = "python"

CONTENTS = {"Lessons": "chapters/*", "Manual": "docs/*\nCHANGELOG\ndata/mnist/README", "API": "docs/api/*"}


def add_contents(app, name, source):
    """Append the sidebar's table of contents to the README, which must also read as plain Markdown."""
    if name == root_doc:
        for caption, pages in CONTENTS.items():
            source[0] += f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n\n{pages}\n```\n"


def add_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index)
