"""Lets through only requests from the page itself, on this machine, with a token."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from socialsig.review import coders
from socialsig.review.context import refusal
from socialsig.review.folders import Review

LARGEST_BODY = 2**20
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


class Guard:
    """Leads the review's token to `app`, and a sample's token to `for_coders`, which has none of the other routes.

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
        is_check = f"{request.url.path}/".startswith(f"{coders.router.prefix}/")
        is_researcher = secrets.compare_digest(token.encode(), self._review.token.encode())
        if not (is_researcher or self._review.sample_opened_by(token)):
            return refusal(request, 401, coders.CLOSED if is_check else _OLD_TOKEN)
        if is_researcher and is_check:
            return refusal(
                request, 403, "The blind check opens only with a sample's link. The corpus page lists those."
            )
        if not (is_researcher or is_check):
            return refusal(request, 403, "This link opens only the blind check. Open it just as it was given to you.")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > LARGEST_BODY:
            most = LARGEST_BODY // 2**20
            return refusal(request, 413, f"A request must state its length, and can hold at most {most} MB.")
        return self._app if is_researcher else self._for_coders
