"""Measuring a bundle against labels and baselines."""
