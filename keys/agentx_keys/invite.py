"""An invite: all that a machine needs to find its hub, recognise it and be let in once."""

import base64

import msgspec

_PREFIX = "agx_join_"


class Invite(msgspec.Struct, array_like=True, frozen=True):
    address: str
    hub_fingerprint: bytes
    secret: bytes
    # The hub's owner only proposes these. The machine's user decides.
    share: str = ""
    grants: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        # Base32 has nothing that a shell, a compose file or a double click would stumble on.
        return _PREFIX + base64.b32encode(msgspec.msgpack.encode(self)).decode().rstrip("=").lower()

    @classmethod
    def from_code(cls, code: str) -> "Invite":
        """Mail and chat wrap long lines, so white space is ignored."""
        body = "".join(code.split()).removeprefix(_PREFIX)
        try:
            packed = base64.b32decode(body + "=" * (-len(body) % 8), casefold=True)
            return msgspec.msgpack.decode(packed, type=cls)
        except (ValueError, msgspec.MsgspecError):
            raise ValueError(
                f"That is not a whole invite. It starts with {_PREFIX}; copy all of it."
            ) from None
