"""The routes, which follow from the calls and the operations."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from fastapi import APIRouter, Request, Response

from steadyrank import notes
from steadyrank.api.backend import is_served
from steadyrank.api.calls import Call, calls, read_options
from steadyrank.errors import LimitError, SteadyrankError, unknown
from steadyrank.operations import options
from steadyrank.operations.catalogue import OPERATIONS, REQUIRED, Parameter
from steadyrank.transport import wire
from steadyrank.web import answers, bodies, refusals
from steadyrank.web.service import service_of

FORMAT = Parameter("format", options.choice("The form of the table.", answers.MEDIA_TYPES), "json")
_LISTINGS = {"dataset_list": "/api/datasets", "modules_list": "/api/modules"}


def subject_of(call: Call) -> str | None:
    """The option that the call's path holds: its experiment, data set or module set."""
    first = next(iter(call.parameters.values()), None)
    if first is None or first.default is not REQUIRED or first.option.kind != "text":
        return None
    return first.name if first.name in ("experiment", "dataset") or call.name.startswith("modules_") else None


def path_of(call: Call) -> str:
    subject = subject_of(call)
    if subject is None:
        return _LISTINGS.get(call.name, f"/api/{call.name}")
    group = "modules" if call.name.startswith("modules_") else subject
    return f"/api/{group.removesuffix('s')}s/{{name}}/{call.name.removeprefix(group + '_')}"


def router() -> APIRouter:
    routes, known = APIRouter(), calls()

    async def any_call(request: Request) -> Response:
        name = request.path_params["call"]
        if name not in known:
            await service_of(request).admit(request)
            raise unknown("call", name, known)
        return await _make(known[name], request, answers.COLUMNS)

    for call in known.values():
        routes.add_route(path_of(call), _endpoint(call), ["POST" if call.writes else "GET"], call.name)
    routes.add_route("/api/calls/{call}", any_call, ["POST"])
    routes.add_route("/api/operations/{operation}", _operate, ["POST"])
    return routes


def _endpoint(call: Call) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await _make(call, request, None)

    return endpoint


async def _make(call: Call, request: Request, form: str | None) -> Response:
    service = service_of(request)
    project = await service.admit(request, write=call.writes)
    async with bodies.asked(request, service.max_bytes if call.slots else bodies.OPTION_BYTES) as asked:
        if "name" in request.path_params:
            asked.add([(str(subject_of(call)), request.path_params["name"])])
        if form is None and not call.gives_file:
            accepted = "csv" if request.headers.get("Accept", "").startswith("text/csv") else None
            form = FORMAT.read(asked.options.pop("format", accepted))

        def work(said: list[str]) -> Response:
            result = call.run(project, asked.options, asked.uploads(service.max_bytes))
            return answers.answer(result, form or "", said)

        return await _in_its_queue(request, call.name, work, None if call.writes else repr(asked.options))


async def _operate(request: Request) -> Response:
    """An operation as the Python client asks for it."""
    service, name = service_of(request), request.path_params["operation"]
    served = {each.name: each for each in OPERATIONS.values() if is_served(each)}
    project = await service.admit(request, write=name in served and served[name].writes)
    if name not in served:
        raise SteadyrankError(
            f"{unknown('operation', name, served)}\nThe service may be of an older release."
        )
    operation = served[name]
    async with bodies.spooled(
        request, service.max_bytes if operation.writes else bodies.OPTION_BYTES
    ) as body:
        body.seek(0)

        def work(said: list[str]) -> Response:
            arguments = read_options(name, operation.parameters, wire.read_request(operation, body))
            result: Any = project.backend.run(operation, arguments)
            return Response(wire.pack_answer(result, said), media_type=wire.MEDIA_TYPE)

        return await _in_its_queue(request, name, work, None if operation.writes else body.read())


async def _in_its_queue(
    request: Request, queue: str, work: Callable[[list[str]], Response], query: Hashable
) -> Response:
    def noted() -> Response:
        with notes.collected() as said:
            try:
                return work(said)
            except SteadyrankError as error:
                return refusals.refusal(error, said)
            except MemoryError:
                return refusals.refusal(LimitError("The service has not enough memory for this."), said)

    return await service_of(request).queues.run(queue, noted, query)
