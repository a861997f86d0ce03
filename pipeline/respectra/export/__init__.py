"""Stores as the files that other tools open."""
