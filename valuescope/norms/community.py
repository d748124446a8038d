"""One community in event time."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from valuescope.events import DAY, HOUR, SCORES, Clock, Dimension, Note
from valuescope.norms.alerts.watch import FALSE_ALERTS, Watch
from valuescope.norms.curves import LEAST_COMMENTS
from valuescope.norms.day import Day
from valuescope.norms.learner import Learner
from valuescope.norms.sums import Sums
from valuescope.norms.windows import ALL, PREDICTED, VOTED, Series, Valued, Window

NOTES_KEPT = 100
SMALL_DAY = 2000  # comments
MOST_WAITING = 1_000_000  # rows for the days after the clock's tomorrow
DUE_LIVE = 3  # a live clock closes at most the hours of two days and the votes of one
MOST_CHUNKS = 32  # of a held day, before they are copied into one
READING_OUTCOMES = ("deleted_later", "removed_later", "late_reading")  # counted beside what became of comments
NOT_ENGLISH = "not_english"  # counted too, and part of `scored`
Recorder = Callable[[Window], object]


@dataclass
class Community:
    """Comments wait in their day until a clock passes them, so the order in which they arrive does not matter.

    Only a clock moves time. An hour closes once the clock has passed its end; a comment for a closed hour is
    counted as late and left out.
    """

    name: str
    dimensions: list[Dimension]
    predicted: Series
    voted: Series
    watch: Watch
    notes: list[Note] = field(default_factory=list)
    last_voted: np.ndarray = field(default_factory=lambda: np.zeros(0))  # the preferences of the last day to close
    held: dict[int, pl.DataFrame] = field(default_factory=dict)  # by day, until no window or fit needs the rows
    readings: dict[int, pl.DataFrame] = field(default_factory=dict)  # by their comment's day, as long as it is held
    counts: dict[str, int] = field(default_factory=dict)  # scored, duplicate, late and the reasons for skipping
    learner: Learner = field(default_factory=Learner)

    @classmethod
    def new(cls, name: str, dimensions: list[Dimension], false_alerts: float = FALSE_ALERTS) -> "Community":
        zero = Sums.zero(len(dimensions))
        watch = Watch.new(name, dimensions, false_alerts)
        return cls(name, dimensions, Series(name, PREDICTED, zero), Series(name, VOTED, zero), watch)

    def __post_init__(self) -> None:
        self._days: dict[int, Day] = {}
        self._standing: dict[str, tuple[list[Valued], list[Window]]] = {}  # by series, until something changes it
        self._names = [dimension.name for dimension in self.dimensions]

    @property
    def now(self) -> int:
        return self.predicted.until

    def add(self, comments: pl.DataFrame, after: Clock | None = None) -> None:
        """`after` is a clock that was sent before these rows, and makes them late even if it has not been applied."""
        counts = Counter(self.counts)
        wanted = "id", "created_utc", "thread", "parent", "post_created_utc", "title", "votes", "skip", *SCORES
        on_time = comments.filter(pl.col("created_utc") >= max(self.now, after.time if after else 0) // HOUR * HOUR)
        counts["late"] += len(comments) - len(on_time)
        on_time = self._within_limit(on_time, self.held, counts)
        new = self._unseen(on_time.select(*wanted, *self._names, day=pl.col("created_utc") // DAY))
        counts["duplicate"] += len(on_time) - len(new)
        counts["scored"] += new["skip"].null_count()
        counts[NOT_ENGLISH] += int((~new["english"]).sum())
        counts.update(new["skip"].drop_nulls())
        for (number,), rows in new.partition_by("day", as_dict=True, include_key=False).items():
            if (held := self.held.get(number)) is not None:
                rows = pl.concat([held, rows], rechunk=held.n_chunks() >= MOST_CHUNKS or len(held) < SMALL_DAY)
            self.held[number] = rows
            self._days.pop(number, None)
        if (on_time["created_utc"] < max(self.now, self.voted.until)).any():
            self._standing.clear()
        self.counts = dict(+counts)

    def read(self, readings: pl.DataFrame, after: Clock | None = None) -> None:
        """A reading may come before its comment. Of two, a removal wins, and then the higher count."""
        counts = Counter(self.counts)
        closed = max(self.voted.until, after.voted if after else 0) // HOUR * HOUR
        on_time = readings.filter(pl.col("created_utc") >= closed)
        counts["late_reading"] += len(readings) - len(on_time)
        on_time = self._within_limit(on_time, self.readings, counts)
        by_day = on_time.select("id", "gone", reading="votes", day=pl.col("created_utc") // DAY)
        for (number,), rows in by_day.partition_by("day", as_dict=True, include_key=False).items():
            held = self.readings.get(number, rows.clear())
            self.readings[number] = pl.concat([held, rows]).group_by("id").agg(pl.max("gone", "reading"))
            for sign, table in ((-1, held), (1, self.readings[number])):
                for reason in table["gone"].drop_nulls():
                    counts[f"{reason}_later"] += sign
            self._days.pop(number, None)
        if (on_time["created_utc"] < self.voted.until).any():
            self._standing.pop(VOTED, None)
        self.counts = dict(+counts)

    def advance(self, clock: Clock, record: Recorder | None = None) -> None:
        """Close every hour and day that the clock has passed. `record` gets the windows that end with each day."""
        self._standing.clear()
        voted_until = clock.voted
        closed, closing = self.now // HOUR * HOUR, clock.time // HOUR * HOUR
        due = [(number, 0) for number in self.held if max(closed, number * DAY) < min(closing, (number + 1) * DAY)]
        due += [(number + 1, 1) for number in self.held if self.voted.until < (number + 1) * DAY <= voted_until]
        if clock.time > self.now:
            self.watch.live = clock.live
        self._build({number - voted - back for number, voted in due for back in range(1 + voted)})
        for number, voted in sorted(due):
            if day := self.day(number - voted):
                if not voted:
                    self.watch.close_hours(day, max(closed, day.start), min(closing, day.end))
                if day.end <= closing:
                    self._close(self.voted if voted else self.predicted, day, record)
        if clock.live:
            self.watch.go_live(self.now, clock.time)
        self.predicted.until, self.voted.until = max(self.now, clock.time), max(self.voted.until, voted_until)
        # A voted day window reaches into yesterday, whose spots look back one more day.
        oldest = (self.voted.until - 1) // DAY - 2
        stores: tuple[dict, ...] = self.held, self.readings, self._days
        for store in stores:
            for number in [number for number in store if number < oldest]:
                del store[number]
        if len(due) > DUE_LIVE:  # the days that are left share the arrays of all those that have gone
            self._days.clear()

    def note(self, note: Note) -> None:
        if all((each.time, each.text) != (note.time, note.text) for each in self.notes):
            self.notes = sorted([*self.notes, note], key=lambda each: each.time)[-NOTES_KEPT:]

    def accept(self, kind: str) -> None:
        self.watch.accept(kind, self.now)
        self._standing.clear()

    def share_voted(self) -> float | None:
        """Of the comments in the voted day window, the share with mature votes; None if they are few."""
        end = self.voted.until
        known = [~np.isnan(values[day.rows(end - DAY, end)]) for day, values in self._stand(self.voted)[0]]
        count = sum(map(len, known))
        return sum(each.sum() for each in known) / count if count >= LEAST_COMMENTS else None

    def windows(self) -> list[Window]:
        """The rolling windows as they stand, the open day included."""
        return [window for series in (self.predicted, self.voted) for window in self._stand(series)[1]]

    def unrecorded(self) -> list[Window]:
        """What `advance` has not recorded: the open day's hours, the windows that end now, and all time."""
        found: dict[tuple[str, str, int], Window] = {}
        for series in (self.predicted, self.voted):
            recent, windows = self._stand(series)
            closed = (series.until - 1) // DAY in series.days.numbers
            for day, preference in recent:
                if day.end > series.until:
                    windows = [*windows, *series.hours(day, preference, series.until)]
            found |= {(w.series, w.span, w.end): w for w in windows if w.span == ALL or not closed}
        return sorted(found.values(), key=lambda window: window.end)

    def _unseen(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The first row of each id and day, unless one is held already."""
        rows = rows.filter(pl.struct("day", "id").is_first_distinct())
        for number in self.held.keys() & rows["day"].unique():
            held = self.held[number]["id"]
            if len(known := held.filter(held.is_in(rows["id"].implode()))):  # hashes the few, not the many
                rows = rows.filter((pl.col("day") != number) | ~pl.col("id").is_in(known.implode()))
        return rows

    def _within_limit(self, rows: pl.DataFrame, store: dict[int, pl.DataFrame], counts: Counter) -> pl.DataFrame:
        """Without this, a feed that sends no clocks would fill the memory."""
        today = self.now // DAY
        if sum(len(day) for number, day in store.items() if number > today + 1) < MOST_WAITING:
            return rows
        kept = rows.filter(pl.col("created_utc") < (today + 2) * DAY)
        counts["over_limit"] += len(rows) - len(kept)
        return kept

    def _close(self, series: Series, day: Day, record: Recorder | None) -> None:
        if series is self.voted:
            preference = self.last_voted = self.watch.close_votes(day, self.day(day.number - 1)).preference
            self.learner.learn(day, preference)
        else:
            self.watch.close_day(day)
            preference = self.learner.predict(day)
        closed = series.close(day, preference)
        if record:
            for window in (*closed, *series.long(day.end)):
                record(window)

    def _stand(self, series: Series) -> tuple[list[Valued], list[Window]]:
        if series.name not in self._standing:
            recent = self._recent(series)
            self._standing[series.name] = recent, series.rolling(series.until, recent) if series.until > 0 else []
        return self._standing[series.name]

    def _recent(self, series: Series) -> list[Valued]:
        numbers = sorted({(series.until - DAY) // DAY, (series.until - 1) // DAY})
        self._build(range(numbers[0] - (series is self.voted), numbers[-1] + 1))
        days = [day for number in numbers if (day := self.day(number, series.until))]
        if series is self.predicted:
            return [(day, self.learner.predict(day)) for day in days]
        return [
            (
                day,
                self.last_voted
                if day.number in series.days.numbers
                else self.watch.votes(day, self.day(day.number - 1)).preference,
            )
            for day in days
        ]

    def trim(self) -> None:
        """Free the arrays of days that are quick to build again."""
        self._days = {number: day for number, day in self._days.items() if len(day) > SMALL_DAY}
        if all(len(rows) <= SMALL_DAY for rows in self.held.values()):
            self._standing.clear()

    def day(self, number: int, until: int | None = None) -> Day | None:
        if number not in self.held:
            return None
        self._build([number])
        return self._days[number] if until is None or until >= (number + 1) * DAY else self._days[number].before(until)

    def _build(self, numbers: Iterable[int]) -> None:
        if missing := [number for number in numbers if number in self.held and number not in self._days]:
            tables = (self._rows(number) for number in missing)
            self._days.update(zip(missing, Day.each(missing, pl.concat(tables), self._names), strict=True))

    def _rows(self, number: int) -> pl.DataFrame:
        if number not in self.readings:
            return self.held[number]
        votes = pl.when(pl.col("gone").is_null()).then(pl.coalesce("reading", "votes"))
        return (
            self.held[number]
            .join(self.readings[number], on="id", how="left")
            .with_columns(votes=votes)
            .drop("gone", "reading")
        )
