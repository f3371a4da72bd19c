"""One-use, expiring invites. Only their hashes are kept."""

import secrets
from pathlib import Path

import msgspec

from agentx_aggregator.team.keys_file import KeysFile, entry_named
from agentx_aggregator.team.lists import Item, editing
from agentx_core.clock import DAY_MS
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_keys.credentials import sha256

# So long, an old invite is still refused for what it is rather than as unknown.
_KEPT_AFTER_EXPIRY_MS = 30 * DAY_MS
_ASK_AGAIN = "Ask for a new one: `agentx mesh invite NAME` on the hub."


class InviteRefused(AgentXError):
    """Unlike other errors, this one may be shown to whoever tried to join."""


class _Invited(msgspec.Struct, rename="camel"):
    sha256: str
    name: str
    expires_at: int
    replaces: bool = False
    used_by: str = ""


class _Invites(msgspec.Struct):
    invites: list[_Invited]


def invite(home: Home, keys: KeysFile, name: str, now: int, life_ms: int, replaces: bool) -> bytes:
    """Returns the secret."""
    _check_free(keys, name, replaces)
    secret = secrets.token_bytes(16)
    with editing(_file(home), "invites", _Invites) as invites:
        invites[:] = [old for old in invites if old["expiresAt"] + _KEPT_AFTER_EXPIRY_MS > now]
        made = _Invited(sha256(secret.hex()), name, now + life_ms, replaces)
        invites.append(msgspec.to_builtins(made))
    return secret


def withdraw(home: Home, name: str) -> bool:
    """Whether an unused invite was among those withdrawn."""
    with editing(_file(home), "invites", _Invites) as invites:
        was_open = any(each["name"] == name and not each.get("usedBy") for each in invites)
        invites[:] = [each for each in invites if each["name"] != name]
    return was_open


def redeem(
    home: Home, keys: KeysFile, secret: str, fingerprint: str, address: str, now: int
) -> str:
    """List the key under the invite's name, and return that name. Its other invites lapse."""
    with editing(_file(home), "invites", _Invites) as invites:
        stored = next((each for each in invites if each["sha256"] == sha256(secret)), None)
        if stored is None:
            raise InviteRefused(f"The hub does not know this invite. {_ASK_AGAIN}")
        found = msgspec.convert(stored, _Invited)
        listed_as = next((e.name for e in keys.entries().values() if e.sha256 == fingerprint), None)
        if found.used_by:
            raise InviteRefused(f"This invite has been used. {_ASK_AGAIN}")
        if found.expires_at <= now:
            raise InviteRefused(f"This invite has expired. {_ASK_AGAIN}")
        if listed_as not in (None, found.name):
            raise InviteRefused(
                f"This machine's key is already in the mesh as {listed_as}. If this home is a "
                "copy of that machine's, run `agentx mesh leave` here to get a key of its own."
            )
        _check_free(keys, found.name, found.replaces)
        with keys.editing(found.name) as entries:
            _list(entries, found.name, fingerprint, address)
        stored["usedBy"] = fingerprint
        invites[:] = [each for each in invites if each["name"] != found.name or each.get("usedBy")]
    return found.name


def _list(entries: list[Item], name: str, fingerprint: str, address: str) -> None:
    """A machine that is replaced keeps what the owner decided about it."""
    entry = entry_named(entries, name)
    if entry is None:
        entries.append(entry := {"name": name})
    for outdated in ("address", "retired"):
        entry.pop(outdated, None)
    entry |= {"sha256": fingerprint} | ({"address": address} if address else {})


def _check_free(keys: KeysFile, name: str, replaces: bool) -> None:
    if name == keys.own_name:
        raise InviteRefused(f"{name} is the hub's own machine. Choose another name.")
    if (entry := keys.entries().get(name)) and not replaces:
        state = "retired" if entry.retired else "already in the mesh"
        raise InviteRefused(
            f"{name} is {state}. Choose another name, or invite with --replace "
            "to give that machine a new key and keep its history."
        )


def _file(home: Home) -> Path:
    return home.keys / "invites.json"
