import pytest

from valuescope.offline.studies import adaptation, change, curves, event


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take longer than the statistics, and test_study_commands.py draws them."""
    for study in (adaptation, change, curves, event):
        monkeypatch.setattr(study, "_draw", lambda *_: None)
