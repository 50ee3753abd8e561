"""Tuning single series from the console or the command line, and finding settings that match nothing."""
