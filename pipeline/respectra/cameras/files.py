"""Camera files: curves as CSV or rawtoaces JSON, which may also hold a chart calibration."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from respectra.arrays import Array
from respectra.errors import InputError
from respectra.spectral.files import read_spectra_file

FORMAT_VERSION = 1
_CALIBRATION_KEYS = ("flare", "gain", "misfit")


@dataclass(frozen=True)
class SavedCamera:
    wavelengths: Array
    curves: Array  # (bands, channels)
    calibration: tuple[Array, Array, Array] | None  # flare, gain and misfit, as Camera has them


def read_camera(path: str | Path) -> SavedCamera:
    file = read_spectra_file(path)
    curves = file.values.T
    if "respectra" in file.document:
        calibration = _calibration(file.document["respectra"], curves.shape[1], path)
        return SavedCamera(file.wavelengths, curves, calibration)
    # Frames come as red, green, blue, whatever order a table lists those in.
    matches = [re.fullmatch(r"(r)(?:ed)?|(g)(?:reen)?|(b)(?:lue)?", n.lower()) for n in file.names]
    colours = [match[0][0] if match else "" for match in matches]
    if sorted(colours) == ["b", "g", "r"]:
        curves = curves[:, [colours.index(colour) for colour in "rgb"]]
    return SavedCamera(file.wavelengths, curves, None)


def _calibration(section: Any, channels: int, path: str | Path) -> tuple[Array, Array, Array]:
    try:
        version = int(section["format_version"])
        if version == FORMAT_VERSION:
            flare, gain, misfit = (np.array(section[key], float) for key in _CALIBRATION_KEYS)
            shapes = flare.shape == gain.shape == (channels,) and misfit.shape == (channels,) * 2
            if shapes and np.isfinite(flare + gain + misfit).all() and (gain > 0).all():
                return flare, gain, misfit
    except (KeyError, TypeError, ValueError, OverflowError):
        version = FORMAT_VERSION
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: the calibration has format version {version!r}, and this respectra reads "
            f"{FORMAT_VERSION}; upgrade respectra or calibrate again"
        )
    raise InputError(f"{path}: the calibration is damaged; run respectra calibrate again")


def write_camera(path: Path, camera: SavedCamera) -> None:
    channels = camera.curves.shape[1]
    bands = zip(camera.wavelengths.tolist(), camera.curves.tolist(), strict=True)
    document: dict[str, Any] = {
        "header": {"schema_version": "1.0.0", "document_creator": "respectra"},
        "spectral_data": {
            "units": "relative",
            "index": {"main": [f"channel_{number + 1}" for number in range(channels)]},
            "data": {"main": {f"{wavelength:.10g}": values for wavelength, values in bands}},
        },
    }
    if camera.calibration is not None:
        parts = zip(_CALIBRATION_KEYS, camera.calibration, strict=True)
        document["respectra"] = {"format_version": FORMAT_VERSION} | {
            key: part.tolist() for key, part in parts
        }
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; choose a file that can be written") from None
