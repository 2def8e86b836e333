"""Camera URLs as people paste them, and the same text without its secrets."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

_SCHEME = re.compile(r"[a-z][a-z\d+.-]{1,15}://", re.IGNORECASE)
_SURE_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost|\[[\da-f:.%\w]+\])(?::\d{1,5})?(?:[/?]|$)", re.IGNORECASE)
_QUERY = re.compile(r"/[^@?&]*[?&]\w+=")
_ENCODED = re.compile(r"(?:[^%@/#?\s]|%[\da-f]{2})*", re.IGNORECASE)
# Some cameras take these in the path, joined by & or _.
_SECRET_FIELD = re.compile(
    r"((?:pass(?:word|wd|phrase)?|pwd?|psw|loginpas|token|secret|auth|key|sig(?:nature)?|credential)=)[^&]+",
    re.IGNORECASE,
)
# UniFi Protect's path is its password.
_SECRET_PATH = re.compile(r"(:744[17]/)[^?]+")
# What is left of a login whose @ was forgotten.
_NOT_A_PORT = re.compile(r"^([^\[/?:]*:)(?!\d{0,5}(?:[/?]|$|[.,;:)'\"]+$))[^/]+")


@dataclass(frozen=True)
class CameraUrl:
    """A camera's address with its login set apart. As text, it shows no secret."""

    scheme: str
    address: str = field(repr=False)
    """Host, port, path and query."""
    user: str | None = None
    passwords: tuple[str, ...] = field(default=("",), repr=False)
    """The likelier reading first: `a%40b` may be encoded, or may be the password itself."""

    @classmethod
    def parse(cls, text: str) -> "CameraUrl":
        scheme, _, rest = text.strip().partition("://")
        login, address = _split_login(rest)
        if login is None:
            return cls(scheme.lower(), address)
        user, _, password = login.partition(":")
        readings = (unquote(password), password) if _ENCODED.fullmatch(password) else (password,)
        return cls(scheme.lower(), address, unquote(user), tuple(dict.fromkeys(readings)))

    @property
    def without_login(self) -> str:
        return f"{self.scheme}://{self.address.replace('#', '%23')}"

    @property
    def has_bad_port(self) -> bool:
        return _NOT_A_PORT.match(self.address) is not None

    def with_login(self, password: str) -> str:
        if self.user is None:
            return self.without_login
        return self.without_login.replace("://", f"://{quote(self.user, safe='')}:{quote(password, safe='')}@", 1)

    def __str__(self) -> str:
        address = _SECRET_PATH.sub(r"\1***", _SECRET_FIELD.sub(r"\1***", self.address))
        address = _NOT_A_PORT.sub(r"\1***", address)
        return f"{self.scheme}://{'' if self.user is None else '***@'}{address}"


def is_url(source: str) -> bool:
    return _SCHEME.match(source.strip()) is not None


def redact(text: str) -> str:
    """`text` with the login and the secret fields of every URL in it replaced by `***`."""
    # A password may hold spaces, so a URL that has a login runs on to the @ that ends it.
    url = rf"{_SCHEME.pattern}(?:[^\s:/@]+:(?!\d+/)(?:(?!://).){{1,64}}@)?\S+"
    return re.sub(url, lambda match: str(CameraUrl.parse(match[0])), text, flags=re.IGNORECASE)


def _split_login(rest: str) -> tuple[str | None, str]:
    """A raw password may hold `@ / # :`, and a path or query may hold `@`, so look for what is surely a host."""
    if _SURE_HOST.match(rest) or "/" in re.split("[:@]", rest)[0]:
        return None, rest
    query = _QUERY.search(rest)
    signs = [match.start() for match in re.finditer("@", rest)]
    before_query = [at for at in signs if not query or at < query.start()]
    if not before_query and re.match(r"[\w-]+(?::\d+)?/", rest):
        return None, rest
    signs = before_query or signs
    for at in [at for at in signs if _SURE_HOST.match(rest, at + 1)] or signs[-1:]:
        return rest[:at], rest[at + 1 :]
    return None, rest
