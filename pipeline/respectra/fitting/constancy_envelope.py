"""Fits the network for cubes and many channels to scenes made of measured materials."""

from pathlib import Path
from typing import Any

import numpy as np

from respectra.arrays import Array
from respectra.constancy.envelope import COSINES, LAYERS, read_envelope, surface_features
from respectra.constancy.features import XYZ_TO_REFERENCE, log_chroma
from respectra.constancy.layers import Weights
from respectra.constancy.priors import smoothness
from respectra.fitting.constancy_data import Materials, load_materials, load_photographs
from respectra.fitting.constancy_photographs import balanced
from respectra.fitting.constancy_rendering import neutrals
from respectra.fitting.constancy_training import train
from respectra.spectral.colorimetry import reflectance_to_xyz_matrix
from respectra.spectral.spectra import DEFAULT_WAVELENGTHS

STEPS = 8000
_BATCH = 96
_PIXELS = 48


def fit_envelope_network(data_dir: Path, rng: np.random.Generator, steps: int = STEPS) -> Weights:
    """No spectral scene and no lamp takes part, so all of them remain for testing."""
    materials = load_materials(data_dir)
    photographed = _photographed_scenes(data_dir, materials, rng)

    def draw_batch() -> tuple[Array, Array]:
        quarter = _BATCH // 4
        scenes = [
            photographed[rng.integers(len(photographed), size=quarter)],
            _composed_scenes(materials, _BATCH - quarter, rng),
        ]
        imaged = _imaged(np.concatenate(scenes), rng)
        envelopes = imaged.max(axis=1, keepdims=True)
        return surface_features(imaged / envelopes), np.log(envelopes[:, 0]) @ COSINES

    return train(LAYERS, _loss, draw_batch, steps, rng)


def _photographed_scenes(data_dir: Path, materials: Materials, rng: np.random.Generator) -> Array:
    """The colours that occur together in photographs, each given a material of that colour."""
    from scipy.spatial import KDTree

    camera = reflectance_to_xyz_matrix(DEFAULT_WAVELENGTHS) @ XYZ_TO_REFERENCE.T
    colours = np.maximum(materials.spectra @ camera, 1e-3)
    tree = KDTree(log_chroma(colours))
    bending = camera.T @ smoothness(DEFAULT_WAVELENGTHS, 70)
    bending = np.linalg.solve(bending @ camera, bending)
    scenes = []
    for photographs in load_photographs(data_dir).values():
        count = len(photographs.images)
        pixels = balanced(photographs).pictures.reshape(count, 3, -1).swapaxes(1, 2)
        unclipped = photographs.images.max(axis=-1).reshape(count, -1) < 0.96
        chance = (pixels[..., 1].clip(0) + 0.05) * (unclipped & (pixels.min(axis=-1) > 0))
        drawn = np.argsort(-chance / rng.exponential(size=chance.shape))[:, :_PIXELS, None]
        pixels = np.take_along_axis(pixels, drawn, axis=1).clip(1e-4)
        nearest = tree.query(log_chroma(pixels), k=8)[1]
        chosen = nearest[np.arange(count), :, rng.integers(8, size=count)]
        scenes.append(
            materials.spectra[chosen] * np.exp(np.log(pixels / colours[chosen]) @ bending)
        )
    return np.concatenate(scenes, dtype=np.float32)


