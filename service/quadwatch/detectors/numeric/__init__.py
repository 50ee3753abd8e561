"""Scale-free features of numeric series, kept in arrays and updated by a compiled kernel."""
