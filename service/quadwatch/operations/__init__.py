"""What operators do. Each package owns its commands, its SQL and its service."""