def _composed_scenes(materials: Materials, count: int, rng: np.random.Generator) -> Array:
    """One to 48 materials: of all kinds or of one set, some with greys, some on a tinted base."""
    shape = (count, _PIXELS)
    chosen = rng.choice(len(materials.spectra), shape, p=materials.chances)
    for i in np.flatnonzero(rng.random(count) < 0.3):
        members = np.flatnonzero(materials.sets == rng.integers(materials.sets[-1] + 1))
        chosen[i] = rng.choice(members, _PIXELS)
    greys = neutrals(materials)
    grey = rng.random(shape) < rng.choice([0, 0, 0.1, 0.3], (count, 1))
    chosen[grey] = rng.choice(greys, grey.sum())
    with_white = rng.random(count) < 0.25
    whites = greys[materials.spectra[greys].mean(axis=1) > 0.55]
    chosen[with_white, 0] = rng.choice(whites, with_white.sum())

    logs = np.log(materials.spectra[chosen]) * rng.lognormal(0.08, 0.2, (*shape, 1))
    logs += np.gradient(logs, axis=-1) * rng.normal(0, 0.5, (*shape, 1))  # shifts in wavelength
    logs += 0.03 * _ripples(shape, rng)
    logs += rng.normal(0, rng.uniform(0, 0.6, (count, 1, 1)), (*shape, 1))
    tint = rng.uniform(0, 0.6, (count, 1, 1)) * (rng.random((count, 1, 1)) < 0.15)
    logs += tint * logs[:, -1:] * rng.uniform(0.3, 1, (*shape, 1))

    kinds = np.exp(rng.uniform(np.log(1.5), np.log(_PIXELS), (count, 1))).astype(int)
    pixel = np.arange(_PIXELS)
    scenes = np.take_along_axis(np.exp(logs), (pixel % kinds)[..., None], axis=1)
    repeat = (pixel >= kinds)[..., None]
    scenes *= np.where(repeat, rng.uniform(0.1, 1, (*shape, 1)), 1)
    blend = rng.random((*shape, 1)) * (rng.random((*shape, 1)) < 0.3) * repeat
    blended: Array = scenes + blend * (np.roll(scenes, 1, axis=1) - scenes)
    return blended.astype(np.float32)


def _imaged(scenes: Array, rng: np.random.Generator) -> Array:
    """Add highlights, flare and noise."""
    count, pixels, _ = scenes.shape
    gloss = rng.exponential(rng.choice([0, 0, 0.03, 0.15], (count, 1, 1)), (count, pixels, 1))
    gloss *= rng.random(gloss.shape) < 0.1
    flare = rng.choice([0, 0.003, 0.015], (count, 1, 1)) * np.exp(0.4 * _ripples((count, 1), rng))
    noise = rng.standard_normal(scenes.shape, np.float32) * rng.uniform(0, 0.015, (count, 1, 1))
    imaged: Array = (scenes + scenes.max(axis=(1, 2), keepdims=True) * (gloss + flare)) * (
        1 + noise
    )
    return imaged.astype(np.float32)


def _ripples(shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Smooth random curves over the bands, of about unit spread."""
    ripples: Array = rng.standard_normal((*shape, 8)) * np.linspace(3, 0.5, 8) @ COSINES[:, :8].T
    return ripples


def _loss(jax: Any, weights: Weights, features: Array, truth: Array) -> Any:
    """The size of the mean's miss, and a Student likelihood that teaches the covariance."""
    xp = jax.numpy
    mean, variances, factors = read_envelope(weights, features, xp)
    miss = truth - mean
    size = xp.sqrt(xp.square(miss).sum(axis=-1) + 1e-4)
    miss = 0.7 * jax.lax.stop_gradient(miss) + 0.3 * miss
    # Woodbury's identity, with its 2x2 inverse written out.
    scaled = factors / variances[:, None]
    (a, b), (_, d) = (xp.eye(2) + scaled @ factors.swapaxes(1, 2)).transpose(1, 2, 0)
    u, v = (scaled * miss[:, None]).sum(axis=-1).T
    determinant = a * d - b * b
    distance = (miss * miss / variances).sum(axis=-1)
    distance -= (d * u * u + a * v * v - 2 * b * u * v) / determinant
    volume = xp.log(variances).sum(axis=-1) + xp.log(determinant)
    return (xp.log(size + 0.3) + 0.03 * (19 * xp.log1p(distance / 8) + volume / 2)).mean()
