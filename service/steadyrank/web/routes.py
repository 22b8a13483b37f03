"""The routes, which follow from the operations."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from fastapi import APIRouter, Request, Response

from steadyrank import notes
from steadyrank.api.all_operations import every_operation
from steadyrank.errors import LimitError, SteadyrankError, unknown
from steadyrank.operations import options, requests
from steadyrank.operations.catalogue import File, Operation
from steadyrank.operations.parameters import Parameter
from steadyrank.spelling import spoken_to
from steadyrank.transport import wire
from steadyrank.web import answers, bodies, refusals
from steadyrank.web.service import service_of

FORMAT = Parameter("format", options.choice("The form of the table.", answers.MEDIA_TYPES), "json")


def routed() -> dict[str, Operation[..., Any]]:
    return {name: each for name, each in every_operation().items() if each.route}


def router() -> APIRouter:
    routes, known = APIRouter(), routed()

    async def any_call(request: Request) -> Response:
        name = request.path_params["call"]
        if name not in known:
            await service_of(request).admit(request)
            raise unknown("call", name, known)
        return await _make(known[name], request, answers.COLUMNS)

    for call in known.values():
        routes.add_route(str(call.route), _endpoint(call), ["POST" if call.writes else "GET"], call.name)
    routes.add_route("/api/calls/{call}", any_call, ["POST"])
    routes.add_route("/api/operations/{operation}", _operate, ["POST"])
    return routes


def _endpoint(call: Operation[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await _make(call, request, None)

    return endpoint


async def _make(call: Operation[..., Any], request: Request, form: str | None) -> Response:
    service = service_of(request)
    client = await service.admit(request, write=call.writes)
    async with bodies.asked(
        request, service.max_bytes if requests.files_of(call) else bodies.OPTION_BYTES
    ) as asked:
        asked.add(each for each in request.path_params.items() if each[0] in call.parameters)
        if form is None and call.result is not File:
            accepted = "csv" if request.headers.get("Accept", "").startswith("text/csv") else None
            form = FORMAT.read(asked.options.pop("format", accepted))

        def work(said: list[str]) -> Response:
            with spoken_to("http"):
                given = requests.given_by(call, asked.options, asked.uploads(service.max_bytes))
                result = client.call(call, **given)
            return answers.answer(result, form or "", said)

        return await _in_its_queue(request, call.name, work, None if call.writes else repr(asked.options))


async def _operate(request: Request) -> Response:
    """An operation as the Python client asks for it."""
    service, name = service_of(request), request.path_params["operation"]
    served = {each.name: each for each in every_operation().values() if each.is_served and not each.on_client}
    client = await service.admit(request, write=name in served and served[name].writes)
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
            result = client.call(operation, **wire.read_request(operation, body))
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
