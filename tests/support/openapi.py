"""GitHub's own descriptions of its REST and GraphQL APIs, which its stand-in is held to."""

import functools
import json
from pathlib import Path

import graphql
import jsonschema

from support import tools

_BLANKS = {"integer": 1, "number": 1, "boolean": False, "array": []}
_STRINGS = {"date-time": "2026-01-01T00:00:00Z", "uri": "https://github.example.test/"}


@functools.cache
def _rest() -> dict:
    file = _package("@octokit/openapi", "24.0.0") / "generated/api.github.com.json"
    return json.loads(file.read_bytes(), object_hook=_admit_null)


@functools.cache
def graphql_schema() -> graphql.GraphQLSchema:
    described = json.loads((_package("@octokit/graphql-schema", "16.0.0") / "schema.json").read_bytes())
    return graphql.build_client_schema(described.get("data", described), assume_valid=True)


def load() -> None:
    """Here, and not in a server thread, where a skip for want of the packages would go unheard."""
    _rest()
    graphql_schema()


def check_request(method: str, template: str, query: dict[str, str], body: dict) -> None:
    operation = _rest()["paths"][template][method.lower()]
    known = {_resolved(parameter)["name"] for parameter in operation.get("parameters", ())}
    assert set(query) <= known, f"{template} takes no {set(query) - known}"
    if body:
        _validate(body, operation["requestBody"]["content"]["application/json"]["schema"])


def reply(method: str, template: str, status: int, given: object) -> object:
    """The given fields, all of which must be documented, with blanks for the other required ones."""
    response = _resolved(_rest()["paths"][template][method.lower()]["responses"][str(status)])
    if "content" not in response:
        return given
    schema = response["content"]["application/json"]["schema"]
    whole = _completed(schema, given)
    _validate(whole, schema)
    return whole


def _package(name: str, version: str) -> Path:
    return tools.npm(f"{name}@{version}") / "node_modules" / name


def _admit_null(node: dict) -> dict:
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""
    if node.get("nullable") is True:
        if "type" in node:
            node["type"] = [node["type"], "null"]
        if "enum" in node:
            node["enum"] = [*node["enum"], None]
        for key in {"oneOf", "anyOf"} & set(node):
            node[key] = [*node[key], {"type": "null"}]
    return node


def _validate(value: object, schema: dict) -> None:
    validator = jsonschema.Draft4Validator({**schema, "components": _rest()["components"]})
    if error := jsonschema.exceptions.best_match(validator.iter_errors(value)):
        raise AssertionError(f"{error.json_path}: {error.message[:500]}")


def _resolved(node: dict) -> dict:
    while "$ref" in node:
        node = functools.reduce(lambda parent, key: parent[key], node["$ref"].split("/")[1:], _rest())
    return node


def _fits(schema: dict, given: object) -> bool:
    schema = _resolved(schema)
    if "allOf" in schema:
        return _fits(schema["allOf"][0], given)
    known = schema.get("properties", {})
    fields = given if isinstance(given, dict) else {}
    return all(name in known and value in known[name].get("enum", [value]) for name, value in fields.items())


def _completed(schema: dict, given: object = ...) -> object:
    schema = _resolved(schema)
    if given is None or (given is ... and schema.get("nullable")):
        return None
    choices = schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf")
    if choices and "properties" not in schema:
        return _completed(next(choice for choice in choices if _fits(choice, given)), given)
    if isinstance(given, list):
        return [_completed(schema["items"], item) for item in given]
    if "properties" in schema:
        fields = given if isinstance(given, dict) else {}
        names = [*fields, *schema.get("required", ())]
        return {name: _completed(schema["properties"][name], fields.get(name, ...)) for name in names}
    if given is not ...:
        return given
    if "enum" in schema:
        return schema["enum"][0]
    return _STRINGS.get(schema.get("format"), "x") if schema["type"] == "string" else _BLANKS.get(schema["type"], {})
