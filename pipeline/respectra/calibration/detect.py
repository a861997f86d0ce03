"""Finds a 24-patch ColorChecker in a linear frame, with OpenCV's detector."""

import numpy as np

from respectra.arrays import Array
from respectra.spectral.colorimetry import encode_srgb

_LONGEST_SIDE = 2000


def find_colorchecker(frame: Array) -> list[Array]:
    """Candidates for the centres (4, 2) of the corner patches, as x and y."""
    import cv2

    stride = -(-max(frame.shape[:2]) // _LONGEST_SIDE)
    small = frame[::stride, ::stride]
    # Any three groups of channels will do for the patches' outlines.
    groups = np.array_split(small, 3, axis=2)
    colour = np.dstack([group.mean(axis=2) for group in groups])
    if np.isnan(colour).all():
        return []
    colour = np.nan_to_num(colour / np.maximum(np.nanmean(colour, axis=(0, 1)), 1e-12), nan=1e3)

    found = []
    for exposure, order in ((0.18, -1), (0.5, -1), (0.06, -1), (0.18, 1)):
        picture = (255 * encode_srgb(exposure * colour[..., ::order])).astype(np.uint8)
        detector = cv2.mcc.CCheckerDetector_create()
        detector.setColorChartType(cv2.mcc.MCC24)
        if detector.process(np.ascontiguousarray(picture)):
            outlines = np.reshape(detector.getBestColorChecker().getColorCharts(), (24, 4, 2))
            found.append(outlines.mean(axis=1)[[0, 5, 23, 18]] * stride)
    return found
