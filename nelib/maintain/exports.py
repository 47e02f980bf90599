"""Reading the public API from source: each export's signature, docstring, fields and methods.

Fields are described by comments, which exist only in the source text, so this parses it.
"""

import ast
import io
import re
import tokenize
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from nelib.core.files import PACKAGE_DIRECTORY


class Parameter(NamedTuple):
    """A function's parameter or a class's field. Each part is source text, or "" if it is absent."""

    name: str
    annotation: str
    default: str
    comment: str


class Definition(NamedTuple):
    """A function, class, method or constant. Inherited fields and methods are included."""

    path: Path
    signature: str
    docstring: str
    parameters: dict[str, Parameter]
    methods: dict[str, "Definition"]


@cache
def _parse_module(module: str) -> tuple[Path, ast.Module]:
    """Return the path and syntax tree of `module`, or of its stub if it exports lazily."""
    stem = PACKAGE_DIRECTORY.parent.joinpath(*module.split("."))
    path = next(filter(Path.exists, (stem / "__init__.pyi", stem / "__init__.py", stem.with_suffix(".py"))))
    return path, ast.parse(path.read_bytes())


@cache
def _read_comments(path: Path) -> dict[tuple[int, bool], str]:
    """Return the comments in `path` by (line number, whether code precedes it), without tool directives."""
    tokens = tokenize.tokenize(io.BytesIO(path.read_bytes()).readline)
    return {
        (token.start[0], not token.line.lstrip().startswith("#")): text
        for token in tokens
        if token.type == tokenize.COMMENT
        and (text := re.sub(r"# (type: ignore\S*|noqa.*)", "", token.string).strip("# "))
    }


def _get_comment(path: Path, node: ast.stmt | ast.arg) -> str:
    """Return the comment lines directly above `node`, and its trailing comment."""
    comments, first_line = _read_comments(path), node.lineno
    while (first_line - 1, False) in comments:
        first_line -= 1
    keys = [(line, line >= node.lineno) for line in range(first_line, (node.end_lineno or 0) + 1)]
    return " ".join(comments[key] for key in keys if key in comments)


def _format_node(node: ast.expr | None) -> str:
    """Return the source text of `node`, without the annotations that only nelib's size limits read."""
    return re.sub(r"Annotated\[(\w+), Size\.\w+\]", r"\1", ast.unparse(node)) if node else ""


def _read_function(path: Path, node: ast.FunctionDef) -> Definition:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults: dict[ast.arg, ast.expr | None] = dict(
        zip(positional[::-1], arguments.defaults[::-1], strict=False)
    )
    defaults |= dict(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))
    parameters = {
        arg.arg: Parameter(
            arg.arg,
            _format_node(arg.annotation),
            _format_node(defaults.get(arg)),
            _get_comment(path, arg) if arg.lineno > node.lineno else "",
        )
        for arg in filter(None, [*positional, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg])
        if arg.arg not in ("self", "cls")
    }
    signature = node.name + re.sub(r"^\((self|cls)\b(, )?", "(", f"({ast.unparse(arguments)})").replace(
        "=", " = "
    )
    if any(_format_node(decorator).endswith("property") for decorator in node.decorator_list):
        signature = f"{node.name}: {_format_node(node.returns)}"
    elif node.returns:
        signature += f" -> {_format_node(node.returns)}"
    return Definition(path, signature, ast.get_docstring(node) or "", parameters, {})


def _read_class(module: str, node: ast.ClassDef) -> Definition:
    path, docstring = _parse_module(module)[0], ast.get_docstring(node) or ""
    fields: dict[str, Parameter] = {}
    methods: dict[str, Definition] = {}
    for base_name in reversed(node.bases):
        if base := find_definition(module, _format_node(base_name).partition("[")[0]):
            methods |= base.methods
            undescribed = list_undescribed(base)
            for name, field in base.parameters.items():
                reference = "" if name in undescribed else f"see `{_format_node(base_name)}`"
                fields[name] = field._replace(comment=field.comment or reference)
    for item in node.body:
        if isinstance(item, ast.AnnAssign) and not _format_node(item.annotation).startswith("ClassVar"):
            name = _format_node(item.target)
            comment = _get_comment(path, item) or (fields[name].comment if name in fields else "")
            fields[name] = Parameter(name, _format_node(item.annotation), _format_node(item.value), comment)
        elif isinstance(item, ast.FunctionDef):
            methods[item.name] = _read_function(path, item)
    if constructor := methods.pop("__init__", None):
        fields, docstring = constructor.parameters, f"{docstring}\n\n{constructor.docstring}".strip()
    signature = f"class {node.name}({', '.join(map(_format_node, node.bases))})".removesuffix("()")
    public_methods = {
        name: method for name, method in methods.items() if name[0] != "_" or name == "__call__"
    }
    return Definition(path, signature, docstring, fields, public_methods)


def find_definition(module: str, name: str) -> Definition | None:
    """Return the definition of `name` in `module`, following imports. Return None outside nelib."""
    path, tree = _parse_module(module)
    for node in reversed(tree.body):  # the last definition follows any overloads
        match node:
            case ast.FunctionDef() if node.name == name:
                return _read_function(path, node)
            case ast.ClassDef() if node.name == name:
                return _read_class(module, node)
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.TypeAlias(name=target) if (
                _format_node(target) == name
            ):
                source = ast.unparse(node)
                return Definition(
                    path, source if len(source) < 110 else name, _get_comment(path, node), {}, {}
                )
            case ast.ImportFrom(module=str(origin)) if node.level or origin.startswith("nelib"):
                if names := [alias.name for alias in node.names if (alias.asname or alias.name) == name]:
                    return find_definition(f"{module}.{origin}" if node.level else origin, names[0])
    return None


def read_exports(module: str) -> dict[str, Definition]:
    """Return the definitions in `module.__all__`, or else the module's own public functions and classes."""
    imported = import_module(module)
    body = _parse_module(module)[1].body
    own_names = [n.name for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef) and n.name[0] != "_"]
    exports = {}
    for name in sorted(vars(imported).get("__all__", own_names), key=str.lower):
        # A module-level __getattr__ hides where a name comes from, until the name is loaded.
        definition = find_definition(module, name) or find_definition(
            getattr(imported, name).__module__, name
        )
        assert definition, f"{module}.{name} is not defined in nelib"
        exports[name] = definition
    return exports


def list_undescribed(definition: Definition) -> list[str]:
    """Return the parameters that have no comment and that the docstring does not name."""
    words = re.findall(r"\w+", definition.docstring)
    return [p.name for p in definition.parameters.values() if not (p.comment or p.name in words)]
