"""Messages in, activity-log rows out."""
