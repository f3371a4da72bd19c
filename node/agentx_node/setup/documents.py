"""The parts of a setup that are Markdown: instructions, agents, skills, commands and memory."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from agentx_node.setup.files import Folder
from agentx_node.setup.items import TEXT_CHARS, item
from agentx_proto.v1 import mesh_pb2 as pb

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)(?:^---[ \t]*$|\Z)", re.S | re.M)
# Front matter is often not valid YAML, and Claude Code takes it all the same.
_FIELD = re.compile(r"^(name|description):[ \t]*(?:[|>][+-]?)?(.*(?:\n[ \t]+.*)*)", re.M)
_NOT_FOLLOWED = "Its text is not shown, since it is a link to another folder or kind of file."


def project_instructions(project: Folder) -> Iterator[pb.SetupItem]:
    for name in ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"):
        yield from _document(project, project.path / name, "instructions", name)


def documents_in(folder: Folder, config: Path) -> Iterator[pb.SetupItem]:
    """`config` is a config root or a project's `.claude`, which are laid out alike."""
    for path in (config / "CLAUDE.md", *folder.markdown_under(config / "rules")):
        yield from _document(folder, path, "instructions", path.relative_to(folder.path).as_posix())
    for path in folder.markdown_under(config / "agents"):
        yield from _document(folder, path, "agents", path.stem)
    for path in folder.entries(config / "skills"):
        yield from _document(folder, path / "SKILL.md", "skills", path.name)
    for path in folder.markdown_under(config / "commands"):
        name = ":".join(path.relative_to(config / "commands").with_suffix("").parts)
        yield from _document(folder, path, "commands", f"/{name}")
    for name in ("agent-memory", "agent-memory-local"):
        yield from _memory(folder, config / name)


def auto_memory(root: Folder, project: Path) -> Iterator[pb.SetupItem]:
    return _memory(root, root.path / "projects" / _as_folder_name(project) / "memory")


def _as_folder_name(project: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(project))


def _memory(folder: Folder, top: Path) -> Iterator[pb.SetupItem]:
    for path in folder.markdown_under(top):
        yield from _document(folder, path, "memory", path.relative_to(top).as_posix())


def _document(folder: Folder, path: Path, kind: str, name: str) -> Iterator[pb.SetupItem]:
    if not os.path.isfile(path):
        return
    # A link within the folder could still lead to its `.env`.
    if not folder.holds(path) or not os.path.realpath(path).endswith(".md"):
        yield item(kind, name, path, _NOT_FOLLOWED)
        return
    try:
        text, changed_ns = _read(path), path.stat().st_mtime_ns
    except OSError as error:
        folder.problems.append(f"Cannot read {path}: {error.strerror}.")
        return
    fields, body = _split(text)
    if kind == "agents":
        name = fields.get("name") or name
    found = item(kind, name, path, fields.get("description", ""), body)
    found.changed_at = changed_ns // 1_000_000
    yield found


def _read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(5 * TEXT_CHARS)  # More than is kept, so that the cut shows.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").replace("\r\n", "\n")


def _split(text: str) -> tuple[dict[str, str], str]:
    """The rest of the front matter stays behind, since it can give MCP servers their secrets."""
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text.strip()
    fields = {name: value.strip().strip("\"'") for name, value in _FIELD.findall(front[1])}
    return fields, text[front.end() :].strip()
