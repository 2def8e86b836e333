"""The S3-compatible bucket that machines share."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator, model_validator

from edgewatch.config.base import Section


class BucketSettings(Section):
    name: str
    """A bucket that exists, or a folder in one, as `bucket/folder`."""
    endpoint: str | None = None
    """The server, such as `http://nas.lan:8333`. Default: Amazon S3."""
    region: str | None = None
    """The bucket's region, for a server that asks for one."""
    access_key: SecretStr | None = None
    """The key's id. Amazon S3 can do without, and then uses the machine's AWS credentials."""
    secret_key: SecretStr | None = None
    """That key's secret."""

    @field_validator("name")
    @classmethod
    def _bucket_and_folder(cls, name: str) -> str:
        name = name.strip().removeprefix("s3://").strip("/")
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{2,62}(/\w[\w.-]*)*", name, re.ASCII):
            raise ValueError("write it as `frames` or `frames/site-1`; the server and the keys have their own settings")
        return name

    @field_validator("endpoint")
    @classmethod
    def _whole_address(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or "@" in url:
            raise ValueError("write it as http://nas.lan:8333; `access_key` and `secret_key` have their own keys")
        return parts.geturl().rstrip("/")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.endpoint or self.access_key or self.secret_key) and not (self.access_key and self.secret_key):
            raise ValueError("give both `access_key` and `secret_key`")
        return self

    def revealed(self) -> dict[str, Any]:
        """With the keys as plain text."""
        return {name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in self}
