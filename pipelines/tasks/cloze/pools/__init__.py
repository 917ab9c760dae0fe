"""Wrong endings that are written once, in preprocessing, for the samplers to draw from."""
