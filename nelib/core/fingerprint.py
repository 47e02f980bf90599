"""Fingerprints of a user's code and of everything that it can read, for detecting edits.

A fingerprint maps a label, such as `Task.step` or the name of a global, to a digest. A label ends in `@tag`
if its digest can only be compared under the same tag: bytecode under one Python version, and the internals of
a library's objects under one toolchain. nelib's settings are omitted, since `run.json` records those.
"""

import dis
import glob
import sys
import sysconfig
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from hashlib import sha256
from importlib.metadata import version
from itertools import count
from pathlib import Path
from types import CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np

from nelib.core.files import PACKAGE_DIRECTORY
from nelib.core.protocols import HasDefinition, HostTask

Fingerprint = dict[str, str]
Definitions = Iterable[dict[str, object]]  # from `HasDefinition.get_definition`
PYTHON_TAG = "python{}.{}".format(*sys.version_info)
PRIMITIVE_TYPES = (type(None), bool, int, float, complex, str, bytes, range, slice, count)
COMPUTING_PACKAGES = ("core", "search", "nets", "tasks", "rl", "run", "methods")


def hash_text(text: str) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of `text`."""
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


@cache
def hash_source() -> str:
    """Return a digest of the nelib source that results depend on, whatever its line endings."""
    paths = [
        path
        for name in COMPUTING_PACKAGES
        for path in sorted((PACKAGE_DIRECTORY / name).rglob("*.py"), key=str)
    ]
    return hash_text("".join(sorted(path.read_text(encoding="utf-8") for path in paths)))


@cache
def hash_toolchain() -> str:
    """Return a digest of nelib's source and of the versions of Python and the numerical libraries."""
    return hash_text(repr([hash_source(), PYTHON_TAG, *map(version, ("jax", "numpy", "gymnasium", "optax"))]))


@cache
def is_library_file(filename: str) -> bool:
    """Return whether `filename` belongs to nelib, the standard library or an installed package."""
    if filename.startswith("<"):  # code that has no file, such as a notebook's cell
        return filename.startswith("<frozen")
    path, stdlib = Path(filename).resolve(), Path(sysconfig.get_path("stdlib")).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts) or any(
        map(path.is_relative_to, (PACKAGE_DIRECTORY, stdlib))
    ):
        return True
    return any(map(is_installed_package, path.parents))


@cache
def is_installed_package(directory: Path) -> bool:
    """Return whether a .dist-info directory lies beside `directory`, as after `pip install --target`."""
    return any(directory.parent.glob(f"{glob.escape(directory.name)}-*.dist-info"))


def is_library_module(name: str | None) -> bool:
    """Return whether the imported module `name` is a library's rather than the user's."""
    filename = getattr(sys.modules.get(name or ""), "__file__", None)
    if name == "__main__" or filename is None:
        return str(name).partition(".")[0] in (*sys.stdlib_module_names, "jax", "jaxlib", "numpy")
    return is_library_file(filename)


def is_importable(value: Any) -> bool:
    """Return whether `value` is a library's own function or class, not one built from a user's values."""
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if not (isinstance(module, str) and isinstance(name, str) and is_library_module(module)):
        return False
    return isinstance(value, type) or getattr(sys.modules.get(module), name, None) is value


def hash_array(array: Any) -> str:
    """Return the dtype, shape and digest of `array`, which may be a PRNG key."""
    if isinstance(array, jax.Array) and jax.numpy.issubdtype(array.dtype, jax.dtypes.prng_key):
        with jax.ensure_compile_time_eval():
            array = jax.random.key_data(array)
    array = np.asarray(array)
    return f"{array.dtype}{array.shape}{sha256(array.tobytes()).hexdigest()}"


class Bytecode(NamedTuple):
    """A summary of one code object."""

    digest: str  # of the instructions alone: comments, docstrings and line numbers are not among them
    global_names: tuple[str, ...]  # of the globals that it reads
    names: frozenset[str]  # of those, and of every attribute and module that it mentions


@cache
def read_bytecode(code: CodeType) -> Bytecode:
    """Summarise `code` together with the functions that are defined inside it."""
    global_names: list[str] = []
    tokens, names = [], set(code.co_names)
    for instruction in dis.get_instructions(code):
        operand = instruction.argval
        if isinstance(operand, CodeType):
            operand, nested_globals, nested_names = read_bytecode(operand)
            global_names += nested_globals
            names |= nested_names
        elif isinstance(operand, frozenset):
            operand = sorted(map(repr, operand))  # its order differs between processes
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            global_names.append(operand)
        elif instruction.opname == "LOAD_CONST" and isinstance(operand, str):
            names.add(operand)  # it may be passed to getattr
        tokens.append((instruction.opname, operand))
    return Bytecode(hash_text(repr(tokens)), tuple(dict.fromkeys(global_names)), frozenset(names))


