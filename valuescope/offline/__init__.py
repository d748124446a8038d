"""Training and studies."""
