// The overview, and one community.
const SUBJECTS = { behavior_shift: "writing", preference_shift: "rewards", crystallization_drop: "agreement" };
const ROWS_SHOWN = 50;
const NOTABLE = 0.02; // the share of comments from which a caveat stands out
const TREND_POINTS = 200;
const WEEKLY_FROM = 35; // days of history, below which trends are daily
const SKIPPED = { deleted: "deleted", removed: "removed", automoderator: "by AutoModerator", empty: "empty", duplicate: "repeated", late: "too late", over_limit: "over the limit" };

function badges({ open, learning, detail }) {
  const unvoted = detail.unvoted.at(-1)?.end >= detail.periods.all.voted_span?.[1];
  return Object.entries(SUBJECTS).map(([kind, subject]) =>
    open.some((alert) => alert.kind === kind) ? span("badge alarm", `⚠ ${capital(subject)} ${subject === "agreement" ? "falling" : "changing"}`)
      : unvoted && subject !== "writing" ? span("badge thin", `${capital(subject)}: no recent votes`)
      : learning.includes(kind) ? span("badge thin", `${capital(subject)}: still learning`) : span("badge", `✓ ${capital(subject)} steady`));
}

function showOverview() {
  const wanted = $("search").value.trim().toLowerCase();
  const found = data.communities.filter((each) => each.label.toLowerCase().includes(wanted)).sort((a, b) => b.open.length - a.open.length);
  const alerts = found.flatMap(({ name, open }) => open.map((alert) => link(alert.summary, address({ community: name, alert: alert.id }))));
  const lean = (each, dimension) =>
    each?.best ? element("span", { className: `lean strength-${(each.gap > 0.15) + (each.gap > 0.35)}`, title: `${capital(dimension.name)}: ${each.favours}` }, each.best.includes(" or ") ? "both ends" : each.best)
      : element("span", { className: "none", role: "img", ariaLabel: each?.measurable ? "no clear preference" : "too little data" }, each?.measurable ? "–" : "?");
  const state = ({ open, learning }) =>
    open.length ? span("badge alarm", "⚠ Alert open") : learning.length ? span("badge thin", "Alerts still learning") : span("badge", "✓ Steady");
  const row = (each) => [
    box("", element("a", { id: `open-${each.name}`, href: address({ community: each.name }) }, each.label), " ", state(each), " ",
      span("note", counted(each.comments, "comment")), element("p", {}, each.sentence ?? "Not measured yet.")),
    ...data.dimensions.map((dimension, i) => lean(each.leans?.[i], dimension)),
  ];
  const open = sum(data.communities.map((each) => each.open.length));
  $("state").textContent = `${whole(data.communities.length)} ${data.communities.length === 1 ? "community" : "communities"}, ${open ? counted(open, "open alert") : "no open alert"}`;
  $("finder").hidden = data.communities.length <= 10;
  fill("open-alerts", ...alerts.slice(0, ROWS_SHOWN).map((alert) => box("card alert open", span("badge alarm", "Open"), " ", alert)));
  const head = data.dimensions.map((each) => span("", capital(each.name), span("note", each.poles.join(" to "))));
  fill("communities", table(["Community", ...head], ...found.slice(0, ROWS_SHOWN).map(row)),
    found.length > ROWS_SHOWN && note(`${whole(found.length - ROWS_SHOWN)} smaller ones are not listed. Find them by name.`),
    !found.length && note("No community to show."));
}

const verdict = (curve, { unreadable }) =>
  curve?.favours ? `Favours ${curve.favours}.` : unreadable ? "Too little English to tell." : curve?.measurable ? "No clear preference." : "Too few votes to tell.";

function numbers(dimension, title, curve) {
  if (!curve?.comments) return [];
  const rows = dimension.levels.map((level, i) =>
    [level, whole(curve.count[i]), ...["ni", "cr"].map((key) => ranged(curve[key][i], curve[`${key}_low`][i], curve[`${key}_high`][i]))]);
  return [
    table([title, "Count", "NI", "CR"], ...rows),
    note(`PMR: ${ranged(curve.pmr, curve.pmr_low, curve.pmr_high)}. PRD: ${ranged(curve.prd, curve.prd_low, curve.prd_high)}. ` +
      `The 95% intervals treat each ${curve.by_thread ? "thread" : "comment"} as independent.`),
  ];
}

function distilled({ distilled: curves = [] }, dimension) {
  const curve = curves.find((each) => each.dimension === dimension.name);
  if (!curve?.ni.some((value) => value !== null)) return [];
  const values = curve.level.map((level, i) => `${level}: ${ranged(curve.ni[i], curve.ni_low[i], curve.ni_high[i])}`).join("; ");
  return [
    element("h5", {}, "The same comments, rewritten"),
    note(`How the predicted reception changes when only the style does, in ${counted(sum(curve.count), "rewrite")} from all time.`),
    figure(values, (canvas) => curveChart(canvas, curve.level, [[], ["Change", curve]], reachOf(curves))),
  ];
}

