"""The HTTP contract as an OpenAPI document, made from the models that the code itself uses."""

from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import models_json_schema

from assistant.desk import contract
from assistant.desk.contract import Json, Reply

SCHEMAS = "#/components/schemas/"
ERRORS = {
    400: "Bad input. Nothing happened.",
    401: "The token is wrong, or the account is not active.",
    403: "The account's right is gone.",
    404: "There is no such request.",
    409: "The key has already saved a different draft.",
    503: "Try again. A draft may have been saved, so use the same key.",
}


def document() -> Json:
    models: list[type[BaseModel]] = [contract.NewDraft, contract.Error, contract.Item]
    _, schemas = models_json_schema(
        [(model, "validation") for model in (*models, *Reply.__subclasses__())],
        ref_template=SCHEMAS + "{model}",
    )
    filters = [
        {"name": name, "in": "query", "schema": schema}
        for name, schema in contract.Filters.model_json_schema()["properties"].items()
    ]
    item_id = _required("id", "path", contract.ItemId)
    key = _required("Idempotency-Key", "header", contract.Key)
    save = _operation("save_draft", contract.SavedDraft, [key], 400, 404, 409)
    save["requestBody"] = {"required": True, "content": _content(contract.NewDraft)}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Desk",
            "version": "1",
            "description": "What the assistant needs of a request box. Replies may have more"
            " fields, and the model sees them. A desk should answer 400 to a filter that it lacks.",
        },
        "security": [{"bearer": []}],
        "paths": {
            "/v1/access": {"get": _operation("access", contract.Access, [])},
            "/v1/requests": {"get": _operation("list_requests", contract.Listing, filters, 400)},
            "/v1/requests/{id}": {
                "get": _operation("get_request", contract.Item, [item_id], 400, 404)
            },
            "/v1/stats": {"get": _operation("get_stats", contract.Snapshot, [])},
            "/v1/refresh": {"post": _operation("refresh_requests", contract.Refreshed, [])},
            "/v1/drafts": {"post": save},
        },
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas["$defs"],
        },
    }


def _operation(name: str, reply: type[Reply], parameters: list[Json], *errors: int) -> Json:
    responses = {"200": {"description": reply.__doc__, "content": _content(reply)}}
    for status in sorted({401, 403, 503, *errors}):
        responses[str(status)] = {
            "description": ERRORS[status],
            "content": _content(contract.Error),
        }
    return {"operationId": name, "parameters": parameters, "responses": responses}


def _required(name: str, place: str, kind: Any) -> Json:
    return {"name": name, "in": place, "required": True, "schema": TypeAdapter(kind).json_schema()}


def _content(model: type) -> Json:
    return {"application/json": {"schema": {"$ref": SCHEMAS + model.__name__}}}
