"""Questions that a flag may already have answered."""

import getpass
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from edgewatch.errors import EdgewatchError

T = TypeVar("T")


@dataclass(frozen=True)
class Flags:
    """None where the flag was not given."""

    sources: list[str] = field(default_factory=list)
    frigate: Path | None = None
    frigate_host: str | None = None
    env_file: Path | None = None
    masks: bool | None = None
    frigate_events: bool | None = None
    timeline: bool | None = None
    frigate_url: str | None = None
    look_for: str | None = None
    mqtt_host: str | None = None
    home_assistant: bool | None = None
    timezone: str | None = None
    public_url: str | None = None
    cores: float | None = None
    check: bool = True


class Interview:
    """Once input has ended, or if it is not `interactive`, each question takes its default."""

    def __init__(self, *, interactive: bool) -> None:
        self.interactive = interactive

    def say(self, words: str) -> None:
        print(words, file=sys.stderr, flush=True)

    def ask(self, question: str, flag: str, given: str | None, default: str | None, read: Callable[[str], T]) -> T:
        """`read` raises `EdgewatchError` for a bad answer. A typed one is then asked for again."""
        while given is None and (typed := self._input(f"{question}{f' [{default}]' if default else ''}: ")) is not None:
            try:
                if typed.strip() or default is not None:
                    return read(typed.strip() or default or "")
            except EdgewatchError as error:
                self.say(str(error))
        if (answer := default if given is None else given) is None:
            raise EdgewatchError(f"{question}: give it with {flag}.")
        try:
            return read(answer)
        except EdgewatchError as error:
            raise EdgewatchError(f"{flag}: {error}") from None

    def confirm(self, question: str, given: bool | None, *, default: bool) -> bool:
        if given is not None:
            return given
        return self.ask(f"{question} (y/n)", "", None, "y" if default else "n", _yes_or_no)

    def secret(self, question: str, otherwise: str) -> str:
        if self.interactive and sys.stdin.isatty():
            try:
                return getpass.getpass(f"{question}: ")
            except EOFError:
                self.interactive = False
        if (typed := self._input(f"{question}: ")) is None:
            raise EdgewatchError(otherwise)
        return typed

    def _input(self, prompt: str) -> str | None:
        if not self.interactive:
            return None
        try:
            return input(prompt)
        except EOFError:
            print()
            self.interactive = False
            return None


def _yes_or_no(answer: str) -> bool:
    if answer.lower() not in ("y", "yes", "n", "no"):
        raise EdgewatchError("Answer y or n.")
    return answer.lower().startswith("y")
