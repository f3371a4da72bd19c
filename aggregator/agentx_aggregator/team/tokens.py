"""Tokens for people and scripts: scoped, expiring, and kept only as hashes."""

from pathlib import Path
from typing import Literal

import msgspec

from agentx_aggregator.team.lists import editing
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import read_json_file
from agentx_keys.credentials import new_token, sha256

Scope = Literal["dashboard:read", "dashboard:write"]


class Token(msgspec.Struct, rename="camel"):
    name: str
    sha256: str
    scope: Scope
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


def create_token(home: Home, name: str, scope: Scope, now: int, life_ms: int | None) -> str:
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
