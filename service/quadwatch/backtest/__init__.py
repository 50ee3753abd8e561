"""What Quadwatch would have said of past traffic, worked out for many buildings at once."""
