"""Models that users train themselves: their ONNX files, and their training command."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from edgewatch.config import LearningSettings
from edgewatch.errors import EdgewatchError
from edgewatch.inference.cards import DetectorCard, read_card
from edgewatch.review.examples import Example
from edgewatch.review.exporting import write_sets

DEFAULT_LAYOUT = "yolov8"
_SHOWN_OUTPUT_BYTES = 600


def card_of(path: Path, layout: str = DEFAULT_LAYOUT, classes: Sequence[str] = ()) -> DetectorCard:
    """The card at `path`, or one for the bare ONNX file there."""
    if path.suffix.lower() != ".onnx":
        return read_card(path, DetectorCard)
    try:
        return DetectorCard.model_validate({"model": path, "layout": layout, "classes": classes})
    except ValidationError as error:
        first = error.errors()[0]
        raise EdgewatchError(f"The model's {first['loc'][0]}: {first['msg']}.") from None


def run_command(learning: LearningSettings, examples: Sequence[Example], folder: Path) -> DetectorCard:
    """Runs the command, with no shell, and returns the card of the model that it made in `folder`."""
    labels, out, log = folder.absolute() / "labels", folder.absolute() / "out", folder / "output.log"
    out.mkdir(parents=True)
    write_sets(labels, examples, learning.command_format)
    words = [word.replace("{labels}", str(labels)).replace("{out}", str(out)) for word in learning.command or []]
    # Settings in the environment may hold passwords.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("EDGEWATCH_")}
    with log.open("w+b") as output:
        try:
            status = subprocess.call(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                timeout=learning.command_timeout,
            )
        except OSError as error:
            raise EdgewatchError(f"The training command {words[0]} cannot be run: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise EdgewatchError("The training command ran past `learning.command_timeout`.") from None
        if status:
            output.seek(max(0, log.stat().st_size - _SHOWN_OUTPUT_BYTES))
            last_words = output.read().decode(errors="replace").strip()
            raise EdgewatchError(f"The training command ended with status {status}. {last_words}")
    made = list(out.rglob("card.yaml")) or list(out.rglob("*.onnx"))
    if len(made) != 1:
        raise EdgewatchError(
            f"The training command must leave one card.yaml or .onnx file in {{out}}, not {len(made)}."
        )
    return card_of(made[0])
