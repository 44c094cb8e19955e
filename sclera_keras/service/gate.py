"""What every request passes through: the check of its origin, the security headers, and the record of its answer."""

import time
from collections.abc import Callable, Collection, Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sclera_keras.service.audit import Event
from sclera_keras.service.problems import Problem, problem_of

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Permissions-Policy": "camera=(self), microphone=()",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """ASGI middleware. Routes leave an `Event`'s `outcome`, and its fields from `role` on, in the request's state.

    Pages of other `origins` than ours may call only if listed. Each of the `recorders` hears of every answer. A path
    that is not among the `routes` is the caller's text, and is not recorded.
    """

    def __init__(
        self,
        app: ASGIApp,
        origins: Collection[str],
        routes: Collection[str],
        recorders: Sequence[Callable[[Event], None]],
    ) -> None:
        self._app = app
        self._origins = origins
        self._routes = routes
        self._recorders = recorders

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began = time.perf_counter()
        state = scope.setdefault("state", {})
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                MutableHeaders(scope=message).update(_HEADERS)
                route = path if path in self._routes else "other"
                noted = {name: state[name] for name in ("role", "token", "id", "refusals", "details") if name in state}
                outcome = state.get("outcome", "ok")
                event = Event(scope["method"], route, message["status"], outcome, time.perf_counter() - began, **noted)
                for record in self._recorders:
                    record(event)
            await send(message)

        try:
            self._check_origin(Headers(scope=scope))
            await self._app(scope, receive, answer)
        except Exception as error:
            if has_answered:
                raise
            problem = problem_of(error)
            state["outcome"] = problem.code
            await problem.response()(scope, receive, answer)

    def _check_origin(self, headers: Headers) -> None:
        origin = headers.get("origin", "").lower()
        # A proxy may change Host, so Sec-Fetch-Site counts too: no page can forge it.
        is_own = origin.partition("://")[2] == headers.get("host", "").lower()
        if origin and not (is_own or headers.get("sec-fetch-site") == "same-origin" or origin in self._origins):
            raise Problem(403, "origin_refused", "pages of this origin may not call: list it with --allow-origin")
