"""The API reference: an index, and a Markdown page for each package's exports."""

import inspect
import re
from importlib import import_module

from nelib.exercises import EXERCISES
from nelib.maintain.exports import Definition, read_exports
from nelib.maintain.report import format_table

PUBLIC_MODULES = {
    "nelib": "Set-up and saved runs",
    "nelib.core": "Protocols, records and settings",
    "nelib.search": "Search algorithms",
    "nelib.nets": "Networks and agents",
    "nelib.tasks": "Tasks",
    "nelib.rl": "Reinforcement learning",
    "nelib.run": "Training and evaluation",
    "nelib.methods": "The chapter's methods",
    "nelib.experiments": "Experiments and statistics",
    "nelib.experiments.stored": "Stored results",
    "nelib.viz": "Figures and widgets",
    "nelib.exercises": "Exercises",
}
ARGS_ENTRY_PATTERN = re.compile(r"\n    \**([a-z_]\w*(?:, \w+)*): (.*(?:\n {8}.*)*)")
NOTICE = "<!-- `make pages` writes this file. -->\n"
INTRODUCTION = """\
Import each name from its package, as in `from nelib.tasks import CartPole`. [Architecture](architecture.md)
says how the packages fit together. In a notebook, `show(name)` displays a definition's source.
"""


def _format_code(source: str) -> str:
    return f"`{source}`" if source else ""


def _format_definition(name: str, definition: Definition) -> str:
    """Return the section for one export. The entries of an `Args:` section move into its table."""
    entries = ARGS_ENTRY_PATTERN.findall(definition.docstring)
    descriptions = {key: " ".join(text.split()) for keys, text in entries for key in keys.split(", ")}
    docstring = ARGS_ENTRY_PATTERN.sub("", definition.docstring).replace("\n\nArgs:", "")
    parts = [f"## {name}\n", f"```\n{definition.signature}\n```\n", f"{docstring}\n"]
    rows = [
        [*map(_format_code, parameter[:3]), descriptions.get(parameter.name, parameter.comment)]
        for parameter in definition.parameters.values()
    ]
    if any(definition.signature.startswith("class ") or row[-1] for row in rows):
        parts.append(format_table(("Name", "Type", "Default", "Description"), rows))
    if methods := definition.methods.values():
        rows = [[f"`{method.signature}`", " ".join(method.docstring.split())] for method in methods]
        parts.append(format_table(("Member", "Description"), rows))
    return "\n".join(parts)


def _format_exercises() -> str:
    rows = [
        (
            f"`{name}({', '.join(inspect.signature(exercise.solution).parameters)})`",
            " ".join((exercise.solution.__doc__ or "").split()),
        )
        for name, exercise in EXERCISES.items()
    ]
    return "## Functions to write\n\n" + format_table(("Exercise", "Description"), rows)


def _format_setting_types() -> str:
    annotations = vars(import_module("nelib.core.settings")).items()
    rows = [
        (f"`{name}`", value.__metadata__[0][0]) for name, value in annotations if "__metadata__" in dir(value)
    ]
    return "## Types of settings\n\n" + format_table(("Type", "Accepts"), rows)


def format_reference() -> dict[str, str]:
    """Return the text of each page, by its path under docs/."""
    pages, rows = {}, []
    for module, title in PUBLIC_MODULES.items():
        path, exports = f"api/{module.rpartition('.')[2]}.md", read_exports(module)
        entries = [_format_definition(*export) for export in exports.items()]
        entries += [_format_exercises()] if module == "nelib.exercises" else []
        pages[path] = "\n".join([f"# `{module}`: {title}\n", NOTICE, *entries])
        rows.append((f"[`{module}`]({path})", title, ", ".join(map(_format_code, exports))))
    index = format_table(("Package", "Contents", "Exports"), rows)
    return pages | {
        "api.md": "\n".join(["# API reference\n", NOTICE, INTRODUCTION, index, _format_setting_types()])
    }
