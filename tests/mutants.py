"""`make mutants`: mutmut over scoring and the gate. It prints each mutant that no test noticed.

It works on a copy in `.mutants/`, because mutmut needs a `src` folder and passes over decorated
functions, which every property is. Arguments go to `mutmut run`.
"""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.shared import ROOT

COPY = ROOT / ".mutants"
MUTATED = ("scoring", "gate")
SETTINGS = f"""
[tool.mutmut]
source_paths = ["src"]
only_mutate = {[f"src/matchrun/{package}/*" for package in MUTATED]}
pytest_add_cli_args = ["--hypothesis-profile=unshrunk", "--tb=no"]
also_copy = ["cases", "docs"]
pytest_add_cli_args_test_selection = [
    "tests/scoring", "tests/gate", "tests/cli/test_compare.py", "-k", "not never_forgets"
]
"""


class PlainProperties(ast.NodeTransformer):
    """`@property def x` becomes `def get_x` and a property that calls it."""

    def visit_FunctionDef(self, function):
        names = [ast.unparse(decorator) for decorator in function.decorator_list]
        if names not in (["property"], ["cached_property"]):
            return function
        function.decorator_list, name = [], function.name
        function.name = f"get_{name}"
        return [function, *ast.parse(f"{name} = {names[0]}(lambda self: self.get_{name}())").body]


def make_the_copy():
    shutil.rmtree(COPY, ignore_errors=True)
    folders = {"runner": "src", "tests": "tests", "cases": "cases", "docs": "docs"}
    for original, copy in folders.items():
        shutil.copytree(ROOT / original, COPY / copy, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "tests/support/commands.py"):
        text = (ROOT / name).read_text().replace('"runner"', '"src"')
        (COPY / name).write_text(text + SETTINGS * name.endswith(".toml"))
    for package in MUTATED:
        for path in (COPY / "src/matchrun" / package).glob("*.py"):
            path.write_text(ast.unparse(PlainProperties().visit(ast.parse(path.read_text()))))


def mutmut(*arguments, **options):
    command = [Path(sys.executable).with_name("mutmut"), *arguments]
    return subprocess.run(command, cwd=COPY, check=True, text=True, **options).stdout


make_the_copy()
mutmut("run", *sys.argv[1:])
results = [
    line.strip().split(": ")
    for line in mutmut("results", "--all", "1", stdout=subprocess.PIPE).splitlines()
]
tried = [(name, fate) for name, fate in results if fate != "not checked"]
survivors = [name for name, fate in tried if fate in ("survived", "no tests")]
for name in survivors:
    changed = mutmut("show", name, stdout=subprocess.PIPE).splitlines()
    print(name, *(line for line in changed if line.startswith(("- ", "+ "))), sep="\n")
print(f"{len(survivors)} of {len(tried)} mutants survived.")
