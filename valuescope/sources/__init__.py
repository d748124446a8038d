"""Files and simulations to events."""
