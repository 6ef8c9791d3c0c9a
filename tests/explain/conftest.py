import pytest


@pytest.fixture
def explain(matchrun):
    """The cases of `explain --json`, by id."""

    def explain(*flags):
        return {
            case["case_id"]: case for case in matchrun("explain", "--json", *flags).json["cases"]
        }

    return explain
