"""Loads kernels and models ahead of need, so that a watcher's first frame is as quick as any."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from respectra.demo.dng import write_dng
from respectra.settings import load_settings
from respectra.stages.batch import run_batch, scenes_in


def warm_up() -> None:
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="respectra-") as folder:
        mosaic = np.random.default_rng(0).integers(1000, 30000, (64, 64))
        frame = write_dng(Path(folder, "frame.dng"), mosaic)
        settings = load_settings(out=f"{folder}/out", chunk=32)
        run_batch(scenes_in([str(frame)], settings), settings, lambda _: None)
