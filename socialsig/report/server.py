"""The server of `socialsig review`: its guard, its pages, and the loopback address that it listens on."""

import asyncio
import errno
import io
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.telemetry import TelemetryConfig
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from socialsig.errors import Conflict, InputError, SetupError, SocialsigError, UsageError
from socialsig.report import check_routes, result_routes
from socialsig.report.check_routes import checks_html
from socialsig.report.index import index_html
from socialsig.report.page import page_html
from socialsig.report.result_routes import workbench
from socialsig.report.session import Opened, Review, Reviewed, html_response, opened, refusal
from socialsig.study.comparison import compare

log = logging.getLogger(__name__)

LARGEST_BODY_BYTES = 2**20
_OLD_TOKEN = (
    "The token in this address is missing or old: socialsig review makes a new one each time it starts. "
    "Open the address that it printed in its terminal, whole."
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

_page_router = APIRouter()

ROUTERS = (_page_router, result_routes.correction_router, result_routes.question_router, check_routes.researcher_router)
_LOOPBACK = "127.0.0.1"


class _Guard:
    """Lets through only requests from the page itself, on this machine, with a token.

    The review's token leads to `app`, and a sample's token to `for_coders`, which has none of the other routes.
    A token travels in the address. A cookie would also go to every other port on this machine.
    """

    def __init__(self, app: ASGIApp, for_coders: ASGIApp, *, review: Review, port: int) -> None:
        self._app, self._for_coders, self._review = app, for_coders, review
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answering = self._app if scope["type"] == "lifespan" else self._answering(HTTPConnection(scope))
        await answering(scope, receive, send_guarded)

    def _answering(self, request: HTTPConnection) -> ASGIApp:
        headers, token = request.headers, request.query_params.get("token", "")
        host, length = headers.get("host", "").lower(), headers.get("content-length", "0")
        if host not in self._hosts or any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return refusal(
                request, 403, "Only the page that socialsig review serves can use it, at the address that it printed."
            )
        is_check = f"{request.url.path}/".startswith(f"{check_routes.coder_router.prefix}/")
        is_researcher = secrets.compare_digest(token.encode(), self._review.token.encode())
        if not (is_researcher or self._review.sample_opened_by(token)):
            return refusal(request, 401, check_routes.CLOSED if is_check else _OLD_TOKEN)
        if is_researcher and is_check:
            return refusal(
                request, 403, "The blind check opens only with a sample's link. The corpus page lists those."
            )
        if not (is_researcher or is_check):
            return refusal(request, 403, "This link opens only the blind check. Open it just as it was given to you.")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > LARGEST_BODY_BYTES:
            most = LARGEST_BODY_BYTES // 2**20
            return refusal(request, 413, f"A request must state its length, and can hold at most {most} MB.")
        return self._app if is_researcher else self._for_coders


@_page_router.api_route("/", methods=["GET", "HEAD"])
def page(review: Reviewed, request: Request, result: str = "") -> Response:
    if not (review.single or result):
        return corpus_page(review, request)
    found = opened(review, result)
    played, data = found.playback(), workbench(found)
    return html_response(page_html(found.timeline(), found.folder, played, data, served=review.served(result)))


@_page_router.get("/study")
def corpus_page(review: Reviewed, request: Request) -> Response:
    """The corpus page. A result on its own has one too, as a study of one."""
    html = index_html(
        review.root,
        address_of=lambda name: review.address("/", "" if review.single else name),
        checks=lambda study: checks_html(review, study, request),
    )
    return html_response(html)


@_page_router.get("/figure")
def figure(review: Reviewed, measure: str, by: str) -> Response:
    """A comparison's figure as PDF."""
    compare(review.root, measure, by).plot().savefig(drawn := io.BytesIO(), format="pdf")
    return Response(drawn.getvalue(), media_type="application/pdf")


@_page_router.api_route("/media", methods=["GET", "HEAD"])
def media(result: Opened) -> Response:
    played = result.playback()
    if not played.file:
        raise HTTPException(404, " ".join(played.warnings))
    return FileResponse(played.file)


def application(review: Review, port: int) -> ASGIApp:
    app = _routed(review, ROUTERS, _explained)
    for_coders = _routed(review, [check_routes.coder_router], _explained_to_coder)
    return _Guard(app, for_coders, review=review, port=port)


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
    """A log filter that drops requests cut short by Ctrl-C, such as one for a clip. They are no failure to report."""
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
    """The refusal that a coder sees. An error can name a recording or a person, so only the terminal gets it."""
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
