"""Real devices, servers and terminals for the tests and benchmarks, on loopback only."""
