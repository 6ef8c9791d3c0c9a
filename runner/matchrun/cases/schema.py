"""The JSON Schema of a case file, for editors. `cases/schema.json` is its output."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from matchrun.cases.case import Case
from matchrun.cases.reader import MAX_CASES
from matchrun.plumbing.files import JsonObject

_Cases = Annotated[list[Case], Field(min_length=1, max_length=MAX_CASES)]


class CaseFile(BaseModel):
    """A golden set."""

    version: Literal[1] = 1
    description: str = ""
    cases: _Cases


def case_file_schema() -> JsonObject:
    schema = TypeAdapter(CaseFile | _Cases).json_schema()
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "matchrun case file", **schema}
