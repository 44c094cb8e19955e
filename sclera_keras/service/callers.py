"""Who is calling: the holder of one of the service's own tokens, or of one that the gallery names."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.tokens import NamedTokens, Role
from sclera_keras.service.access import ADMIN_VARIABLE, VERIFY_VARIABLE, Tokens
from sclera_keras.service.problems import Problem

THREADS = 2  # of their own, so that wrong tokens take no thread or connection from the work
TIMEOUT = 15  # seconds
_VARIABLES = {"admin": ADMIN_VARIABLE, "verify": VERIFY_VARIABLE}


class Caller(NamedTuple):
    """A token's name and role. The service's own two are named after their variables."""

    name: str
    role: Role


class Callers:
    """Asks the gallery at every request, so that a token stops working the moment that it is revoked."""

    def __init__(self, tokens: Tokens, gallery: Gallery) -> None:
        self._tokens = tokens
        self._gallery = gallery
        self._named = NamedTokens(gallery)
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="tokens")

    async def find(self, offered: str) -> Caller | None:
        """Whose token was `offered`. Where the gallery cannot tell, this raises."""
        if role := self._tokens.role_of(offered):
            return Caller(_VARIABLES[role], role)
        if not offered:
            return None
        try:
            async with asyncio.timeout(TIMEOUT):
                return await asyncio.get_running_loop().run_in_executor(self._threads, self._find_named, offered)
        except TimeoutError:
            raise Problem(503, "unresponsive", f"the token could not be checked in {TIMEOUT} s", TIMEOUT) from None

    def names(self) -> list[str]:
        """Of every token."""
        own = [name for role, name in _VARIABLES.items() if getattr(self._tokens, role)]
        return [*own, *(token.name for token in self._named.list())]

    def _find_named(self, offered: str) -> Caller | None:
        token = self._named.find(offered)
        if token is None:
            return None
        self._gallery.check()  # only under its key can a sealed gallery vouch for its tokens
        return Caller(token.name, token.role)
