// Statistics over any run of days, from a community's daily sums. Real days differ more than independent comments
// would, and neighbouring days are alike, so an interval's unit is a block of days in a row.
const BINS = 5;
const BLOCKS = 10;
const LEAST_BLOCKS = 4; // for a verdict

const sum = (values) => values.reduce((total, value) => total + value, 0);
const cells = (row, scale, bins = [0, 1, 2, 3, 4]) => sum(bins.map((bin) => row[scale * BINS + bin]));
const critical = (values, freedom) => values[Math.max(1, Math.min(Math.floor(freedom), values.length)) - 1];

class Stretch {
  // The steps of `timeline` that start from day `from` to before day `to`.
  constructor(timeline, from, to) {
    this.line = timeline;
    this.steps = [...timeline.days.keys()].filter((i) => timeline.days[i] >= from && timeline.days[i] < to);
    this.comments = sum(this.steps.map((i) => cells(timeline.written[i], 0)));
    this.voted = this.steps.filter((i) => cells(timeline.voted[i], 0));
    this.votes = sum(this.voted.map((i) => cells(timeline.voted[i], 0)));
    this.square = sum(this.voted.map((i) => timeline.powers[i][0])) / this.votes;
  }

  get dates() {
    return between(this.line.days[this.steps[0]] * DAY, (this.line.days[this.steps.at(-1)] + this.line.step) * DAY);
  }

  normness(scale) {
    const { written, x, xx } = this.line;
    return mean(this.steps, (i) => cells(written[i], 0), (i) => x[i][scale], sum(this.steps.map((i) => xx[i][scale])) / this.comments);
  }

  share(scale, bin) {
    return this.comments < data.least ? null : sum(this.steps.map((i) => cells(this.line.written[i], scale, [bin]))) / this.comments;
  }

  reward(scale, bins) {
    const { voted, y } = this.line;
    const found = mean(this.voted, (i) => cells(voted[i], scale, bins), (i) => cells(y[i], scale, bins), 0);
    return found && { ...found, independent: this.square / found.count };
  }

  // Measured from the stretch's own average, so that a time when everything gets more votes lifts no curve.
  curve(scale) {
    const average = { ...this.reward(scale), independent: 0 };
    const points = [0, 1, 2, 3, 4].map((bin) => interval(minus(this.reward(scale, [bin]), average)));
    return { ni: points.map((p) => p.value), ni_low: points.map((p) => p.low), ni_high: points.map((p) => p.high) };
  }

  // How much better the upper two levels are received than the lower two.
  tilt(scale) {
    return minus(this.reward(scale, [3, 4]), this.reward(scale, [0, 1]));
  }

  // The log of crystallization.
  agreement() {
    const { voted, powers } = this.line;
    const square = mean(this.voted, (i) => cells(voted[i], 0), (i) => powers[i][0], sum(this.voted.map((i) => powers[i][1])) / this.votes);
    const variance = square && square.value - this.reward(0).value ** 2;
    if (!(variance > 1e-4)) return null;
    return { ...square, value: -Math.log(variance), independent: square.independent / variance ** 2, shifts: square.shifts.map((s) => s / variance) };
  }
}

// A mean, its variance if comments were independent, and its change on leaving out each block.
function mean(steps, countOf, totalOf, square) {
  const size = Math.min(BLOCKS, steps.length);
  const blocks = Array.from({ length: size }, (_, b) => steps.slice(b * steps.length / size, (b + 1) * steps.length / size));
  const [counts, totals] = [countOf, totalOf].map((of) => blocks.map((block) => sum(block.map(of))));
  const count = sum(counts);
  if (count < data.least) return null;
  const value = sum(totals) / count;
  const shifts = totals.map((total, b) => (total - value * counts[b]) / Math.max(count - counts[b], 1) * Math.sqrt((size - 1) / size));
  const freedom = Math.max(count ** 2 / sum(counts.map((each) => each ** 2)) - 1, 3); // fewer where blocks differ in size
  return { value, count, shifts, freedom, independent: Math.max(square - value ** 2, 0) / (count - 1) };
}

const minus = (a, b) =>
  a && b && {
    value: a.value - b.value,
    independent: a.independent + b.independent,
    shifts: a.shifts.map((shift, i) => shift - b.shifts[i]),
    freedom: Math.min(a.freedom, b.freedom),
  };
const variance = (estimate) => Math.max(estimate.independent, sum(estimate.shifts.map((shift) => shift ** 2)));

function interval(estimate, scale = (value) => value) {
  if (!estimate) return { value: null, low: null, high: null };
  const freedom = estimate.shifts.length > 1 ? estimate.freedom : Infinity;
  const margin = critical(data.t, freedom) * Math.sqrt(variance(estimate));
  return { value: scale(estimate.value), low: scale(estimate.value - margin), high: scale(estimate.value + margin) };
}

// 1 or -1 where `after` is clearly above or below `before` and by `least` or more, 0 where not, and null for too
// little data. Welch's test, with the risk shared among all the tests round one date.
function differs(before, after, least) {
  const sides = [before, after];
  if (sides.some((side) => !side || side.shifts.length < LEAST_BLOCKS)) return null;
  const total = sum(sides.map(variance));
  const freedom = total ** 2 / sum(sides.map((side) => variance(side) ** 2 / side.freedom));
  const change = after.value - before.value;
  return Math.abs(change) > Math.max(least, critical(data.t_of_many, freedom || 1) * Math.sqrt(total)) ? Math.sign(change) : 0;
}
