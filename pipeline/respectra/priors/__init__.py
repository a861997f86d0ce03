"""Small fitted parameter files; `respectra refit` makes them all."""
