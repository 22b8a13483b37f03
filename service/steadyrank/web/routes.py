"""The routes, which follow from the operations."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from steadyrank import notes
from steadyrank.api.all_operations import every_operation
from steadyrank.errors import LimitError, SteadyrankError, unknown
from steadyrank.operations import options, requests
from steadyrank.operations.catalogue import File, Operation
from steadyrank.operations.parameters import Parameter
from steadyrank.transport import wire
from steadyrank.web import answers, bodies, refusals
from steadyrank.web.service import service_of

FORMAT = Parameter("format", options.choice("The form of the table.", answers.MEDIA_TYPES), "json")


def routed() -> dict[str, Operation[..., Any]]:
    return {name: each for name, each in every_operation().items() if each.route}


def routes() -> list[Route]:
    known = routed()

    async def any_call(request: Request) -> Response:
        name = request.path_params["call"]
        if name not in known:
            await service_of(request).admit(request)
            raise unknown("call", name, known)
        return await _make(known[name], request, answers.COLUMNS)

    return [
        *(
            Route(str(call.route), _endpoint(call), methods=["POST" if call.is_posted else "GET"])
            for call in known.values()
        ),
        Route("/api/calls/{call}", any_call, methods=["POST"]),
        Route("/api/operations/{operation}", _operate, methods=["POST"]),
    ]


def _endpoint(call: Operation[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await _make(call, request, None)

    return endpoint


async def _make(call: Operation[..., Any], request: Request, form: str | None) -> Response:
    service = service_of(request)
    client = await service.admit(request, role=call.role)
    async with bodies.asked(
        request, service.max_bytes if requests.files_of(call) else bodies.OPTION_BYTES
    ) as asked:
        asked.add(each for each in request.path_params.items() if each[0] in call.parameters)
        if form is None and call.result is not File:
            accepted = "csv" if request.headers.get("Accept", "").startswith("text/csv") else None
            form = FORMAT.read(asked.options.pop("format", accepted))

        def work(said: list[str]) -> Response:
            given = requests.given_by(call, asked.options, asked.uploads(service.max_bytes))
            return answers.answer(client.call(call, **given), form or "", said)

        return await _in_its_queue(request, call, work)


async def _operate(request: Request) -> Response:
    """An operation as the Python client asks for it."""
    service, name = service_of(request), request.path_params["operation"]
    served = {each.name: each for each in every_operation().values() if each.is_served and not each.on_client}
    client = await service.admit(request, role=served[name].role if name in served else "read")
    if name not in served:
        raise SteadyrankError(
            f"{unknown('operation', name, served)}\nThe service may be of an older release."
        )
    operation = served[name]
    async with bodies.spooled(
        request, service.max_bytes if operation.writes else bodies.OPTION_BYTES
    ) as body:

        def work(said: list[str]) -> Response:
            result = client.call(operation, **wire.read_request(operation, body))
            return Response(wire.pack_answer(result, said), media_type=wire.MEDIA_TYPE)

        return await _in_its_queue(request, operation, work)


async def _in_its_queue(
    request: Request, operation: Operation[..., Any], work: Callable[[list[str]], Response]
) -> Response:
    """A question ends when its client goes. A change is made all the same, as it was sent whole."""

    def noted() -> Response:
        with notes.collected() as said:
            try:
                return work(said)
            except SteadyrankError as error:
                return refusals.refusal(error, said)
            except MemoryError:
                return refusals.refusal(LimitError("The service has not enough memory for this."), said)

    queues = service_of(request).queues
    return await queues.run(operation.name, noted, unless_gone=None if operation.writes else request)
