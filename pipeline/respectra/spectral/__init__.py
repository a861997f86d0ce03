"""Spectra, lights and colorimetry."""
