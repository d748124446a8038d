"""Training and testing the Community Preference Predictor."""

from valuescope.offline.preference.comments import EXTRAS, sample
from valuescope.offline.preference.heads import evaluate, fit
from valuescope.offline.preference.tables import card_section

__all__ = ["EXTRAS", "card_section", "evaluate", "fit", "sample"]
