"""The one order in which runs, modules and files are listed."""

import re

_DIGITS = re.compile("[0-9]+")


def in_name_order(name: str) -> tuple[str, str]:
    """A sort key that reads digits as numbers.

    >>> sorted(["run-10", "run-2", "run-02"], key=in_name_order)
    ['run-02', 'run-2', 'run-10']
    """
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name), name
