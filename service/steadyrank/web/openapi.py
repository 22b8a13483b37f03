"""The OpenAPI description, made from the same declarations as the routes."""

from collections.abc import Iterable
from typing import Any

from steadyrank.operations import columns, requests
from steadyrank.operations.catalogue import File, Operation
from steadyrank.operations.columns import Column
from steadyrank.operations.parameters import REQUIRED, Parameter
from steadyrank.store.privacy.rights import ROLES
from steadyrank.transport import wire
from steadyrank.version import VERSION
from steadyrank.web import answers
from steadyrank.web.routes import FORMAT, routed

Json = dict[str, Any]

_TEXT: Json = {"type": "string"}
_TEXTS: Json = {"type": "array", "items": _TEXT}
_BYTES: Json = {"type": "string", "format": "binary"}
_OPTIONS: dict[str, Json] = {
    "text": _TEXT,
    "texts": _TEXTS,
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "flag": {"type": "boolean"},
}
_CELLS: dict[Any, Json] = {
    columns.TEXT: {"type": ["string", "null"]},
    columns.COUNT: {"type": "integer"},
    columns.COUNT_OR_MISSING: {"type": ["integer", "null"]},
    columns.NUMBER: {"anyOf": [{"type": ["number", "null"]}, {"enum": ["Inf", "-Inf"]}]},
    columns.FLAG: {"type": "boolean"},
    columns.FLAG_OR_MISSING: {"type": ["boolean", "null"]},
    columns.TEXT_OR_NUMBER: {"type": ["string", "number", "null"]},
    columns.TIME: {"type": ["string", "null"], "format": "date-time"},
}
_NOTES = {answers.NOTES_HEADER: {"description": "The notes, as a JSON list.", "schema": _TEXT}}


def description() -> Json:
    known = routed()
    paths = {call.route: {"post" if call.is_posted else "get": _route(call)} for call in known.values()}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "steadyrank",
            "version": VERSION,
            "description": "Stability of ranked feature lists across resamples. "
            "Routes, options and columns have the names that they have on the command line.",
        },
        "servers": [{"url": "."}],
        "security": [{"token": []}],
        "paths": dict(sorted((paths | _general(known)).items())),
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": _schemas(),
        },
    }


def _route(call: Operation[..., Any]) -> Json:
    in_path = [each for each in call.parameters.values() if f"{{{each.name}}}" in str(call.route)]
    own = [each for each in requests.options_of(call).values() if each not in in_path]
    in_query = [*([] if call.is_posted else own), *([] if call.result is File else [FORMAT])]
    parameters = [
        _parameter(each.name, "query", _option(each), each.default is REQUIRED) for each in in_query
    ]
    parameters[:0] = [_parameter(each.name, "path", _option(each), True) for each in in_path]
    route = _operation(
        call.name, call.help, {"*/*": _BYTES} if call.result is File else _tables(call.columns)
    )
    route["responses"]["200"]["headers"] = _NOTES
    route |= {"parameters": parameters, "tags": ["Changes" if call.writes else "Results"]}
    if call.is_posted and (own or requests.files_of(call)):
        route["requestBody"] = _body(call, own)
    return route


def _body(call: Operation[..., Any], own: list[Parameter]) -> Json:
    options = {each.name: _option(each) for each in own}
    needed = [each.name for each in own if each.default is REQUIRED]
    files = {
        name: {
            "description": slot.option.help,
            **({"type": "array", "items": _BYTES} if slot.option.kind == "files" else _BYTES),
        }
        for name, slot in requests.files_of(call).items()
    }
    needed_files = [
        name
        for name, slot in requests.files_of(call).items()
        if slot.default is REQUIRED and not slot.option.instead
    ]
    forms = {"multipart/form-data": _object(options | files, needed + needed_files)} if files else {}
    if not needed_files:
        forms["application/json"] = _object(options, needed)
    return {"required": bool(needed or needed_files), "content": _content(forms)}