def get_attributes(value: Any) -> dict[str, Any]:
    """Return the instance attributes of `value`, from its `__dict__` and its `__slots__`."""
    slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
    values = {name: getattr(value, name) for name in slots if name[:2] != "__" and hasattr(value, name)}
    return values | dict(getattr(value, "__dict__", {}))


def get_closure(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each closure variable of `function`."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is not assigned yet
            yield name, cell.cell_contents


class Node(NamedTuple):
    """A value that `Walker` reaches."""

    value: Any
    label: str  # the fingerprint entry that the value is hashed into
    tag: str = ""  # the versions under which that entry is comparable; empty for all
    is_setting: bool = False  # reached through nelib's own objects alone


class Walker:
    """A breadth-first traversal of everything that `root` and `definitions` refer to.

    `tokens` collects, by label, a string for each value. Saved runs hold digests of these, so the wording of
    labels and tokens, and their order, are part of the file format.
    """

    def __init__(self, root: Any, definitions: Definitions = ()) -> None:
        self.tokens: dict[str, list[str]] = defaultdict(list)
        self.code_objects: list[CodeType] = []  # of the user's functions
        self.queue = deque([Node(root, "the method", is_setting=True)])
        for definition in definitions:
            self.push_definition(definition)
        self.visited: dict[int, Node] = {}  # holding each value keeps its id from being reused
        self.names: set[str] = set()
        self.deferred: list[tuple[str, Node]] = []  # members that matter only if some code has their name
        self.module_names: set[str] = set()
        while self.queue:
            self.visit(self.queue.popleft())
            if not self.queue:
                self.push_mentioned()

    def emit(self, node: Node, token: str) -> None:
        if not node.is_setting:
            self.tokens[f"{node.label}@{node.tag}" if node.tag else node.label].append(token)

    def push(self, node: Node, values: Iterable[Any]) -> None:
        self.queue.extend(node._replace(value=value) for value in values)

    def push_definition(self, definition: dict[str, object]) -> None:
        self.queue.extend(Node(value, f"the environment's {key}") for key, value in definition.items())

    def push_mentioned(self) -> None:
        self.queue.extend(node for name, node in self.deferred if name in self.names)
        self.deferred = [(name, node) for name, node in self.deferred if name not in self.names]

    def defer_members(self, owner: str, members: dict[str, Any]) -> None:
        self.deferred += [(name, Node(members[name], f"{owner}.{name}")) for name in sorted(members)]

    def visit_module(self, module: ModuleType) -> None:
        if not is_library_module(module.__name__) and module.__name__ not in self.module_names:
            self.module_names.add(module.__name__)
            self.defer_members(module.__name__, vars(module))

    def visit(self, node: Node) -> None:
        value, kind = node.value, type(node.value)
        if kind in PRIMITIVE_TYPES:
            return self.emit(node, repr(value))
        if kind is tuple:
            return self.visit_items(node, value)
        if not str(getattr(value, "__module__", "")).startswith("nelib."):
            node = node._replace(is_setting=False)
        if is_importable(value):
            return self.emit(node, f"{value.__module__.partition('.')[0]}.{value.__name__}")
        if (first := self.visited.setdefault(id(value), node)) is not node:
            return self.emit(node, f"same as {first.label}")
        if isinstance(value, FunctionType):
            return self.visit_function(node, value)
        if isinstance(value, type):
            return self.visit_class(node, value)
        return self.visit_instance(node)

    def visit_items(self, node: Node, items: Iterable[Any]) -> None:
        items = list(items)
        is_primitive = [type(item) in PRIMITIVE_TYPES for item in items]
        self.emit(node, repr([item if flag else ... for item, flag in zip(items, is_primitive, strict=True)]))
        self.push(node, (item for item, flag in zip(items, is_primitive, strict=True) if not flag))

    def visit_function(self, node: Node, function: FunctionType) -> None:
        code, defaults = function.__code__, (function.__defaults__, function.__kwdefaults__)
        if is_library_file(code.co_filename):  # a wrapper such as `jax.vmap(f)`, or a method
            self.emit(node, code.co_name)
            node = node._replace(tag=hash_toolchain())
            return self.push(node, (value for _, value in get_closure(function)))
        name, bytecode = code.co_qualname.replace(".<locals>", ""), read_bytecode(code)
        self.code_objects.append(code)
        self.emit(node, name)
        self.emit(Node(function, name, PYTHON_TAG), bytecode.digest)
        self.names |= bytecode.names
        self.queue.append(Node((*defaults, vars(function)), f"the defaults of {name}"))
        self.queue.extend(Node(value, f"{key} in {name}") for key, value in get_closure(function))
        scope = function.__globals__
        self.queue.extend(Node(scope[key], key) for key in bytecode.global_names if key in scope)
        for module in sorted(bytecode.names):  # it may be imported inside the function
            if isinstance(sys.modules.get(module), ModuleType):
                self.visit_module(sys.modules[module])
        return None

    def visit_class(self, node: Node, cls: type) -> None:
        # Python and its decorators add special members, which vary between versions.
        members = {
            name: member
            for name, member in vars(cls).items()
            if not name.startswith("__") or is_written_by_user(member)
        }
        self.emit(node, cls.__name__)
        self.visit_members(cls.__name__, members, PYTHON_TAG)
        self.push(Node(cls, cls.__name__), cls.__bases__)

    def visit_members(self, owner: str, members: dict[str, Any], tag: str = "") -> None:
        # A library's base class adds private members of its own, such as a serial number.
        private = {name: x for name, x in members.items() if name[:1] == "_" and name[-2:] != "__"}
        self.defer_members(owner, private)
        names = sorted(members.keys() - private.keys())
        self.emit(Node(members, f"the attributes of {owner}", tag), repr(names))
        self.queue.extend(Node(members[name], f"{owner}.{name}") for name in names)

    def visit_instance(self, node: Node) -> None:
        value, kind = node.value, type(node.value)
        module_name = getattr(kind, "__module__", "builtins")  # SWIG's types have none
        if module_name.startswith("nelib.") and not isinstance(value, tuple):
            return self.visit_nelib_object(node)
        is_users = not is_library_module(module_name)
        if is_users:
            self.push(node, [kind])
            self.visit_members(kind.__name__, get_attributes(value))
        if (contents := get_contents(value)) is not None:
            self.visit_items(node, contents)
        elif isinstance(value, ModuleType):
            self.emit(node, value.__name__)
            self.visit_module(value)
        elif not is_users:
            self.emit(node._replace(tag=hash_toolchain()), kind.__name__)
            self.push(node._replace(tag=hash_toolchain()), get_library_state(value))
        return None

    def visit_nelib_object(self, node: Node) -> None:
        """Visit the public attributes of one of nelib's objects. Its private ones are run-time state."""
        if isinstance(node.value, HasDefinition):
            if not isinstance(node.value, HostTask):  # whose definition is slow, so that the caller passes it
                self.push_definition(node.value.get_definition())
            return
        if not node.is_setting:
            node = node._replace(tag=hash_toolchain())
        self.emit(node, type(node.value).__name__)
        for name, value in get_attributes(node.value).items():
            if not name.startswith("_") or name == "__wrapped__":
                self.queue.append(node._replace(value=value, label=name if node.is_setting else node.label))


def is_written_by_user(member: Any) -> bool:
    """Return whether a class's special method `member` is the user's, not generated by Python."""
    if not isinstance(member, FunctionType) or is_library_file(member.__code__.co_filename):
        return False
    is_generated = member.__code__.co_qualname.startswith(("__create_fn__", "<lambda>"))
    return not is_generated and member.__name__ != "__annotate__"


def get_contents(value: Any) -> Iterable[Any] | None:
    """Return the contents of `value` if it is an array, built-in container or wrapper, and else None."""
    match value:
        case jax.core.Tracer():
            return [f"tracer {id(value)}"]
        case jax.Array() | np.ndarray() | np.generic():
            return np.ravel(value).tolist() if value.dtype == object else [hash_array(value)]
        case dict():
            return [item for pair in value.items() for item in pair]
        case set() | frozenset():
            return sorted(value, key=repr)
        case list() | tuple() | deque():
            return value
        case int() | float() | str():
            return [value.__getnewargs__()]
    return get_wrapped(value)


def get_wrapped(value: Any) -> Iterable[Any] | None:
    """Return the contents of `value` if it is a partial, method, property or generator, and else None."""
    match value:
        case partial():
            return value.func, value.args, value.keywords
        case MethodType() | staticmethod() | classmethod():
            return value.__func__, getattr(value, "__self__", None)
        case property() | cached_property():
            return [value.fget if isinstance(value, property) else value.func]
        case GeneratorType():
            return [value.gi_frame and (value.gi_frame.f_lasti, dict(value.gi_frame.f_locals))]
    return None


def get_library_state(value: Any) -> Iterable[Any]:
    """Return the function that a library's object `value` wraps, or else the state that `pickle` saves."""
    if callable(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # noqa: BLE001 - a lock, a file or a simulator's handle has no state to compare
        return get_attributes(value).values()
    if isinstance(reduced, str):
        return [reduced]
    return [*reduced[1:3], *(list(items or ()) for items in reduced[3:5])]


def compute_fingerprint(root: Any, definitions: Definitions = ()) -> Fingerprint:
    """Return the fingerprint of the user's code and data in `root` and `definitions`; empty if none."""
    tokens_by_label = Walker(root, definitions).tokens
    return {label: hash_text("\n".join(tokens)) for label, tokens in tokens_by_label.items()}


def find_changes(old: Fingerprint, new: Fingerprint) -> list[str]:
    """Return the labels that are in both `old` and `new`, with different digests."""
    return [label for label in old if new.get(label, old[label]) != old[label]]


def format_labels(labels: list[str]) -> str:
    """Return the first three of `labels`, without their tags, for an error message."""
    names = list(dict.fromkeys(label.rsplit("@", 1)[0] for label in labels))
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)
