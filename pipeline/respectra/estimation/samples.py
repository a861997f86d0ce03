"""Adapts an estimator to a few spectra that the user measured on the subject itself.

What the estimator gets wrong on the samples is spread over nearby colours by Gaussian-process
regression. Leave-one-out error decides how far it spreads and how much it is trusted.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from respectra.arrays import Array
from respectra.estimation.model import Model
from respectra.estimation.neighbours import distances
from respectra.estimation.system import LEADING, MID_GREY, System

MOST_SAMPLES = 200  # past this, an even selection is used here and all of them join the library
_REACHES = (0.3, 1.0, 3.0)  # in the grid's coordinates
_SCATTERS = (0.003, 0.03, 0.3, 3.0)  # a sample's own variance, against what it shares with others
_MINOR_SHARES = (0.0, 0.03, 0.3)
_WIDE = 3.0
_WIDE_SHARE = 0.3
_SHARP = 2.0
_DARK = 1.0


@dataclass(frozen=True)
class Adapted:
    model: Model
    errors: Array  # (samples, bands): each one's error when it is left out
    nearness: Array  # (nodes,): 1 among the samples, 0 far from them


def adapt(system: System, model: Model, samples: Array) -> Adapted:
    responses = samples @ system.weights
    scale, places = model.grid.locate(responses)
    residuals = (samples - model(responses)) / scale[:, None]
    apart, from_nodes = distances(places, places), distances(model.grid.nodes, places)

    signal = system.signal[LEADING:]
    minor = system.directions[:, LEADING:] * signal / (signal + 1) ** 1.5
    if model.grid.brightness is not None:
        minor = minor * MID_GREY
    features = responses @ minor / scale[:, None]
    features -= model.grid.interpolate(model.node_responses @ minor, places)
    minor_noise = np.sqrt(np.sum(minor * (system.error @ minor), axis=0))

    scores, corrections = [], []
    darkness = np.diag((np.median(scale) / scale) ** _DARK)
    shares = _MINOR_SHARES if minor.size else (0.0,)
    for reach, scatter, share in product(_REACHES, _SCATTERS, shares):
        covariance = _correlation(apart, reach) + share * features @ features.T
        inverse = np.linalg.inv(covariance + scatter * darkness)
        coefficients = inverse @ residuals
        left_out = coefficients / np.diag(inverse)[:, None] * scale[:, None]
        slopes = share * features.T @ coefficients
        amplified = np.mean(np.sum((minor_noise[:, None] * slopes) ** 2, axis=0))
        scores.append(np.mean(np.sqrt(np.mean(left_out**2, axis=1) + amplified)))
        corrections.append((reach, coefficients, slopes, left_out))

    # So few samples cannot single out one setting, so the good ones are averaged.
    belief = ((min(scores) + 1e-9) / (np.array(scores) + 1e-9)) ** (_SHARP * len(samples))
    belief /= belief.sum()
    reaches, coefficients, slopes, left_out = map(np.array, zip(*corrections, strict=True))
    deviation = model.deviation.astype(float)
    for reach in _REACHES:
        blend = np.tensordot(belief * (reaches == reach), coefficients, 1)
        deviation += _correlation(from_nodes, reach) @ blend
    matrix = minor @ np.tensordot(belief, slopes, 1)
    deviation -= model.node_responses @ matrix
    return Adapted(
        replace(model, linear=model.linear + matrix, deviation=deviation),
        np.tensordot(belief, left_out, 1),
        1 / (1 + (from_nodes.min(axis=1) / (2 * _typical_spacing(apart))) ** 4),
    )


def _correlation(distance: Array, reach: float) -> Array:
    near, wide = distance.astype(float) / reach, distance.astype(float) / _WIDE
    correlation: Array = (1 + near) * np.exp(-near) + _WIDE_SHARE * np.exp(-wide)
    return correlation


def _typical_spacing(apart: Array) -> float:
    """How far most samples lie from their nearest fellow."""
    nearest = np.sort(apart, axis=1)[:, min(1, len(apart) - 1)]
    return float(np.clip(np.quantile(nearest, 0.9), 0.1, 1.0))
