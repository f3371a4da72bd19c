"""Makes agents' text safe to store and send: no secrets, no control characters, bounded."""

import re
import string
from typing import Any

from stringzilla import Str

REDACTED = "[redacted]"

# Enough text past a cut to recognise a secret that the cut would split.
_MARGIN = 300
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00\x1b]")

_KEY_NAME = r"(?:api|access|secret|private|signing|encryption|auth|account|master)[_-]?key"
_PASSWORD = r"(?:passw(?:or)?d|passphrase|[_-]pwd|[_-]pass)"
_SECRET_NAME = rf"(?:{_PASSWORD}|secret|token|{_KEY_NAME})(?:[_-]?(?:base|value|\d))?"
_VARIABLE = r"(?:PASSW(?:OR)?D|PASSPHRASE|_PWD|_PASS|SECRET|TOKEN|CREDENTIALS?|KEY)(?:_BASE|_?\d)?"
# As code, config files and Markdown write it, with or without a type.
_SIGN = r"[\\\"'*\]]{0,3}(?:: \w{1,10}(?= =))?[ \t]{0,40}(?::=|=>|[:=])"
_ASSIGNS = rf"{_SIGN}\*{{0,2}}[ \t]{{0,40}}"
_BARE = r"[^\s\"'`,;&<>(){}\[\]\\]"
# Where a word starts, also after a line break that JSON has escaped.
_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])|(?<=%3D))"
_WORD_BYTES = (string.ascii_letters + string.digits + "_-").encode()
_WORDS_AS_W = bytes.maketrans(_WORD_BYTES, b"w" * len(_WORD_BYTES))
_LONG_WORD = b"w" * 20


class _Rule:
    """A pattern runs only on text that holds one of its clues, since few texts hold any."""

    def __init__(self, clues: str, pattern: str) -> None:
        self.clues = clues.encode().split(b"|")
        self._pattern = re.compile(pattern)

    def apply(self, text: str) -> str:
        """What a group of the pattern matches stays."""
        return self._pattern.sub(lambda found: "".join(found.groups("")) + REDACTED, text)


