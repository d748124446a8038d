"""Windows, curves, detectors and the Monitor. No I/O and no clock."""
