"""What each series measures, and where."""
