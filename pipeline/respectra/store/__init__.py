"""The Zarr store: its format, where it lives, and how it is published."""
