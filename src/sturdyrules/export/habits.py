"""What a model file remembers of the training file, so that new rows are read the same way."""

from pathlib import Path

import msgspec

from sturdyrules.errors import InputError
from sturdyrules.models.model_file import Saved

KEY = "reading"  # among the settings of a model file
TAKES_DISTRIBUTIONS = {"prodtu"}  # the other learners get the means of uncertain cells


class Habits(msgspec.Struct):
    unknown: list[str] | None = None  # forgetting that -999 is a gap would spoil every prediction
    columns: list[str] | None = None  # only if the file had no header


def remember(saved: Saved, habits: Habits) -> Saved:
    return saved._replace(settings={**saved.settings, KEY: msgspec.to_builtins(habits)})


def recall(path: Path, saved: Saved) -> Habits:
    try:
        return msgspec.convert(saved.settings.get(KEY, {}), Habits)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a usable sturdyrules model: {error}") from None