function showCurves({ detail }, period) {
  const predicting = $("predicted").checked;
  const reach = reachOf([...period.voted, ...(predicting ? period.predicted : [])]);
  fill("curves");
  fill("curve-legend", predicting && legend(["Real votes", "Predicted from the text"]));
  for (const [i, dimension] of scales()) {
    const [voted, predicted] = [period.voted[i], period.predicted[i]];
    const curves = [["Votes", voted], ["Predicted", predicting && predicted && { ni: predicted.ni }]];
    const under = predicted?.share[0] == null ? null : predicted.share.map(percent);
    const plot = curves.some(([, curve]) => curve?.ni?.some((value) => value !== null)) &&
      ((canvas) => curveChart(canvas, dimension.levels, curves, reach, { under, marks: draftMarks(i) }));
    card("curves", heading(dimension), verdict(voted, detail), plot, ...distilled(detail, dimension),
      fold(`numbers-${i}`, "The numbers", ...numbers(dimension, "Votes", voted), ...numbers(dimension, "Predicted", predicted),
        note("NI (norm intensity) is a level's mean preference: the height of its point. CR (crystallization) is one over its " +
          "variance: higher means more agreement. PMR (point of maximum return) is where the curve peaks, from 0 to 1. " +
          "PRD (potential return difference) is the area above zero less the area below.")));
  }
}

function showLearning({ in_use: own, curve }) {
  const names = ["Learned from this community's votes", "The general model"];
  const values = (key) => curve.map((point) => point[key]);
  const last = curve.at(-1);
  const plot = curve.length > 1 && ((canvas) => draw(canvas, {
    labels: values("learned"),
    datasets: [...line(names[0], values("own"), 0), ...line(names[1], values("general"), 1)],
    x: { type: "logarithmic", title: { display: true, text: "Voted comments learned from" }, ticks: { maxTicksLimit: 6, maxRotation: 0 } },
    y: { beginAtZero: true },
    axis: "Correlation with votes",
  }));
  fill("learning");
  fill("learner-legend", plot && legend(names));
  card("learning", `Predictions now come from ${own ? "this community's own" : "the general"} model`,
    last ? `On the latest ${counted(last.votes, "comment")}, which neither had seen, its own model reached ${fixed(last.own)} and the general one ${fixed(last.general)}.`
      : "There are too few mature votes to test them yet.", plot,
    note("A correlation of 0 is guessing, and 1 is perfect. Votes are mostly luck and timing, so low values are usual. " +
      "The community's own model is used only while it has been the better."));
}

function showExamples({ examples = [] }) {
  const any = examples.some((end) => end.length);
  const source = data.simulated ? "Made-up comments" : data.live ? "Comments that arrived in the past day" : "Comments from all time";
  $("examples-note").textContent = any ? `${source}, as the model reads them. Only handles and links are hidden.`
    : data.live ? "No comment from the past day is at hand here." : "These scores came without their text. Replay the dumps themselves to see examples.";
  const quotes = (end) => end.map((each) => quote(each.text, link(date(each.time), each.url)));
  const end = (i, side) => box("", span("badge", capital(data.dimensions[i].poles[side])),
    ...quotes(examples[2 * i + side].slice(0, $("dimension").value ? undefined : 1)), !examples[2 * i + side].length && note("None at hand."));
  fill("examples", ...(any ? scales() : []).map(([i, dimension]) => box("card", element("h4", {}, heading(dimension)), box("ends", end(i, 0), end(i, 1)))));
  $("more-examples").hidden = !any || Boolean($("dimension").value);
}

const TRENDS = {
  writing: {
    kind: "behavior_shift",
    about: "The average comment's place on each scale, where 0.5 is the middle of general Reddit.",
    axis: (dimension) => `← ${dimension.poles.join("    ")} →`,
    value: (stretch, i) => interval(stretch.normness(i)),
    range: 0.1,
  },
  reward: {
    kind: "preference_shift",
    about: "How much better one end of each scale is received than the other. At zero, the votes favour neither.",
    axis: (dimension) => `← ${dimension.poles.join("    ")} →`,
    value: (stretch, i) => interval(stretch.tilt(i)),
    range: 0.4,
    usual: 0,
  },
  agreement: {
    kind: "crystallization_drop",
    about: "Crystallization stays near 1 while agreement is as usual, and falls when similar comments get more mixed votes.",
    axis: () => "← divided    agreed →",
    value: (stretch) => interval(stretch.agreement(), Math.exp),
    range: 0.6,
    usual: 1,
  },
};

