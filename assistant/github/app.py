"""A GitHub App's proof of identity."""

import time

import jwt

from assistant.errors import Problem


class App:
    def __init__(self, app_id: str, private_key: str) -> None:
        self._id = app_id
        pem = private_key.replace("\\n", "\n")  # as it is written on one line
        try:
            self._key = jwt.Key.load(pem, "RS256")
            self.jwt()
        except jwt.PyJWTError, ValueError, TypeError, AttributeError:
            raise Problem(
                "GITHUB_APP_PRIVATE_KEY is not an RSA private key in PEM form. To give the path"
                " of the .pem file, set GITHUB_APP_PRIVATE_KEY_FILE."
            ) from None

    def jwt(self) -> str:
        now = int(time.time())  # a minute's margin at each end, for the difference of clocks
        return jwt.encode({"iat": now - 60, "exp": now + 540, "iss": self._id}, self._key, "RS256")
