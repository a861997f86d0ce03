"""Calibrating a camera from a shot of a chart."""
