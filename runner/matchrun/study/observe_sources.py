"""Making observations from the documented functions of Go and Python source trees."""

import ast
import hashlib
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import encode
from matchrun.plumbing.text import normalise
from matchrun.search.bm25 import Index, interleave, ranking
from matchrun.search.tokens import split_words, words
from matchrun.study.features import SourceFeatures, little_hidden, name_safe, published_features
from matchrun.study.observations import Question, group_key
from matchrun.study.plan import FEWEST_GROUPS, PAGE_SIZE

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


def read_sources(sources: Sequence[str], on_unparsed: Callable[[Path], None]) -> list[Function]:
    """The functions of each `NAME=DIR`. Raises `InputError` unless they make enough groups."""
    trees = [(name.strip(), folder) for name, _, folder in (s.partition("=") for s in sources)]
    groups = {group_key(name) for name, folder in trees if name and folder}
    if len(groups) < max(len(trees), FEWEST_GROUPS):
        raise InputError(
            f"pass --source NAME=DIR {FEWEST_GROUPS} times or more, each with its own name"
        )
    return [
        function
        for name, folder in trees
        for function in _read_tree(name, Path(folder).expanduser(), on_unparsed)
    ]


def _read_tree(group: str, root: Path, on_unparsed: Callable[[Path], None]) -> list[Function]:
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


def observe_functions(functions: Sequence[Function]) -> Iterator[Question]:
    """A doc comment is the question, and its function the answer, in one index of all groups."""
    ordered = sorted(
        functions, key=lambda f: hashlib.sha256(encode(f"{f.source}\0{f.doc}\0{f.group}")).digest()
    )
    plain = Index(words(function.source) for function in ordered)
    split = Index(split_words(function.source) for function in ordered)
    by_doc, by_name = defaultdict(list), defaultdict(list)
    for position, function in enumerate(ordered):
        by_doc[function.doc.lower()].append(position)
        by_name[function.name.lower()].append(position)

    for number, targets in enumerate(by_doc.values()):
        group, _, query, _ = ordered[targets[0]]
        scores = plain.scores(words(query))
        ranked = ranking(scores)
        first, second = scores[ranked[0]], scores[ranked[1]] if len(ranked) > 1 else 0.0
        squashed, gap = first / (1 + first), (first - second) / (1 + first)
        hits = int(np.count_nonzero(scores))
        features = published_features(query, squashed, gap, hits, len(ordered))._asdict()
        features |= SourceFeatures(
            name_safe(query, by_name, ranked[:PAGE_SIZE]), little_hidden(query, plain, split)
        )._asdict()

        merged = interleave(ranked, ranking(split.scores(split_words(query))))
        ranks = _rank(ranked, targets), _rank(merged, targets)
        yield Question(group, f"q{number}", len(ordered), *ranks, features)


def _rank(ranked: Iterable[int], targets: Container[int]) -> int:
    return next(rank for rank, candidate in enumerate(ranked, start=1) if candidate in targets)