def _general(known: Iterable[str]) -> Json:
    health = _object({"status": {"const": "ok"}, "version": _TEXT})
    holder = _object(
        {"name": _TEXT, "role": {"enum": ROLES}, "with_data": {"type": "boolean"}, "version": _TEXT}
    )
    form = {"type": "object", "properties": {"options": _TEXT}, "additionalProperties": _BYTES}
    call = _operation(
        "call",
        "Any call, for client libraries.\n\nThe body is a JSON object of all its options, or a form with "
        "that object in the field `options`, and the files.",
        {"application/json": _named("Result")},
    ) | {
        "parameters": [_parameter("call", "path", {"type": "string", "enum": sorted(known)}, True)],
        "requestBody": {
            "content": _content({"application/json": {"type": "object"}, "multipart/form-data": form})
        },
    }
    operate = _operation(
        "operate",
        "Any operation, for the Python client.\n\nIts format may change between releases.",
        {wire.MEDIA_TYPE: _BYTES},
    ) | {
        "parameters": [_parameter("operation", "path", _TEXT, True)],
        "requestBody": {"required": True, "content": _content({wire.MEDIA_TYPE: _BYTES})},
    }
    return {
        "/health": {
            "get": _operation("health", "Whether the service is up.", {"application/json": health})
            | {"security": []}
        },
        "/api/whoami": {
            "get": _operation("whoami", "The token's name and role.", {"application/json": holder})
        },
        "/api/calls/{call}": {"post": call},
        "/api/operations/{operation}": {"post": operate},
    }


def _schemas() -> Json:
    column = _object(
        {"name": _TEXT, "type": {"enum": [*answers.TYPES.values()]}, "values": {"type": "array"}}
    )
    file = _object({"name": _TEXT, "media_type": _TEXT, "content": {**_TEXT, "contentEncoding": "base64"}})
    said = {"notes": _TEXTS, "warnings": _TEXTS}
    return {
        "Error": _object({"error": _TEXT, "message": _TEXT, **said}),
        "Result": _object({**said, "columns": {"type": "array", "items": column}, "file": file}, list(said)),
    }


def _operation(name: str, help: str, results: Json) -> Json:
    summary, _, more = help.partition("\n\n")
    refused = {
        "description": "Refused or failed.",
        "content": _content({"application/json": _named("Error")}),
    }
    return {
        "operationId": name,
        "summary": " ".join(summary.split()),
        "description": more,
        "responses": {"200": {"description": "Done.", "content": _content(results)}, "default": refused},
    }


def _tables(shown: Iterable[Column]) -> Json:
    row = {
        "type": "object",
        "properties": {each.name: {"description": each.help, **_CELLS[each.dtype]} for each in shown},
        "required": [each.name for each in shown if not each.optional],
    }
    as_json = {"oneOf": [{"type": "array", "items": row}, _named("Result")]}
    return dict.fromkeys(answers.MEDIA_TYPES.values(), _TEXT) | {"application/json": as_json}


def _option(parameter: Parameter) -> Json:
    option = parameter.option
    schema = {"description": option.help, **_OPTIONS[option.kind]}
    if option.choices:
        choices = {**_TEXT, "enum": option.choices}
        schema |= {"items": choices} if option.kind == "texts" else choices
    if isinstance(parameter.default, str if option.kind == "text" else int | float):
        schema["default"] = parameter.default
    return schema


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    return {
        "name": name,
        "in": place,
        "required": required,
        "description": schema.get("description", ""),
        "schema": schema,
    }


def _object(properties: Json, required: list[str] | None = None) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
        "additionalProperties": False,
    }


def _content(schemas: Json) -> Json:
    return {media_type: {"schema": schema} for media_type, schema in schemas.items()}


def _named(schema: str) -> Json:
    return {"$ref": f"#/components/schemas/{schema}"}
