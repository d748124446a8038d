"""Training the normness models. Only `labels`, `variants` and `frozen` work without torch."""
