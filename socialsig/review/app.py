"""Puts the routes behind the guard, and serves them on the loopback address."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from socialsig.errors import InputError, SetupError, SocialsigError, UsageError
from socialsig.review import asking, checking, coders, correcting, pages
from socialsig.review.context import refusal
from socialsig.review.corrections import Conflict
from socialsig.review.folders import Review
from socialsig.review.guard import Guard

log = logging.getLogger(__name__)

ROUTERS = (pages.router, correcting.router, asking.router, checking.router)
_LOOPBACK = "127.0.0.1"


def application(review: Review, port: int) -> ASGIApp:
    app, for_coders = _routed(review, ROUTERS, _explained), _routed(review, [coders.router], _explained_to_coder)
    return Guard(app, for_coders, review=review, port=port)


class Server(uvicorn.Server):
    """A server that listens from the moment that it is made, so `address` can be opened at once.

    Port 0 takes the port of the coders' link if that is free, and else any free one.
    """

    def __init__(self, review: Review, port: int = 0) -> None:
        self._review, self._socket = review, _listening(port) if port else _listening_as_before(review.linked_port)
        port = self._socket.getsockname()[1]
        self.address = f"http://{_LOOPBACK}:{port}{review.address()}"
        config = uvicorn.Config(
            application(review, port),
            log_config=None,
            access_log=False,  # It would hold the token.
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=2,  # A paused player keeps its request open.
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        logging.getLogger("uvicorn.error").addFilter(_is_not_about_stopping)
        try:
            self.run([self._socket])
        finally:
            # After a second Ctrl-C, uvicorn leaves without ending the application.
            self._review.close()


def _is_not_about_stopping(record: logging.LogRecord) -> bool:
    """A request that is cut short by Ctrl-C, such as one for a clip, is no failure to report."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (cancelled or "graceful shutdown" in record.getMessage())


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise SetupError(f"Port {port} {cause}. Choose another, or leave out --port for a free one.") from error


def _listening_as_before(port: int) -> socket.socket:
    try:
        return _listening(port)
    except SetupError:
        log.warning("Port %d is taken, so the coders' links have changed. The corpus page shows the new ones.", port)
        return _listening(0)


def _routed(review: Review, routers: Iterable[APIRouter], explain: Callable[[Request, Exception], Response]) -> FastAPI:
    # Variables in the environment could otherwise have FastAPI export requests, with the token and the talk in them.
    silent: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=silent, lifespan=_closing)
    app.state.review = review
    for router in routers:
        app.include_router(router)
    for kind in (HTTPException, RequestValidationError, SocialsigError, OSError, Exception):
        app.add_exception_handler(kind, explain)
    return app


@asynccontextmanager
async def _closing(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.review.close()


def _explained(request: Request, error: Exception) -> Response:
    review: Review = request.app.state.review
    return refusal(request, *_cause(request, error), way_out="" if review.single else review.address())


def _explained_to_coder(request: Request, error: Exception) -> Response:
    """An error can name a recording or a person, so only the terminal gets it."""
    status, message = _cause(request, error)
    if not isinstance(error, HTTPException | RequestValidationError):
        log.warning("A coder could not go on. %s", message)
        message = "Tell the person who gave you the link. The terminal that runs socialsig review shows the cause."
    return refusal(request, status, message)


def _cause(request: Request, error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return 404, "There is no such page. Check that the address is whole."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case Conflict():
            return 409, str(error)
        case UsageError() | InputError():
            return 400, str(error)
        case SocialsigError() | OSError():
            return 503 if request.method == "POST" else 500, str(error)
    return 500, f"socialsig failed ({type(error).__name__}). The terminal that runs it has the details."
