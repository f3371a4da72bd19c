"""Makes agents' text safe to store and send: no secrets, no control characters, bounded."""

import re

REDACTED = "[redacted]"

# Enough text past a cut to recognise a secret that the cut would split.
_MARGIN = 300
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00\x1b]")

_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|[_-]pwd|[_-]pass|key)"
_KEY_NAME = r"(?:api|access|secret|private|signing|encryption|auth|account|master)[_-]?key"
_SECRET_NAME = rf"(?:passw(?:or)?d|passphrase|secret|token|[_-]pwd|[_-]pass|{_KEY_NAME})"
_BARE = r"[^\s\"'`,;&<>(){}\[\]\\]"

# Each pattern runs only on text that holds one of its clues, since few texts hold any.
# What a pattern's `keep` group matches stays.
_RULES = [
    (clues, re.compile(pattern))
    for clues, pattern in (
        (
            ("private key",),
            r"(?P<keep>)-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
            r"[\s\S]*?(?:-----END [A-Z ]{0,40}-----|\Z)",
        ),
        (("sk-",), r"(?P<keep>)\bsk-(?=[\w-]{0,200}\d)[\w-]{20,}"),
        (("k_live_", "k_test_", "whsec_"), r"(?P<keep>)\b(?:[sr]k_(?:live|test)|whsec)_\w{16,}"),
        (
            ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
            r"(?P<keep>)\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}",
        ),
        (("akia", "asia"), r"(?P<keep>)\bA[KS]IA[0-9A-Z]{16}\b"),
        (("aiza", "ya29."), r"(?P<keep>)\b(?:AIza|ya29\.)[\w-]{30,}"),
        (("xox", "xapp-"), r"(?P<keep>)\b(?:xox[a-z]|xapp)-[\w-]{10,}"),
        (
            ("npm_", "hf_", "pypi-", "agx_"),
            r"(?P<keep>)\b(?:(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|agx_[\w-]{20,})",
        ),
        (("eyj",), r"(?P<keep>)(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]*+(?:\.[\w-]*)?"),
        ((":aa",), r"(?P<keep>)(?<!\d)\d{8,10}:AA[\w-]{30,}"),
        (
            ("hooks.slack.com", "/api/webhooks/"),
            r"(?P<keep>hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]{20,}",
        ),
        (("://",), r"(?P<keep>://[^\s:/@]{0,100}:)[^\s/]{1,200}(?=@)"),
        (
            ("bearer ", "authorization"),
            r"(?i)(?P<keep>authorization[\"']?: *[\"']?(?:bearer|basic|token) +"
            r"|\bbearer +(?=[a-z._~+/=-]{0,100}\d))[\w.~+/=-]{8,}",
        ),
        (("curl ",), r"(?P<keep> (?:-u|--user)[ =][\"']?[^\s:]{1,100}:)(?![$\d]\w*\s)[^\s\"']+"),
        (("--pass", "--token", "--api", "--secret"), rf"(?P<keep>--{_SECRET_NAME}[ =])[^\s$<-]\S*"),
    )
]

# `name = value` is found from its name, so that the search can skip from clue to clue.
_CLUES = ("pass", "secret", "token", "key", "pwd", "credential")
_CLUE_THEN_SIGN = [re.compile(rf"{clue}\w{{0,8}}\\?[\"']? ?[:=]") for clue in _CLUES]
_ASSIGNMENTS = re.compile(
    # A quoted value, under a name in any case.
    rf"(?P<quoted>(?i:{_SECRET_NAME})\\?[\"']? ?[:=] ?\\?[\"'])(?![$<{{])[^\"'\n\\]{{4,}}"
    # Any value of an environment variable.
    rf"|(?P<variable>{_NAME.upper()}(?:=|: )[\"']?)(?![$\d]\w{{0,5}}\b|\$){_BARE}{{4,}}+(?![(\[])"
    # A bare value, unless it reads as code or prose.
    rf"|(?P<bare>(?i:{_SECRET_NAME}) ?[:=] ?)(?!\$)(?={_BARE}{{0,100}}\d){_BARE}{{6,}}+(?![(\[])"
)


def safe(text: str, limit: int) -> str:
    """At most `limit` characters of `text`, with its secrets replaced."""
    kept = text[: limit + _MARGIN]
    if "\x1b" in kept or "\x00" in kept:
        kept = _CONTROLS.sub("", kept)
    kept = _redact(kept)
    if len(kept) <= limit and len(text) <= limit + _MARGIN:
        return kept
    return kept[: limit - 1] + "…"


def one_line(text: str, limit: int) -> str:
    return " ".join(safe(text, limit).split())


def _redact(text: str) -> str:
    lowered = text.lower()
    for clues, pattern in _RULES:
        for clue in clues:
            if clue in lowered:
                text = pattern.sub(rf"\g<keep>{REDACTED}", text)
                break
    for pattern in _CLUE_THEN_SIGN:
        if pattern.search(lowered):
            return _ASSIGNMENTS.sub(rf"\g<quoted>\g<variable>\g<bare>{REDACTED}", text)
    return text
