"""Turns a model id, as any client or cloud writes it, into the names that prices are kept under."""

import re

_HOST_PREFIX = re.compile(r"^(?:.*/)?(?:(?:[a-z-]+\.)?(?:anthropic|openai)\.)?")
_HOST_SUFFIX = re.compile(r"(?:-v\d+:\d+|(?<=\d)-v1)?(?:\[\w+\])?$")
_RELEASE = re.compile(r"(?:-v\d)?-(?:20\d{6}|20\d\d-\d\d-\d\d|latest|default)$")


def spellings(model: str) -> tuple[str, str]:
    """The name with its release date, then without. Both are only ever compared whole."""
    name = _HOST_SUFFIX.sub("", _HOST_PREFIX.sub("", model.strip().lower()))
    name = name.replace(".", "-").replace("@", "-")
    return name, _RELEASE.sub("", name)