# Keys that their issuers mark with a prefix. Each has a long word in it.
_ISSUED = (
    _Rule("sk-", _START + r"sk-(?=[\w-]{0,200}\d)[\w-]{20,}"),
    _Rule("k_live_|k_test_|whsec_", _START + r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}"),
    _Rule("ghp_|gho_|ghu_|ghs_|ghr_", _START + r"gh[pousr]_\w{20,}"),
    _Rule("github_pat_|glpat-", _START + r"(?:github_pat_|glpat-)[\w-]{20,}"),
    _Rule("akia|asia", _START + r"A[KS]IA[0-9A-Z]{16}\b"),
    _Rule("aiza|ya29.", _START + r"(?:AIza|ya29\.)[\w-]{30,}"),
    _Rule("xox|xapp-", _START + r"(?:xox[a-z]|xapp)-[\w-]{15,}"),
    _Rule("npm_|hf_", _START + r"(?:npm|hf)_[A-Za-z0-9]{30,}"),
    _Rule("pypi-|agx_", _START + r"(?:pypi-AgE|agx_)[\w-]{20,}"),
    _Rule("eyj", _START + r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]*+(?:\.[\w-]*)?"),
    _Rule(":aa", r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    _Rule("/services/", r"(hooks\.slack\.com/services/)[\w/-]{20,}"),
    _Rule("/webhooks/", r"(discord\.com/api/webhooks/)[\w/-]{20,}"),
)
# Secrets that only their surroundings give away.
_PLACED = (
    # The header alone is no secret, and what follows a key that was cut off is none either.
    _Rule(
        "private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?:\s|\\[nr]|\d{1,6}[\t→]|[+#>\"',])*+"
        r"(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+))++"
        r"(?:[^-]{0,60}-----END [A-Z ]{0,40}-----)?",
    ),
    _Rule("://", r"(://[^\s:/@]{0,100}:)[^\s/]{1,200}(?=@)"),
    _Rule(
        "bearer |authorization",
        r"(?i)(authorization[\\\"']{0,2}: {0,9}[\\\"']{0,2}(?:bearer|basic|token) {1,9}"
        r"|\bbearer {1,9}(?=[a-z._~+/=-]{0,100}\d))[\w.~+/=-]{8,}",
    ),
    _Rule("curl ", r"( (?:-u|--user)[ =][\"']?[^\s:]{1,100}:)(?!\$)[^\s\"']+"),
    _Rule("--", rf"(--{_SECRET_NAME}[ =][\"']?)[^\s$<\"'-][^\s\"']*"),
    _Rule(
        " -p",
        r"((?:\b(?:mysql\w{0,5}|mariadb)\b[^\n|;&]{0,200}? -p"
        r"|\b(?:sshpass|login)\b[^\n|;&]{0,200}? -p ?)[\"']?)[^\s$<\"'-][^\s\"']*",
    ),
)
_ASSIGNED = _Rule(
    "pass|secret|token|key|pwd|credential",
    # A quoted value, under a name in any case.
    rf"((?i:{_SECRET_NAME}){_ASSIGNS}\\?[\"'`])(?![$<{{ ])[^\"'`\n\\]{{4,}}"
    # Any value of an environment variable.
    rf"|({_VARIABLE}(?:=|: )[\"']?)(?!\d{{1,6}}\b|[$<{{]|\w+\.\w+[(\[])[^\s\"'`\\]{{4,}}"
    # A bare value, unless it reads as code or prose.
    rf"|((?i:{_SECRET_NAME}){_ASSIGNS})(?!\$)(?={_BARE}{{0,100}}\d)"
    rf"(?!{_BARE}{{0,100}}+[(\[]){_BARE}{{6,}}"
    rf"|((?i:{_PASSWORD})=)(?!\w{{0,30}}(?i:pass|pw))[A-Za-z]{{6,100}}+(?![^\s&;\"'])",
)
# These clues are everyday words, so the sign must follow before the slow pattern runs.
_ASSIGNMENT_CLUES = [
    (clue, re.compile(clue + rb"[\w-]{0,12}" + _SIGN.encode()).search) for clue in _ASSIGNED.clues
]
_NAMES_A_SECRET = re.compile(rf"(?i)(?:{_SECRET_NAME}|authorization|cookie)$").search
_PLACED_CLUES = [(clue, rule) for rule in _PLACED for clue in rule.clues]
_ALL_CLUES = [(clue, rule) for rule in _ISSUED for clue in rule.clues] + _PLACED_CLUES


def safe(text: str, limit: int) -> str:
    """At most `limit` characters of `text`, with its secrets replaced."""
    kept = text[: limit + _MARGIN]
    if "\x1b" in kept or "\x00" in kept:
        kept = _CONTROLS.sub("", kept)
    kept = _redact(kept)
    if len(kept) <= limit and len(text) <= limit + _MARGIN:
        return kept
    return kept[: limit - 1] + "…"


def safe_tree(value: Any, limit: int, depth: int, name: str = "") -> Any:
    """As `safe`, for every text in decoded JSON. Raises RecursionError past `depth`."""
    if isinstance(value, str):
        return REDACTED if value and _NAMES_A_SECRET(name) else safe(value, limit)
    if isinstance(value, dict | list) and depth == 0:
        raise RecursionError
    if isinstance(value, dict):
        return {safe(k, limit): safe_tree(item, limit, depth - 1, k) for k, item in value.items()}
    if isinstance(value, list):
        return [safe_tree(item, limit, depth - 1, name) for item in value]
    return value


def one_line(text: str, limit: int) -> str:
    return " ".join(safe(text, limit).split())


def _redact(text: str) -> str:
    data = text.encode(errors="replace").lower()
    searchable = Str(data)
    for clue, rule in (
        _ALL_CLUES if _LONG_WORD in Str(data.translate(_WORDS_AS_W)) else _PLACED_CLUES
    ):
        if clue in searchable:
            text = rule.apply(text)
    for clue, is_assigned in _ASSIGNMENT_CLUES:
        if clue in searchable and is_assigned(data):
            return _ASSIGNED.apply(text)
    return text
