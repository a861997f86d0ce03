"""The flags that `run` and `watch` share. Each is a key of the settings, which check them."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from respectra.errors import SettingsError

Command = TypeVar("Command", bound=Callable[..., Any])
Number = TypeVar("Number", int, float)

_SWITCH, _REPEATED = "switch", "NAME|FILE"
_PANELS = {
    "Results": {
        "out": ("DIR", "Where the stores go: a folder or s3://BUCKET/PATH."),
        "config": ("FILE", "A TOML file of these settings; flags win."),
        "layout": ("cube|basis", "basis stores 10 coefficients in place of each spectrum."),
        "overwrite": (_SWITCH, "Replace a store that was made from another file."),
    },
    "The light and references": {
        "light": (_REPEATED, "auto (default), a CIE name, 3200K or a spectrum; one per shot."),
        "light_method": ("NAME", "spatio-spectral (default), block-map, pixel-map, grey-world."),
        "pool_light": (_SWITCH, "Estimate one light from all the inputs together."),
        "white_patch": ("X,Y,W,H[,R]", "A neutral patch in the frame, and its reflectance."),
        "white": ("FILE", "A white reference or flat field."),
        "dark": ("FILE", "A dark reference."),
        "panel": ("R|FILE", "The white reference's reflectance, or its spectrum."),
        "saturation": ("LEVEL", "The value at which the sensor clips."),
    },
    "Estimated spectra": {
        "camera": ("FILE", "Measured curves, or a file from `respectra calibrate`."),
        "samples": ("FILE", "A few measured spectra of your material, added to the prior."),
        "library": ("FILE", "Spectra that replace the built-in prior."),
        "method": ("NAME", "submanifold (default), submanifold-absolute, linear, affine, ..."),
        "wavelengths": ("FIRST,LAST,STEP", "In nm; 400,700,10 by default."),
    },
    "Reading": {
        "input_kind": ("KIND", "What a cube holds: counts, radiance or reflectance."),
        "reflectance_scale": ("VALUE", "The value that means 1 in a reflectance cube."),
        "variable": ("NAME", "The array to read from a file of several."),
        "band_wavelengths": ("NM,NM,...", "For a cube that does not give its own."),
        "band_pattern": ("PATTERN", "Groups one file per band or shot into a frame."),
        "assume_linear": (_SWITCH, "Vouch that an unmarked 8-bit picture is linear."),
    },
    "Running": {
        "scheduler": ("ADDRESS", "A Dask scheduler, such as tcp://127.0.0.1:8786."),
        "threads": ("N", "Threads on this machine; all its cores by default."),
        "settle": ("SECONDS", "For watch: how long a file must stay unchanged."),
        "log_format": ("auto|plain|json", "auto shows a progress bar at a terminal."),
    },
}


def with_settings_flags(command: Command) -> Command:
    """Give a command that ends in `**flags` a flag for each setting."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    flags = [
        _flag(name, shape, text, panel)
        for panel, options in _PANELS.items()
        for name, (shape, text) in options.items()
    ]
    command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in own + flags}
    return command


def numbers_of(flag: str, text: str | None, kind: type[Number]) -> list[Number] | None:
    try:
        return (
            None if text is None else [kind(word) for word in re.split(r"[,;x\s]+", text.strip())]
        )
    except ValueError:
        raise SettingsError(f"{flag}: {text!r} is not a list of numbers with commas") from None


def _flag(name: str, shape: str, text: str, panel: str) -> inspect.Parameter:
    kind = {_SWITCH: bool | None, _REPEATED: list[str] | None}.get(shape, str | None)
    option = typer.Option(
        "--" + name.replace("_", "-"),
        metavar=None if shape == _SWITCH else shape,
        help=text,
        rich_help_panel=panel,
        show_default=False,
    )
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
