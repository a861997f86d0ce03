"""Fills the templates in assets/, and allows a page nothing but its own style and script."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

MOST_BYTES = 9_500_000
SIGNATURE = b'<meta name="generator" content="respectra report">'
_LONGEST_TEXT = 600


def shortened(text: object) -> str:
    """Bounds what a file's metadata can add to a page."""
    whole = str(text)
    half = _LONGEST_TEXT // 2
    return whole if len(whole) <= _LONGEST_TEXT else f"{whole[:half]} … {whole[-half:]}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("respectra.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = shortened
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def fragment(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a file's name need not be valid Unicode


def page(template: str, scripts: list[str], **values: Any) -> bytes:
    style, script = _joined(["report.css"]), _joined(scripts)
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; "
        f"script-src '{_digest(script)}'; base-uri 'none'; form-action 'none'"
    )
    own = {"signature": SIGNATURE.decode(), "policy": policy, "style": style, "script": script}
    return encoded(fragment(template, **{k: Markup(text) for k, text in own.items()}, **values))


def _joined(names: list[str]) -> str:
    assets = files("respectra.report") / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
