import colour
import numpy as np
import pytest

from respectra import RespectraError, Spectra
from respectra.spectral.colorimetry import encode_srgb, lab, reflectance_to_srgb_matrix
from respectra.spectral.lights import resolve_light

SHAPE = colour.SpectralShape(380, 780, 5)
GRID = SHAPE.wavelengths


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("D65", colour.SDS_ILLUMINANTS["D65"]),
        ("d50", colour.SDS_ILLUMINANTS["D50"]),
        ("CIE A", colour.SDS_ILLUMINANTS["A"]),
        ("f11", colour.SDS_ILLUMINANTS["FL11"]),
        ("FL3.15", colour.SDS_ILLUMINANTS["FL3.15"]),
        ("led-b3", colour.SDS_ILLUMINANTS["LED-B3"]),
        ("3200 k", colour.sd_blackbody(3200, SHAPE)),
        ("7504K", colour.SDS_ILLUMINANTS["D75"]),
    ],
)
def test_named_lights_match_colour_science(name, reference):
    ours, theirs = resolve_light(name).resampled(GRID).values, reference[GRID]
    np.testing.assert_allclose(ours / ours.mean(), theirs / theirs.mean(), atol=2e-3)


@pytest.mark.parametrize(
    ("light", "cause"),
    [
        ("3200", "did you mean 3200K"),
        ("LEDB33", "did you mean LED-B3"),
        ("50K", "outside"),
        ("no/lamp.csv", "No such file"),
        (Spectra([400, 700], [[1, 1], [1, 2]]), "2 spectra"),
        (Spectra([400, 700], [0, 0]), "no energy"),
    ],
)
def test_a_light_that_cannot_be_used_says_why(light, cause):
    with pytest.raises(RespectraError, match=cause):
        resolve_light(light)


@pytest.mark.filterwarnings("ignore:Aligning")
def test_colours_match_colour_science():
    patch = colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"]["orange"]
    xyz = colour.sd_to_XYZ(patch, illuminant=colour.SDS_ILLUMINANTS["D65"]) / 100
    np.testing.assert_allclose(lab(patch[GRID], GRID), colour.XYZ_to_Lab(xyz), atol=0.05)
    srgb = encode_srgb(patch[GRID] @ reflectance_to_srgb_matrix(GRID))
    np.testing.assert_allclose(srgb, colour.XYZ_to_sRGB(xyz), atol=1e-3)
