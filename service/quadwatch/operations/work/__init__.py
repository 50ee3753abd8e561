"""The work list: standing problems, with their notes and owners."""
