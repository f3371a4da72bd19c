"""HOST:PORT, as people type it and as machines reach it."""

import ipaddress
import re
from typing import NamedTuple

_ADDRESS = re.compile(r"(?:\w+://)?(?:\[([0-9a-fA-F:.]+)\]|([\w.-]{0,253})):([0-9]{1,5})/?")
_EVERYWHERE = ("", "0.0.0.0", "::")
# Bridges that containers and virtual machines hang on, which other machines cannot reach.
_VIRTUAL = ("docker", "br-", "virbr", "podman", "cni", "vboxnet", "vmnet")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        found = _ADDRESS.fullmatch(text.strip())
        if not found or not 0 < int(found[3]) <= 65535:
            raise ValueError(f"{text!r} is not HOST:PORT, such as hub.example.com:4203")
        return cls(found[1] or found[2] or "0.0.0.0", int(found[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_everywhere(self) -> bool:
        return self.host in _EVERYWHERE

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def from_here(self) -> "Address":
        """Where this machine reaches something that listens on this address."""
        return self._replace(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host))

    def from_outside(self) -> list["Address"]:
        """Where other machines may reach it, likeliest first."""
        if not self.is_everywhere:
            return [self]
        import socket

        import psutil

        is_up = {name for name, state in psutil.net_if_stats().items() if state.isup}
        found = [
            Address(entry.address, self.port)
            for name, entries in psutil.net_if_addrs().items()
            if name in is_up and not name.startswith(_VIRTUAL)
            for entry in entries
            if entry.family == socket.AF_INET
        ]
        return [address for address in found if not address.is_loopback]
