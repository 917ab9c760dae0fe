"""Plain reference forms of the networks, which tests and benchmarks compare ours with."""
