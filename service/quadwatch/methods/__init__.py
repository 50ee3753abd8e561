"""Detection algorithms over plain arrays. scikit-learn is imported only when one of them needs it."""
