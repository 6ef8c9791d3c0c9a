"""The documented functions of Go and Python source trees."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import normalise
from matchrun.search.tokens import words

FEWEST_LINES = 3

_SKIPPED_FOLDER = re.compile(r"\..*|tests?|testdata|_?vendor(ed)?|third_party|node_modules|venv")
_SKIPPED_FILE = re.compile(
    r".*_test\.(go|py)|(test_.*|conftest|.*_pb2)\.py|(.*\.pb|zz_generated.*)\.go"
)
_GENERATED = re.compile(rb"(?im)^(?://|#).*(?:generated.*do not edit|@generated|auto-?generated)")
_GO_DIRECTIVE = re.compile(r"//(?:\w+:\S|export |line )")
_GO_FUNCTIONS = ("function_declaration", "method_declaration")


class Function(NamedTuple):
    group: str
    name: str
    doc: str
    source: str
    """With its name, and without `doc`."""


def read_tree(group: str, root: Path, on_unparsed: Callable[[Path], None]) -> list[Function]:
    """The documented functions under `root`. Raises `InputError` if there is none."""
    if not root.is_dir():
        raise InputError(f"--source {group}: {root} is not a folder")
    functions = []
    for path in _source_files(root):
        raw = path.read_bytes()
        if _GENERATED.search(raw, 0, 2000):
            continue
        try:
            found = list(go_functions(raw) if path.suffix == ".go" else python_functions(raw))
        except (SyntaxError, ValueError, RecursionError):
            on_unparsed(path)
            continue
        functions += [
            Function(group, name, normalise(doc), source)
            for name, doc, source in found
            if words(doc) and source.count("\n") + 1 >= FEWEST_LINES
        ]
    if not functions:
        raise InputError(f"--source {group}: {root} holds no documented Go or Python function")
    return functions


def _source_files(root: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if not _SKIPPED_FOLDER.fullmatch(name)]
        for name in files:
            path = Path(folder, name)
            if (
                path.suffix in (".go", ".py")
                and not _SKIPPED_FILE.fullmatch(name)
                and path.is_file()
            ):
                yield path


def go_functions(raw: bytes) -> Iterator[tuple[str, str, str]]:
    """Each function's name, doc comment and source."""
    try:
        import tree_sitter_go
        from tree_sitter import Language, Parser
    except ImportError:
        raise InputError("reading Go needs the study extra: pip install '.[study]'") from None

    root = Parser(Language(tree_sitter_go.language())).parse(raw).root_node
    if root.has_error:
        raise SyntaxError
    comments: list[str] = []
    last_row = -1
    for node in root.named_children:
        text = raw[node.start_byte : node.end_byte].decode("utf-8", "replace").replace("\r", "")
        first_row = node.start_point[0]
        if first_row > last_row + 1:
            comments = []
        if node.type in _GO_FUNCTIONS and (name := node.child_by_field_name("name")):
            yield raw[name.start_byte : name.end_byte].decode(), " ".join(comments), text
        if node.type != "comment":
            comments = []
        elif first_row > last_row and not _GO_DIRECTIVE.match(text):
            comments.append(text[2:].removesuffix("*/"))
        last_row = node.end_point[0]


def python_functions(raw: bytes) -> Iterator[tuple[str, str, str]]:
    """Each function's name, its docstring's first paragraph, and its source without that."""
    text = decode_source(raw)
    with warnings.catch_warnings(action="ignore"):
        pending: list[ast.AST] = [ast.parse(text)]
    lines = text.encode().split(b"\n")  # The parser counts columns in bytes.
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += [c for c in ast.iter_child_nodes(node) if not isinstance(c, ast.expr)]
        elif (doc := ast.get_docstring(node)) and (end := node.body[0].end_lineno):
            docstring = node.body[0]
            beside = lines[docstring.lineno - 1][: docstring.col_offset]
            beside += lines[end - 1][docstring.end_col_offset :]
            kept = lines[node.lineno - 1 : docstring.lineno - 1]
            kept += [beside] if beside.strip() else []
            kept += lines[end : node.end_lineno]
            yield node.name, re.split(r"\n\s*\n", doc)[0], b"\n".join(kept).decode()
