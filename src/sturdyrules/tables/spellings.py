"""Which category a cell names, or whether it is missing, however the cell is spelled."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from string import ascii_lowercase
from typing import TypeVar

from sturdyrules.tables.names import fold

Key = TypeVar("Key")

BLANK, UNSEEN = -1, -2
# Missing unless the user gives codes. ".a" to ".z" are Stata's, and in capitals SAS's.
DEFAULT_MISSING = (
    *("?", "NA", ".", "n/a", "N/A", "nan", "NaN", "<NA>", "#N/A", "NULL", "\\N"),
    *(f".{letter}" for letter in ascii_lowercase + ascii_lowercase.upper()),
)
MISSING_WORDS = frozenset(DEFAULT_MISSING)
# A database may keep a column of any of these pairs as booleans, or as 0 and 1.
TRUTHS = (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))
# A float holds 15 digits exactly. The comma in 1,000 is left alone, since it may be for thousands.
_NUMBER = re.compile(r"[-+]?(?=.{1,16}$)(\d{1,15}(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)", re.ASCII)
_CODE = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Spellings:
    """The texts that mean each category of one column, and those that mean a missing value.

    A text is looked up in `exact`, then trimmed in `missing_texts`, in lower case in
    `folded`, and by its value in `missing_numbers` and `by_number`. True is 1 and false is 0.
    A key that would confuse two categories, as "aa" does AA and Aa, or 4 does 04 and 4, is left
    out. A column of numbers has no categories, and only the missing-value codes.
    """

    def __init__(
        self,
        categories: Sequence[str],
        missing_codes: Collection[str] | None = None,
        column_codes: Collection[str] = (),
    ) -> None:
        self.categories = categories
        self.exact = {name: code for code, name in enumerate(categories)}
        folded = [fold(name) for name in categories]
        self.folded = _unambiguous(folded)
        self.given_codes = tuple(dict.fromkeys([*(missing_codes or ()), *column_codes]))
        defaults = DEFAULT_MISSING if missing_codes is None else ()
        self.missing_texts = dict.fromkeys(
            ["", *self.given_codes, *(text for text in defaults if text not in self.exact)]
        ).keys()
        self.missing_numbers = code_numbers(self.given_codes)
        pair = next((pair for pair in TRUTHS if set(folded) == set(pair)), None)
        values = [float(pair.index(name)) if pair else value_of(name) for name in folded]
        self.by_number = _unambiguous(values)
        self.shared: dict[float | None, list[str]] = {}  # the categories of each ambiguous number
        for name, value in zip(categories, values, strict=True):
            if value is not None and value not in self.by_number:
                self.shared.setdefault(value, []).append(name)

    def code(self, text: str) -> int:
        """Return the position of the category that a cell names, or BLANK, or UNSEEN."""
        if (code := self.exact.get(text)) is not None:
            return code
        if text.strip() in self.missing_texts:
            return BLANK
        if (code := self.folded.get(folded := fold(text))) is not None:
            return code
        if (value := value_of(folded)) is None:
            return UNSEEN
        return BLANK if value in self.missing_numbers else self.by_number.get(value, UNSEEN)


def value_of(text: str) -> float | None:
    """Return the number that a trimmed, lower-case text spells, if it is plainly one."""
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    return {"false": 0.0, "true": 1.0}.get(text)


def code_numbers(codes: Iterable[str]) -> tuple[float, ...]:
    """Return the missing-value codes that are numbers, so that -999 stands for -999.0 too."""
    numbers = (code for code in codes if _CODE.fullmatch(code))
    return tuple(dict.fromkeys(float(code.replace(",", ".")) for code in numbers))


def _unambiguous(keys: Sequence[Key | None]) -> dict[Key, int]:
    uses = Counter(keys)
    return {key: code for code, key in enumerate(keys) if key is not None and uses[key] == 1}
