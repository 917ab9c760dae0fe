"""Comparisons with other toolkits, each installed in an environment of its own."""
