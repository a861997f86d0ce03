"""Sample input rendered from known spectra, so that respectra can be tried with no outside file."""
