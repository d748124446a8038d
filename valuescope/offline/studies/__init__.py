"""The paper's experiments, on scored comments."""
