"""Which build of AgentX is installed."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Build:
    version: str
    commit: str

    def is_outdated(self) -> bool:
        try:
            return installed_build() != self
        except (OSError, ValueError):
            return True  # An upgrade is under way.

    def __str__(self) -> str:
        return f"AgentX {self.version}" + (f" ({self.commit})" if self.commit else "")


def installed_build() -> Build:
    """Read from disk on every call, so that a running node notices an upgrade."""
    return Build(**json.loads(Path(__file__).with_name("build.json").read_bytes()))
