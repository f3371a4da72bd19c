"""Hides what may be a credential in a command or an address.

Stricter than `redaction`, which has to leave prose and code readable: a secret is likely here,
and a value hidden for nothing costs little.
"""

import re
from collections.abc import Iterator, Sequence

from agentx_node.redaction import REDACTED

MAX_COMMAND_CHARS = 2000
# Bounds how deeply one word can nest commands.
MAX_QUOTES = 100

_TELLING = "key|token|secret|pass|pwd|auth|credential|cookie|header|bearer|dsn"
_NAME = rf"[\w.-]{{0,60}}(?i:{_TELLING})[\w.-]{{0,60}}"
_FLAG = rf"(?:-{_NAME}|-[Hekptu]|--(?:env|user|pat))"
_PRECEDES_A_SECRET = re.compile(rf"{_FLAG}|{_NAME}:|Bearer|Basic")
# A variable, a telling flag or a header, with its value in the same word.
_NAMES_ITS_SECRET = re.compile(rf"\w[\w.-]*=|{_FLAG}=|{_NAME}:(?!//) *(?=[^*\s])")
_JSON = re.compile(r"""[{,]\s*\\?["'][^"']*["']\s*:""")
_WORD = re.compile(r"""((?:"(?:\\.|[^"\\])*"|'[^']*'|\S)+)""")
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.S)
_IN_ADDRESS = re.compile(
    # A login, with or without a scheme; a query's value; a bare query or a fragment.
    r"(://|^[\w.-]+:(?!//))\S{1,300}(?<!/)(?=@)|([?&;][\w.-]+=)[^&\s]+|(?<=\w)([?#])[^=\s]+$"
)
_PIECE = re.compile(r"[\w+=-]{12,}")
_RANDOM = re.compile(r"(?i)(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}|[a-z\d]{28}|(?:-[a-f\d]{4}){3}-")


def hide_in_command(command: str) -> str:
    """A line for the shell, otherwise as it was written."""
    parts = _WORD.split(command[:MAX_COMMAND_CHARS])
    parts[1::2] = hide_in_arguments(parts[1::2])
    if len(command) > MAX_COMMAND_CHARS:
        parts[-2:] = "…"  # Half of a secret may no longer look like one.
    return "".join(parts)


def hide_in_arguments(arguments: Sequence[str]) -> Iterator[str]:
    for before, word in zip(("", *arguments), arguments, strict=False):
        is_announced = _PRECEDES_A_SECRET.fullmatch(before) and not word.startswith("--")
        yield REDACTED if is_announced or len(word) > MAX_COMMAND_CHARS else _hide_in_word(word)


def _hide_in_word(word: str) -> str:
    if named := _NAMES_ITS_SECRET.match(word):
        return named[0] + REDACTED
    if word.count('"') + word.count("'") > MAX_QUOTES:
        return REDACTED
    if quoted := _QUOTED.fullmatch(word):
        return quoted[1] + _hide_in_word(quoted[2]) + quoted[1]
    if _JSON.search(word):
        return REDACTED
    if len(_WORD.findall(word)) > 1:  # As `sh -c` takes it.
        return hide_in_command(word)
    word = _IN_ADDRESS.sub(lambda found: "".join(found.groups("")) + REDACTED, word)
    return _PIECE.sub(lambda piece: REDACTED if _RANDOM.search(piece[0]) else piece[0], word)
