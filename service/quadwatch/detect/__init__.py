"""Online detectors. They report findings; only incidents page."""
