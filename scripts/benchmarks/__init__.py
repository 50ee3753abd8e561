"""Each module here is one benchmark. `scripts/benchmark NAME` runs it."""
