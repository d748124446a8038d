// Communities side by side, and one community before and after a date.
const LEAST_CHANGE = { writing: 0.02, reward: 0.1, agreement: 0.1 };

function showComparison(communities) {
  const periods = communities.map(({ detail }) => detail.periods[$("period").value]);
  const reach = reachOf(periods.flatMap((period) => period.voted));
  fill("compare-sentences", ...communities.map(({ detail }, style) => {
    const { sentence, predicted_span: dates, voted } = periods[style];
    return element("li", {}, span(`key tone-${style}`, SHAPES[style]), span("", sentence,
      note(dates && `${between(...dates)}: ${counted(voted[0]?.comments ?? 0, "comment")} with mature votes. `, detail.caveats.join(" "))));
  }));
  fill("compared");
  for (const [i, dimension] of scales()) {
    const curves = communities.map(({ label }, style) => [label, periods[style].voted[i]]);
    const rows = communities.map(({ label }, style) => {
      const curve = periods[style].predicted[i];
      return { label, style, value: curve?.normness, low: curve?.normness_low, high: curve?.normness_high };
    });
    const leaning = [...Map.groupBy(curves.filter(([, curve]) => curve?.best), ([, curve]) => curve.best)]
      .map(([best, group]) => `${capital(best)} does best in ${listed(group.map(([label]) => label))}.`);
    card("compared", heading(dimension), leaning.join(" ") || "None shows a clear preference.",
      (canvas) => curveChart(canvas, dimension.levels, curves, reach), element("h5", {}, "How members write"), tracks(dimension, rows),
      fold(`compared-${i}`, "The numbers", table(["Mean preference (NI)", ...curves.map(([label]) => label)],
        ...dimension.levels.map((level, bin) => [level, ...curves.map(([, c]) => ranged(c?.ni[bin], c?.ni_low[bin], c?.ni_high[bin]))]))));
  }
}

// The latest noted event or alert, or else the day that halves the comments.
function suggestedDates({ timeline, alerts, notes }) {
  const events = [
    ...notes.map(({ time, text }) => [isoDate(time), text]).reverse(),
    ...alerts.filter((alert) => SUBJECTS[alert.kind]).map((alert) => [alert.started_at.slice(0, 10), `alert on ${SUBJECTS[alert.kind]}`]).reverse(),
  ];
  let left = sum(timeline.written.map((row) => cells(row, 0))) / 2;
  const middle = timeline.days.find((_, i) => (left -= cells(timeline.written[i], 0)) < 0);
  return { events, usual: events[0]?.[0] ?? (middle ? isoDate(middle * DAY) : "") };
}

function changesBetween(before, after, unreadable) {
  const test = (measure, of) => differs(of(before), of(after), LEAST_CHANGE[measure]);
  const results = data.dimensions.map((dimension, i) => {
    const [writing, reward] = [test("writing", (side) => side.normness(i)), unreadable ? null : test("reward", (side) => side.tilt(i))];
    return { writing, reward, wrote: writing && dimension.comparatives[+(writing > 0)], rewarded: reward && dimension.poles[+(reward > 0)] };
  });
  return { results, agreement: test("agreement", (side) => side.agreement()) };
}

function showChange({ name, label, detail }) {
  const { timeline } = detail;
  const { events, usual } = suggestedDates(detail);
  if (document.activeElement !== $("date")) $("date").value = state.get("date") ?? usual;
  const [day, reach] = [seconds($("date").value) / DAY, Number($("reach").value)];
  const sides = [new Stretch(timeline, day - reach, day), new Stretch(timeline, day, day + reach)];
  const [before, after] = sides;
  fill("events", ...events.slice(0, 8).map(([when, text]) =>
    link(`${date(seconds(when))}: ${text}`, address({ ...Object.fromEntries(state), community: name, date: when }))));
  for (const id of ["changes", "change-legend"]) fill(id);
  const everything = new Stretch(timeline, -Infinity, Infinity);
  if (!before.comments || !after.comments) {
    $("change-sentence").textContent = "Choose a date with comments on both sides.";
    $("change-note").textContent = everything.comments ? `${label} has comments from ${everything.dates}.` : "";
    return;
  }

  const { results, agreement } = changesBetween(before, after, detail.unreadable);
  const chosen = scales().map(([i]) => results[i]);
  const [wrote, rewarded] = ["wrote", "rewarded"].map((key) => chosen.map((result) => result[key]).filter(Boolean));
  const found = [
    wrote.length && `comments were ${listed(wrote)}`,
    rewarded.length && `votes moved towards ${listed(rewarded)} comments`,
    agreement && `votes ${agreement > 0 ? "agreed more" : "were more divided"}`,
  ].filter(Boolean);
  $("change-sentence").textContent = found.length ? `From ${date(day * DAY)} in ${label}, ${found.join("; ")}.`
    : chosen.every((result) => result.writing === null) ? `Too little data to tell: each side needs ${LEAST_BLOCKS} days with comments.`
    : `Nothing clearly changed in ${label} round ${date(day * DAY)}.`;
  $("change-note").textContent = "Only differences beyond the usual ups and downs of days are named, and the date need not be their cause. " +
    "The curves show how each way of writing was received, against the average comment of the same days." +
    (timeline.step > 1 ? ` This long history is held in steps of ${timeline.step} days.` : "");
  const names = ["Before", "After"];
  fill("change-legend", legend(sides.map((side, i) => `${names[i]}: ${side.dates}, ${counted(side.comments, "comment")}, ${whole(side.votes)} with mature votes`)));

  const curves = data.dimensions.map((_, i) => sides.map((side, style) => [names[style], side.curve(i)]));
  const height = reachOf(curves.flat().map(([, curve]) => curve));
  for (const [i, dimension] of scales()) {
    const { writing, reward, wrote, rewarded } = results[i];
    const text = [wrote && `Comments became ${wrote}.`, rewarded && `Votes moved towards ${rewarded}.`].filter(Boolean).join(" ") ||
      (writing === null ? "Too little data to tell." : reward === null ? "No clear change in writing; too few votes to tell more." : "No clear change.");
    const shares = (bin) => sides.map((side) => side.share(i, bin)).map((share) => (share === null ? "no value" : percent(share))).join(" → ");
    card("changes", heading(dimension), text, (canvas) => curveChart(canvas, dimension.levels, curves[i], height),
      element("h5", {}, "How members write"), tracks(dimension, sides.map((side, style) => ({ label: names[style], style, ...interval(side.normness(i)) }))),
      note([0, BINS - 1].map((bin) => `${capital(dimension.levels[bin])}: ${shares(bin)}.`).join(" ")),
      fold(`change-${i}`, "The numbers", table(["Level", "Share of comments", "NI before", "NI after"],
        ...dimension.levels.map((level, bin) => [level, shares(bin), ...curves[i].map(([, c]) => ranged(c.ni[bin], c.ni_low[bin], c.ni_high[bin]))])),
        note("NI (norm intensity) is a level's mean preference, here less its side's average, with a 95% interval."))).classList.toggle("changed", Boolean(wrote || rewarded));
  }
}
