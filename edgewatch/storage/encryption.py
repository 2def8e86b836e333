"""Encryption for the passwords that are kept in the database. The key is in neither the database nor a backup."""

import base64
import hashlib
import os
import secrets
from functools import cached_property

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from edgewatch.config import Settings
from edgewatch.errors import EdgewatchError

KEY_FILE = "secret.key"


class WrongKeyError(EdgewatchError):
    """A stored password was encrypted with another key, as after a restore on a new machine."""


class SecretBox:
    """Encrypts text with the `secret_key` setting, or else with a key file that is made in the data directory."""

    def __init__(self, settings: Settings) -> None:
        self._given, self._path = settings.secret_key, settings.data_dir / KEY_FILE

    def encrypt(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, stored: str) -> str:
        try:
            return self._fernet.decrypt(stored).decode()
        except InvalidToken:
            raise WrongKeyError(
                f"Its password was saved with another key. Enter it again, or put the old {KEY_FILE} back."
            ) from None

    @cached_property
    def _fernet(self) -> Fernet:
        key = self._given.get_secret_value() if self._given else self._key_from_file()
        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode()).digest()))

    def _key_from_file(self) -> str:
        try:
            # The pages and the daemon may be two processes that both find no key.
            with FileLock(self._path.with_suffix(".lock")):
                self._path.touch(0o600)
                if not self._path.stat().st_size:
                    # It must be on the disk before a row that it encrypts is.
                    with self._path.open("w") as file:
                        file.write(secrets.token_urlsafe(32) + "\n")
                        file.flush()
                        os.fsync(file.fileno())
                return self._path.read_text()
        except OSError as error:
            raise EdgewatchError(f"Cannot use the key file {KEY_FILE}: {error.strerror}.") from None