function showTrends({ timeline, alerts, notes, unvoted }) {
  const [measure, { days, step }] = [$("measure").value, timeline];
  const trend = TRENDS[measure];
  const all = $("period").value === "all";
  const measured = days.filter((day, i) => cells(timeline.written[i], 0) >= data.least && (all || day > days.at(-1) - 28));
  // A few stray days long before the rest would squeeze those into a corner.
  const strays = Math.max(0, measured.findLastIndex((day, i) => i <= measured.length / 3 && day - measured[i - 1] > measured.at(-1) - day));
  const busy = measured.slice(strays);
  const width = step * (busy.length < WEEKLY_FROM ? 1 : Math.ceil(7 / step));
  const ends = width > step ? days.filter((day) => day >= busy[0] + width - step) : busy;
  const kept = ends.filter((_, i) => (ends.length - 1 - i) % Math.ceil(ends.length / TREND_POINTS) === 0);
  const stretches = kept.map((day) => new Stretch(timeline, day + step - width, day + step));
  const times = kept.map((day) => (day + step - 1) * DAY);
  const gaps = measure === "writing" ? [] : unvoted.map(({ start, end }) => ({ at: start - DAY / 2, until: end - DAY / 2, tone: "muted" }));
  $("trend-note").textContent = `${trend.about} Each point covers ${width > 1 ? `the ${width} days up to it` : "a day"}${all ? "" : " of the last 28"}.` +
    (alerts.some((alert) => alert.kind === trend.kind) ? " A red stretch after a dashed line is an alert." : "") +
    (gaps.length ? " A grey stretch lacks mature votes." : "") +
    (strays ? ` The charts leave out ${counted(strays, "scattered day")} before ${date(busy[0] * DAY)}.` : "");
  fill("trends");
  for (const [i, dimension] of measure === "agreement" ? [[]] : scales()) {
    const points = stretches.map((stretch) => trend.value(stretch, i));
    const [values, lows, highs] = ["value", "low", "high"].map((key) => points.map((point) => point[key]));
    const known = values.filter((value) => value !== null);
    const marks = alerts
      .filter((alert) => alert.kind === trend.kind && (!dimension || alert.dimensions.includes(dimension.name)))
      .map((alert) => ({ at: seconds(alert.started_at), until: alert.ended_at ? seconds(alert.ended_at) : times.at(-1), tone: "alarm" }))
      .concat(gaps, notes.map(({ time, text }) => ({ at: time, text, tone: "text" })));
    // The line sets the height, which is never so small that noise looks like change; a wide band runs off the chart.
    const [least, most] = [Math.min, Math.max].map((pick) => pick(...known, trend.usual ?? known[0]));
    const [room, unit] = [Math.max((trend.range - most + least) / 2, (most - least) / 6), measure === "writing" ? 20 : 5];
    const y = { min: Math.floor((least - room) * unit) / unit, max: Math.ceil((most + room) * unit) / unit, ticks: { maxTicksLimit: 6, includeBounds: false } };
    const title = dimension ? heading(dimension) : "Agreement";
    const plot = known.length > 1 && ((canvas) => trendChart(canvas, times, line(title, values, 0, lows, highs), trend.axis(dimension), marks, y));
    card("trends", title, plot ? `Latest ${fixed(known.at(-1))}, typically ${fixed(known.toSorted((a, b) => a - b)[known.length >> 1])}.` : "Too little history for a trend.", plot).classList.add("trend");
  }
}

function showCommunity(community) {
  const { counts, periods, caveats, unvoted } = community.detail;
  const affected = (counts.not_english ?? 0) + sum(unvoted.map((each) => each.comments));
  const period = periods[$("period").value];
  const skipped = Object.entries(SKIPPED).filter(([key]) => counts[key]).map(([key, words]) => `${whole(counts[key])} ${words}`);
  $("sentence").textContent = period.sentence;
  fill("badges", ...badges(community));
  $("counts").textContent = period.predicted_span
    ? `${between(...period.predicted_span)} (UTC): ${counted(period.predicted[0].comments, "comment")}. The curves rest on ` +
      `${whole(period.voted[0]?.comments ?? 0)} with mature votes${data.live ? ", which come a day late" : ""}.`
    : "Its comments are waiting for the feed's first clock.";
  fill("caveats", ...caveats.map((text) => element("p", { className: affected >= NOTABLE * counts.scored ? "banner" : "note" }, text)));
  $("totals").textContent = `In all, ${whole(counts.scored ?? 0)} scored${skipped.length ? `; not scored: ${listed(skipped)}` : ""}.` +
    (counts.removed_later ? ` Moderators later removed ${whole(counts.removed_later)}.` : "");
  showAlerts(community);
  showDraft(community, period);
  showCurves(community, period);
  showLearning(community.detail.learner);
  showExamples(community.detail);
  showTrends(community.detail);
}
