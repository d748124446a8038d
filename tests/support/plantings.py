"""Scored comments with a known effect for each study, or with none."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from valuescope.norms.day import days_of
from valuescope.offline import plants
from valuescope.offline.studies import comments


def as_days(table, names):
    return list(next(days_of([table], names))[1])


def date_of(day):
    return date(1970, 1, 1) + timedelta(day.number)


def unrelated(days, random):
    """Each day's votes dealt out anew among its comments."""
    return [day.changed(day.comments["votes"].shuffle(random.integers(2**32))) for day in days]


def planted(days, what, dimension, random, chosen=slice(None)):
    """A rise of the backtest's size in the `chosen` days."""
    plant, covariance = plants.Plant(what, dimension, 1), np.cov(np.vstack([day.normness for day in days]).T)
    days = list(days)
    days[chosen] = [plant.apply(day, 0, random, covariance) for day in days[chosen]]
    return days


def valued(days, **options):
    return list(comments.communities([pl.concat(day.comments for day in days)], days[0].dimensions, False, **options))


def split(table, dimension, pull, random):
    """Each comment goes to community A or B. With `pull`, those high in the dimension go to B more often."""
    to_b = random.random(len(table)) < 0.5 + pull * (table[dimension].to_numpy() - 0.5)
    return table.with_columns(community=pl.Series(np.where(to_b, "B", "A")))
