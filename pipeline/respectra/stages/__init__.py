"""The path of a frame: ingest, light, reflectance, publish."""
