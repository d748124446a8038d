"""Noticing when a norm really changes."""
