"""Keeps file names and messages as text, wherever they are shown."""

import re


def one_line(text: str) -> str:
    """Without the control characters that could forge a log line or drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def markdown_text(text: str) -> str:
    """Punctuation as character references, which Markdown reads as nothing but text."""
    return re.sub(r"[!-+/:<-@\[-`{-~]", lambda match: f"&#{ord(match[0])};", one_line(text))
