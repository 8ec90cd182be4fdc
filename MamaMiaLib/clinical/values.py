"""The usual spellings of clinical values. Each reader raises ValueError, with what it expected."""

import re
from collections.abc import Callable, Set
from typing import Any

_UNKNOWN = {"", "na", "n/a", "#n/a", "n.a.", "nan", "none", "null", "unknown", "missing", "nc", "?"}
_POSITIVE = {"pos", "positive", "positiv", "+", "+ve", "yes", "y", "true", "1"}
_NEGATIVE = {"neg", "negative", "negativ", "-", "-ve", "no", "n", "false", "0"}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?")
_DENSITIES = {"fatty": "a", "scattered": "b", "heterogeneous": "c", "extreme": "d"}
_OLDEST = 120

#: A reader takes a tidied cell, and all tidied cells of its column.
Reader = Callable[[str, Set[str]], Any]


def tidied(cell: str) -> str:
    """In lower case, with plain dashes and 1.0 as 1; empty if it says "unknown"."""
    text = " ".join(re.sub("[−–—]", "-", cell).casefold().split())
    text = re.sub(r"^(\d+)[.,]0*$", r"\1", text)
    return "" if text in _UNKNOWN else text


def status(text: str, column: Set[str] = frozenset()) -> bool:
    """Positive or negative. What a 1 or a dash means depends on the rest of the column."""
    text = re.sub(r"^(hr|er|pr|her-?2)[ -]?(?=[a-z]|[+-]$)", "", text)
    if text == "1" and any(_NUMBER.match(other) for other in column - {"0", "1"}):
        raise ValueError("could be positive or a score, as the column has other numbers")
    if text == "-" and column & (_NEGATIVE - {"-"}):
        raise ValueError("could be negative or unknown, as the column has another negative")
    if text not in _POSITIVE | _NEGATIVE:
        raise ValueError("is neither positive nor negative")
    return text in _POSITIVE


def her2(text: str, column: Set[str]) -> bool:
    """A status, or an immunohistochemistry score other than the equivocal 2+."""
    return text == "3+" if text in ("1+", "3+") else status(text, column)


def response(text: str, column: Set[str]) -> bool:
    """Whether there was a complete response."""
    if re.fullmatch(r"(non?[ -]?)?pcr", text):
        return text == "pcr"
    return status(text, column)


def age(text: str, column: Set[str]) -> float | None:
    """Years, with a decimal point or comma."""
    if text == "-":
        return None
    number = _NUMBER.fullmatch(re.sub(r" ?(y|yrs?|years?)$", "", text))
    if not number or not 0 < (years := float(number[0].replace(",", "."))) <= _OLDEST:
        raise ValueError("is no age in years")
    return years


def share(text: str) -> float:
    """A number from 0 to 1, with a decimal point or comma, or in percent."""
    try:
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise ValueError("is no number from 0 to 1")
    return number


def menopause(text: str, column: Set[str]) -> str | None:
    """One of pre, peri and post."""
    if found := re.match(r"(pre|peri|post)([ -]?menop\w*)?\b", text):
        return found[1]
    if text != "-":
        raise ValueError("is not pre, peri or post")
    return None


def density(text: str, column: Set[str]) -> str | None:
    """BI-RADS a to d."""
    if found := re.fullmatch(r"(?:bi-?rads |acr )?([a-d])", text):
        return found[1]
    letters = [letter for word, letter in _DENSITIES.items() if word in text]
    if len(letters) != 1 and text != "-":
        raise ValueError("is not one of the densities a to d")
    return next(iter(letters), None)
