"""The error for anything that the user can put right, and help in wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings. The message names the cause and is shown without a traceback."""


@contextmanager
def prefix_errors(place: object) -> Iterator[None]:
    """Start the message of any InputError with where it arose, such as a file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """Return a sentence to append to an error: the closest known name, or the first few."""
    names = [str(option) for option in known]
    folded = {option.casefold(): option for option in names}
    if close := get_close_matches(str(name).casefold(), folded, n=1):
        return f'Did you mean "{folded[close[0]]}"?'
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
