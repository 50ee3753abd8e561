"""A seeded, simulated campus. Only its messages reach a gateway, never what really happened."""
