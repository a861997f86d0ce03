"""Cameras: their spectral curves, and the ways to come by them."""
