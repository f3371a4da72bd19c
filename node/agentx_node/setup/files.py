"""Reads a setup's files without leaving their folder, and notes what it cannot read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agentx_core.errors import AgentXError
from agentx_core.json_file import read_json_file

T = TypeVar("T")

MAX_ENTRIES = 2000


@dataclass(frozen=True, slots=True)
class JsonPart:
    """An object in a JSON file. A wrong value in it costs only that value."""

    path: Path
    values: dict[str, Any]
    problems: list[str]

    def get(self, key: str, shape: type[T]) -> T | None:
        if self.values.get(key) is None:
            return None
        try:
            return msgspec.convert(self.values[key], shape)
        except (msgspec.ValidationError, UnicodeError) as error:
            self.problems.append(f"{self.path} has a wrong value under “{key}”: {error}.")
            return None

    def part(self, key: str) -> "JsonPart":
        return JsonPart(self.path, self.get(key, dict[str, Any]) or {}, self.problems)


@dataclass(frozen=True, slots=True)
class Folder:
    """A project or a config root. Anyone may have written its links, as in a cloned repository."""

    path: Path
    problems: list[str]

    def holds(self, path: Path) -> bool:
        return _real(path).is_relative_to(_real(self.path))

    def entries(self, path: Path) -> list[Path]:
        if not os.path.isdir(path):
            return []
        if not self.holds(path):
            self._refuse(path)
            return []
        try:
            with os.scandir(path) as found:
                return sorted(Path(entry) for entry in islice(found, MAX_ENTRIES))
        except OSError as error:
            self.problems.append(f"Cannot read {path}: {error.strerror}.")
            return []

    def markdown_under(self, top: Path) -> Iterator[Path]:
        pending = self.entries(top)
        seen = {_real(top)} if pending else set()
        # The list grows as it is walked.
        for path in islice(pending, MAX_ENTRIES):
            if path.suffix == ".md":
                yield path
            elif os.path.isdir(path) and _real(path) not in seen:
                seen.add(_real(path))
                pending += self.entries(path)

    def json(self, path: Path) -> JsonPart:
        values = None
        if os.path.isfile(path):
            # Under another name it could be a file of credentials.
            if self.holds(path) and _real(path).name == path.name:
                try:
                    values = read_json_file(path, dict[str, Any])
                except AgentXError as error:
                    self.problems.append(str(error))
            else:
                self._refuse(path)
        return JsonPart(path, values or {}, self.problems)

    def _refuse(self, path: Path) -> None:
        self.problems.append(f"{path} is not shown, since it is a link to {_real(path)}.")


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not fail on links that go in a circle."""
    return Path(os.path.realpath(path))
