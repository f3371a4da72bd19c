"""What a search query means: every term occurs, as typed, whatever the case and accents."""

import re
import unicodedata

KINDS = ("prompt", "reply", "title", "command", "file")
MAX_QUERY_CHARS = 300
SNIPPET_CHARS = 220
_LEAD_CHARS = 60


class _Folding(dict[int, str]):
    """One character for one, so that a place in folded text is the same place in the text."""

    def __missing__(self, code: int) -> str:
        lowered = chr(code).lower()[0]
        # Only Latin letters lose their accents, as in the index.
        base = unicodedata.normalize("NFD", lowered)[0]
        folded = self[code] = " " if base.isspace() else base if base.isascii() else lowered
        return folded


_FOLDING = _Folding()


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Query:
    def __init__(self, text: str) -> None:
        """Double quotes keep words together. All other punctuation is just text."""
        text = _plain(text[:MAX_QUERY_CHARS].replace("\0", " "))
        found = re.findall(r'(?<!\S)"([^"]+)"(?!\S)|(\S+)', text)
        self.typed = [term for pair in found if (term := "".join(pair).strip())]
        self.terms = [term.translate(_FOLDING) for term in self.typed]

    def matches(self, text: str) -> bool:
        folded = unicodedata.normalize("NFC", text).translate(_FOLDING)
        return all(term in folded for term in self.terms)

    def snippet(self, text: str) -> str:
        text = _plain(text)
        first = text.translate(_FOLDING).find(self.terms[0])
        start = max(0, first - _LEAD_CHARS)
        if start:
            start = text.find(" ", start, first) + 1 or start
        end = start + SNIPPET_CHARS
        return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))

    def marked(self, text: str) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is a match."""
        pattern = "|".join(map(re.escape, sorted(self.terms, key=len, reverse=True)))
        pieces, start = [], 0
        for found in re.finditer(pattern, text.translate(_FOLDING)) if pattern else ():
            pieces += [
                (text[start : found.start()], False),
                (text[found.start() : found.end()], True),
            ]
            start = found.end()
        return [piece for piece in (*pieces, (text[start:], False)) if piece[0]]
