"""Who may call. On loopback, programs of this machine need no key; anywhere else, everyone does."""

import hmac
import os
from functools import lru_cache
from ipaddress import ip_address
from typing import get_args
from urllib.parse import urlsplit

import structlog
from starlette.types import Scope as Connection

from app.answers import Scope
from app.db import keys
from app.errors import ForbiddenError, UnauthorizedError
from app.serving.service import Service

log = structlog.get_logger()

_LEVELS = {scope: level for level, scope in enumerate(get_args(Scope))}
# A proxy on this machine makes the whole world look local.
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-real-ip"})
_ELSEWHERE = (b"cross-site", b"same-site")
_HOW = "Send `Authorization: Bearer KEY`; `penchant key create` makes one"


@lru_cache(256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


@lru_cache(256)
def _names_loopback(authority: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{authority.decode()}").hostname or "")
    except ValueError:
        return False


class Access:
    def __init__(self, service: Service) -> None:
        settings = service.settings
        self._service = service
        self._origins = {origin.encode() for origin in settings.cors_origins}
        self._admin_key = settings.api_key and settings.api_key.get_secret_value().encode()
        self._open_to_loopback = not self._admin_key and is_loopback(settings.host)

    def ensure_admin_key(self) -> None:
        """Generate a key where one is required and none exists."""
        settings = self._service.settings
        if self._admin_key or self._open_to_loopback:
            return
        with self._service.write() as writer:
            if not any(key.scope == "admin" for key in keys.all_keys(writer)):
                _, secret = keys.create(writer, "first", "admin")
                settings.data_dir.mkdir(parents=True, exist_ok=True)
                flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
                with os.fdopen(os.open(settings.key_file, flags, 0o600), "w") as file:
                    file.write(f"{secret}\n")
                    file.flush()
                    os.fsync(file)
        if settings.key_file.exists():
            log.warning(f"Calls need a key. Read it with: cat {settings.key_file.resolve()}")

    def check(self, connection: Connection, needed: Scope | None) -> None:
        """Raise unless the request may use a route of this scope. None needs no key."""
        headers = dict(connection["headers"])
        if needed and (credentials := headers.get(b"authorization")):
            held = self._scope_of(credentials)
            if _LEVELS[held] < _LEVELS[needed]:
                raise ForbiddenError(f"This key has the scope {held}, and the call needs {needed}")
        elif self._is_local(connection) and _PROXY_HEADERS.isdisjoint(headers):
            self._refuse_web_pages(headers)
        elif needed:
            raise UnauthorizedError(f"This service needs a key. {_HOW}")

    def _is_local(self, connection: Connection) -> bool:
        address = connection.get("server")
        return self._open_to_loopback and address is not None and is_loopback(address[0])

    def _scope_of(self, credentials: bytes) -> Scope:
        scheme, _, secret = credentials.partition(b" ")
        if scheme.lower() == b"bearer":
            if self._admin_key and hmac.compare_digest(secret.strip(), self._admin_key):
                return "admin"
            if key := self._service.mirror.api_keys.get(keys.digest(secret.strip())):
                return key.scope
        raise UnauthorizedError(f"This key is unknown or revoked. {_HOW}")

    def _refuse_web_pages(self, headers: dict[bytes, bytes]) -> None:
        """Any page that is open in a browser on this machine can send requests to loopback."""
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if not _names_loopback(host):
            raise ForbiddenError(f"Host: Without a key, call localhost or 127.0.0.1. {_HOW}")
        # An image or a link on another site names no origin.
        foreign = (
            origin != b"http://" + host if origin else headers.get(b"sec-fetch-site") in _ELSEWHERE
        )
        if foreign and origin not in self._origins:
            raise ForbiddenError("Origin: Not allowed. List it in PENCHANT_CORS_ORIGINS")
