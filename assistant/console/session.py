"""Who is signed in. It is all in signed cookies, so any node can serve any request."""

import hmac
import secrets
import time
from base64 import urlsafe_b64encode
from dataclasses import asdict, dataclass
from typing import Any

import jwt
from starlette.requests import Request
from starlette.responses import Response

SESSION_SECONDS = 7 * 24 * 3600
NOTICE_SECONDS = 30


@dataclass(frozen=True)
class Session:
    operator: str
    csrf: str  # every form sends it back


@dataclass(frozen=True)
class Notice:
    """What the next page says about the last action."""

    text: str
    ok: bool = True


class Cookies:
    def __init__(self, token: str, port: int, *, secure: bool) -> None:
        self._token = token
        key = hmac.digest(token.encode(), b"console cookies", "sha256")
        self._key = jwt.PyJWK({"kty": "oct", "k": urlsafe_b64encode(key).decode()}, "HS256")
        self._prefix = f"assistant-{port}"  # browsers share a host's cookies between its ports
        self._secure = secure

    def is_token(self, given: str) -> bool:
        return same(given.strip(), self._token)

    def session(self, request: Request) -> Session | None:
        fields = self._read(request, "session")
        return Session(**fields) if fields else None

    def sign_in(self, response: Response, operator: str) -> None:
        session = Session(operator, secrets.token_urlsafe())
        self._write(response, "session", asdict(session), SESSION_SECONDS)

    def notice(self, request: Request) -> Notice | None:
        fields = self._read(request, "notice")
        return Notice(**fields) if fields else None

    def notify(self, response: Response, notice: Notice) -> None:
        self._write(response, "notice", asdict(notice), NOTICE_SECONDS)

    def drop(self, response: Response, name: str) -> None:
        response.delete_cookie(f"{self._prefix}-{name}")

    def _read(self, request: Request, name: str) -> Any:
        signed = request.cookies.get(f"{self._prefix}-{name}", "")
        try:
            return jwt.decode(signed, self._key, algorithms=["HS256"]).get(name)
        except jwt.InvalidTokenError:
            return None

    def _write(self, response: Response, name: str, fields: dict[str, Any], seconds: int) -> None:
        signed = jwt.encode({name: fields, "exp": int(time.time()) + seconds}, self._key, "HS256")
        # Lax and not Strict, so that the link in an alert opens signed in.
        response.set_cookie(
            f"{self._prefix}-{name}", signed, seconds, secure=self._secure, httponly=True
        )


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
