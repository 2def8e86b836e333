"""Files in an S3-compatible bucket."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgewatch.config.bucket import BucketSettings
from edgewatch.errors import missing_extra
from edgewatch.storage.errors import StoreAwayError
from edgewatch.storage.media.files import Files

_CLIENT = {
    "connect_timeout": 5,
    "read_timeout": 10,
    "retries": {"total_max_attempts": 1},
    # Not every compatible server knows the checksums that Amazon's client adds unasked.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}
_ATTEMPTS = 2


class BucketFiles(Files):
    """Files in a bucket.

    It raises `StoreAwayError` for everything but a missing file, so that an outage is never taken for a loss.
    """

    def __init__(self, settings: BucketSettings) -> None:
        try:
            from s3fs import S3FileSystem
        except ImportError:
            raise missing_extra("A bucket", "s3") from None
        plain = settings.revealed()
        self._root, self._where = settings.name, f"The bucket {settings.name} at {settings.endpoint or 'Amazon S3'}"
        self._system = S3FileSystem(
            endpoint_url=settings.endpoint,
            key=plain["access_key"],
            secret=plain["secret_key"],
            client_kwargs={"region_name": settings.region},
            config_kwargs=_CLIENT,
            use_listings_cache=False,
        )
        self._system.retries = _ATTEMPTS

    def put(self, key: str, data: bytes) -> str:
        with self._failures():
            self._system.pipe_file(self._path(key), data)
        return key

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Those of botocore, aiohttp and s3fs share no narrower class.
            # The server's own message may repeat the access key.
            code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
            if code == "NoSuchBucket":
                why = "does not exist. Create it, or check bucket.name"
            elif isinstance(error, FileNotFoundError):
                raise
            elif isinstance(error, PermissionError):
                why = f"refused access ({code}). Check bucket.access_key, bucket.secret_key and this machine's clock"
            else:
                why = f"answered {code}" if code else f"cannot be reached ({type(error).__name__})"
            raise StoreAwayError(f"{self._where} {why}.") from None
