"""Feeds that run for as long as they are left to."""
