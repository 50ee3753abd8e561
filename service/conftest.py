"""Only the doctests of the source are collected, though some of its modules are named for test alerts."""

collect_ignore_glob = ["*/test_*.py"]
