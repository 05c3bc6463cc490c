"""The OpenAPI document is valid, and true of what each route takes and answers."""

import re
from typing import Any

import jsonschema
from conftest import Node
from openapi_spec_validator import validate


def test_every_route_answers_as_the_document_says(node: Node, mongodb: str) -> None:
    document = node.rest("GET", "/openapi.json")
    validate(document)
    operations = {
        operation["operationId"]: (method.upper(), path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if method != "parameters"
    }
    places = {"db": "default", "table": "described", "name": "described", "consumer": "c"}

    def check(value: object, described: dict[str, Any]) -> None:
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(value, {**schema, "components": document["components"]})

    def call(name: str, body: object = None, query: str = "") -> Any:
        method, path, operation = operations.pop(name)
        if "content" in operation.get("requestBody", {}):
            check(body, operation["requestBody"])
        answer = node.rest(method, re.sub(r"{(\w+)}", lambda place: places[place[1]], path) + query, body)
        check(answer, next(iter(operation["responses"].values())))
        return answer

    options = {"primary.key": "id", "table.datalake.enabled": True}
    call("createDatabase", {"name": "other"})
    call("createTable", {"name": "described", "columns": [{"name": "id", "type": "INT"}], "options": options})
    call("createSubscription", {"name": "described", "source": "described"})
    call("writeRows", [{"id": 1}, {"id": 2}])
    call("deleteRows", [{"id": 2}])
    assert call("tier")["rows"] > 0
    assert call("tailOn", {"cursor": node.rest("GET", "/v1/tables/default/described/tail?limit=1")["cursor"]})[
        "records"
    ]
    assert call("lookUp", [{"id": 1}, {"id": 2}]) == {"rows": [{"id": 1}, None]}
    call("acknowledge", {"ids": [call("receive", query="?wait=20s")["records"][0]["id"]]})
    call("createConnector", {"name": "described", "sink": mongodb, "tables": ["described"]})
    call("pauseConnector")
    call("resumeConnector")
    for name in [name for name, (method, _, _) in operations.items() if method == "GET"]:
        assert call(name)
    for name in ("dropConnector", "leave", "deleteSubscription", "dropTable"):
        call(name)

    assert not operations
