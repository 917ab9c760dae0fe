"""Scripts that measure speed. Each runs as `python -m benchmarks.NAME`."""
