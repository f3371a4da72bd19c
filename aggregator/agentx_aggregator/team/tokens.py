"""Tokens for people and scripts: scoped, expiring, and kept only as hashes."""

import re
from pathlib import Path

import msgspec

from agentx_aggregator.team.lists import editing
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import Watched, read_json_file
from agentx_keys.credentials import new_token, sha256


def check_scope(scope: str) -> str:
    if not re.fullmatch(r"dashboard:(read|write)|agent:\S.{0,199}", scope):
        raise ValueError("A scope is dashboard:read, dashboard:write, agent:ID or agent:*.")
    return scope


class Token(msgspec.Struct, rename="camel"):
    name: str
    sha256: str
    scope: str
    created_at: int
    expires_at: int | None


class _Tokens(msgspec.Struct):
    tokens: list[Token]


def tokens_file(home: Home) -> Path:
    return home.keys / "tokens.json"


def read_tokens(home: Home) -> dict[str, Token]:
    """By hash."""
    found = read_json_file(tokens_file(home), _Tokens)
    return {token.sha256: token for token in (found.tokens if found else ())}


class Tokens:
    """Those that hold now. While their file is broken, none does."""

    def __init__(self, home: Home) -> None:
        self._file = Watched(tokens_file(home), lambda: read_tokens(home))

    def problems(self) -> list[str]:
        tokens = self._file.current()
        return [f"{tokens} No token works meanwhile."] if isinstance(tokens, AgentXError) else []

    def of(self, secret: str, now: int) -> Token | None:
        return self.hashed(sha256(secret), now)

    def hashed(self, digest: str, now: int) -> Token | None:
        tokens = self._file.current()
        token = None if isinstance(tokens, AgentXError) else tokens.get(digest)
        return token if token and (token.expires_at is None or token.expires_at > now) else None


def create_token(home: Home, name: str, scope: str, now: int, life_ms: int | None) -> str:
    secret = new_token()
    with editing(tokens_file(home), "tokens", _Tokens) as tokens:
        if any(token["name"] == name for token in tokens):
            raise AgentXError(
                f"A token is already named {name}. Revoke it, or choose another name."
            )
        made = Token(name, sha256(secret), scope, now, life_ms and now + life_ms)
        tokens.append(msgspec.to_builtins(made))
    return secret


def revoke_token(home: Home, name: str) -> None:
    with editing(tokens_file(home), "tokens", _Tokens) as tokens:
        if all(token["name"] != name for token in tokens):
            raise AgentXError(f"No token is named {name}. `agentx token list` shows them.")
        tokens[:] = [token for token in tokens if token["name"] != name]
