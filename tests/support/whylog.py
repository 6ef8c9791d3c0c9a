"""The recordings of the real service, read in place."""

import jsonschema

from tests.support.builders import read


def validate(shared, document, schema_name):
    components = read(shared / "whylog/openapi.json")["components"]
    schema = {"$ref": f"#/components/schemas/{schema_name}", "components": components}
    jsonschema.Draft202012Validator(schema).validate(document)


def recorded_commits(shared, version):
    applications = read(shared / f"whylog/responses/{version}.json")["result"]["applications"]
    return {a["application_title"]: a["recommended_commits"] for a in applications}
