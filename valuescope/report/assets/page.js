// Everything that comes from the data is set as text, never as markup.
const $ = (id) => document.getElementById(id);
let data = JSON.parse($("data").textContent);
let charts = [];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const note = (...children) => element("p", { className: "note" }, ...children);
const whole = (count) => count.toLocaleString("en");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const heading = (dimension) => `${capital(dimension.name)}: ${dimension.poles.join(" to ")}`;
const ranged = (value, low, high) =>
  value === null ? "no value" : `${value.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;

function card(parent, title, text, plot, ...more) {
  const canvas = element("canvas", { role: "img", ariaLabel: `${title}. ${text}` });
  const figure = plot ? element("div", { className: "plot" }, canvas) : "";
  const made = element("div", { className: "card" }, element("h4", {}, title), note(text), figure, ...more);
  parent.append(made);
  if (plot) charts.push(plot(canvas));
  return made;
}

function numbers(dimension, title, curve) {
  if (!curve) return [];
  const row = (first, ...cells) => element("tr", {}, element("th", {}, first), ...cells.map((cell) => element("td", {}, cell)));
  const rows = dimension.levels.map((level, i) =>
    row(level, whole(curve.count[i]), ...["ni", "cr"].map((key) => ranged(curve[key][i], curve[`${key}_low`][i], curve[`${key}_high`][i]))));
  return [
    element("table", {}, row(title, "Count", "NI", "CR"), ...rows),
    note(`PMR: ${ranged(curve.pmr, curve.pmr_low, curve.pmr_high)}. PRD: ${ranged(curve.prd, curve.prd_low, curve.prd_high)}. ` +
      `Intervals treat each ${curve.by_thread ? "thread" : "comment"} as independent.`),
  ];
}

function showCurves(period) {
  const sizes = [...period.voted, ...period.predicted].flatMap((curve) => curve.ni).map(Math.abs);
  const reach = Math.ceil(Math.max(0.1, ...sizes) * 13) / 10; // one scale for all, so that flat looks flat
  $("curves").replaceChildren();
  data.dimensions.forEach((dimension, i) => {
    const [voted, predicted] = [period.voted[i], period.predicted[i]];
    const text = voted?.favours ? `Favours ${voted.favours}.` : voted?.measurable ? "No clear preference." : "Too few votes to tell.";
    const details = element("details", {}, element("summary", {}, "Numbers"),
      ...numbers(dimension, "Votes", voted), ...numbers(dimension, "Predicted", predicted),
      note("NI (norm intensity) is a level's mean preference. CR (crystallization) is one over its variance: higher " +
        "means more agreement. PMR is where the curve peaks, from 0 to 1. PRD is the area above zero less the area below."));
    card($("curves"), heading(dimension), text, (canvas) => curveChart(canvas, dimension, voted, predicted, reach), details);
  });
}

const TREND_NOTES = {
  writing: "The average comment's place on each scale, where 0.5 is the middle of general Reddit.",
  reward: "The mean preference, in votes, for comments at either end of each scale.",
  agreement: "Crystallization of the votes. It stays near 1 while agreement is as usual, and falls when similar comments get more mixed votes.",
};

const TREND_ALERTS = { writing: "behavior_shift", reward: "preference_shift", agreement: "crystallization_drop" };

function showTrends({ trend, alerts, notes }) {
  $("over-time").hidden = !trend;
  if (!trend) return;
  const measure = $("measure").value;
  const lines = trend[measure];
  $("trend-note").textContent = `${TREND_NOTES[measure]} Each point covers a ${trend.span}. A red dashed line marks the start of an alert.`;
  $("trends").replaceChildren();
  data.dimensions.slice(0, measure === "agreement" ? 1 : undefined).forEach((dimension, i) => {
    const sets = measure === "reward"
      ? [line(dimension.levels[0], lines.first[i], "second", { borderDash: [5, 4] }), line(dimension.levels.at(-1), lines.last[i], "first")]
      : [line("Value", lines.value[i], "first"), ...band(lines.low[i], lines.high[i])];
    const axis = { writing: `← ${dimension.poles.join("      ")} →`, reward: "← worse      better →", agreement: "← divided      agreed →" };
    const enough = sets.some((set) => set.data.filter((value) => value !== null).length > 1);
    const marks = alerts
      .filter((alert) => alert.kind === TREND_ALERTS[measure] && (measure === "agreement" || alert.dimensions.includes(dimension.name)))
      .map((alert) => ({ time: Date.parse(alert.started_at) / 1000, text: "", tone: "alarm" }))
      .concat(notes.map((each) => ({ ...each, tone: "text" })));
    const plot = enough && ((canvas) => trendChart(canvas, lines.time, sets, axis[measure], measure === "reward", marks));
    const title = measure === "agreement" ? "Agreement" : heading(dimension);
    card($("trends"), title, enough ? "" : "Too little history for a trend.", plot).classList.toggle("wide", measure === "agreement");
  });
}

function showCommunity() {
  const community = data.communities.find((each) => each.name === $("name").value);
  $("community").hidden = !community;
  if (!community) return;
  [...$("overview").children].forEach((button) => (button.ariaCurrent = String(button.value === community.name)));
  charts.splice(0).forEach((chart) => chart.destroy());
  const period = community.periods[$("period").value];
  const { scored = 0, removed_later: removed, deleted_later: _, late_reading: __, ...skipped } = community.counts;
  const reasons = Object.entries(skipped).map(([reason, count]) => `${whole(count)} ${reason}`).join(", ");
  const [start, end] = period.predicted_span ?? [];
  $("sentence").textContent = period.sentence;
  $("counts").textContent =
    (end ? `${date(start)} to ${date(end - 1)} (UTC): ${whole(period.predicted[0].comments)} comments, ` +
      `${whole(period.voted[0]?.comments ?? 0)} with mature votes. ` : "") +
    `In all, ${whole(scored)} were scored${reasons ? `; not scored: ${reasons}` : ""}.` +
    (removed ? ` Moderators later removed ${whole(removed)}.` : "");
  showCurves(period);
  showAlerts(community);
  showTrends(community);
}

function show() {
  const chosen = $("name").value;
  $("name").replaceChildren(...data.communities.map(({ name, label }) => new Option(label, name, false, name === chosen)));
  const choose = (event) => { $("name").value = event.currentTarget.value; showCommunity(); };
  $("overview").hidden = data.communities.length < 2;
  $("overview").replaceChildren(...data.communities.map((community) =>
    element("button", { value: community.name, onclick: choose }, community.periods.all.sentence,
      community.alerts.some((alert) => alert.status === "firing" && alert.severity !== "info")
        ? element("strong", { className: "alarm" }, " Alert open.") : "")));
  $("banner").textContent = [
    data.simulated && "Simulated data: these communities, comments and votes are made up. The models and statistics are real.",
    data.playing ? "Playing…" : !data.communities.length && "No comment could be scored.",
  ].filter(Boolean).join(" ");
  $("banner").hidden = !$("banner").textContent;
  $("footer").textContent = `Bundle ${data.bundle}. English text only. After ValueScope (Park et al. 2024).`;
  showCommunity();
  if (data.playing) setTimeout(refresh, 1000);
}

async function refresh() {
  try {
    data = await (await fetch("data.json")).json();
    show();
  } catch {
    $("banner").textContent = "The server has stopped, so this page no longer updates.";
  }
}

for (const id of ["name", "period", "measure"]) $(id).addEventListener("change", showCommunity);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showCommunity);
const openRunbook = () => {
  const entry = $(location.hash.slice(1));
  if (entry?.closest("#runbook")) {
    $("runbook").open = true;
    entry.scrollIntoView();
  }
};
addEventListener("hashchange", openRunbook);
show();
openRunbook();
