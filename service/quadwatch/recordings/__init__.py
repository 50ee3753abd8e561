"""Files of recorded traffic."""
