// Chart.js, set up for the page. Lines differ in dash and point as well as in colour.
const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3]];
const POINTS = ["circle", "rect", "triangle", "rectRot"];
const SHAPES = ["●", "■", "▲", "◆"];
const REWARD_AXIS = "← worse    better →";
const plots = []; // drawn once their cards are all in place
const charts = [];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function line(label, values, style, low, high) {
  const tone = colour(`tone-${style}`);
  const edge = { band: true, order: 1, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
  return [
    { label, data: values, borderColor: tone, backgroundColor: tone, borderWidth: 2, borderDash: DASHES[style], pointStyle: POINTS[style] },
    ...(low ? [{ ...edge, data: low }, { ...edge, data: high, fill: "-1", backgroundColor: `${tone}2b` }] : []),
  ];
}

function legend(labels) {
  return box("legend", ...labels.map((label, style) => label && span("", span(`key tone-${style}`, SHAPES[style]), label)));
}

// A mark is an upright line at `at`, or a shaded stretch from there to `until`.
function drawMarks({ ctx, chartArea: area, scales: { x } }, marks) {
  const pixel = (value) => (x.type === "category" ? x.getPixelForDecimal((value + 0.5) / BINS) : x.getPixelForValue(value));
  let rows = 0;
  ctx.save();
  ctx.clip(new Path2D(`M${area.left - 1} ${area.top}H${area.right + 1}V${area.bottom}H${area.left - 1}Z`));
  for (const { at, until, text, tone } of marks) {
    const [left, right] = [pixel(at), pixel(until ?? at)];
    if (right < area.left || left > area.right) continue;
    ctx.strokeStyle = ctx.fillStyle = colour(tone);
    ctx.setLineDash([3, 3]);
    ctx.stroke(new Path2D(`M${left} ${area.top}V${area.bottom}`));
    ctx.textAlign = left > (area.left + area.right) / 2 ? "right" : "left";
    if (text) ctx.fillText(` ${text.slice(0, 24)} `, left, area.top + 11 + 12 * (rows++ % 3));
    ctx.fillStyle = `${colour(tone)}1f`;
    ctx.fillRect(left, area.top, right - left, area.height);
  }
  ctx.restore();
}

function draw(canvas, { labels, datasets, x, y, axis, title, spanGaps = false, marks = [] }) {
  Chart.defaults.color = colour("muted");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const grid = { color: (context) => colour(context.tick?.value === 0 ? "muted" : "line") };
  const label = (item) => `${item.dataset.label}: ${fixed(item.parsed.y)}`;
  return new Chart(canvas, {
    type: "line",
    data: { labels, datasets },
    plugins: [{ id: "marks", beforeDatasetsDraw: (chart) => drawMarks(chart, marks) }],
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: "en",
      spanGaps,
      interaction: { mode: "index", intersect: false },
      scales: { x: { grid: { display: false }, ...x }, y: { grid, title: { display: true, text: axis }, ticks: { maxTicksLimit: 6 }, ...y } },
      plugins: {
        legend: { display: false },
        tooltip: { usePointStyle: true, filter: (item) => !item.dataset.band && item.raw !== null, callbacks: { label, ...(title && { title }) } },
      },
    },
  });
}

// One height for all of a view's curves, so that flat looks flat.
function reachOf(curves) {
  const size = 1.15 * Math.max(...curves.flatMap((curve) => curve?.ni ?? []).map(Math.abs), 0);
  return Math.max(Math.ceil(5 * size), 1) / 5;
}

// `curves` are [label, curve] in the order of their styles. `under` is a second line for each level's name.
function curveChart(canvas, levels, curves, reach, { under, marks } = {}) {
  const lines = curves.flatMap(([label, curve], style) => (curve ? line(label, curve.ni, style, curve.ni_low, curve.ni_high) : []));
  const lined = (level) => (canvas.parentNode.clientWidth < 560 ? level.split(/ |(?<=^\w{3,}-)/) : [level]);
  const name = (_, i) => [...(under ? [under[i]] : []), ...lined(levels[i])];
  return draw(canvas, {
    labels: levels,
    datasets: lines.map((set) => ({ pointRadius: 4, ...set })),
    x: { offset: true, ticks: { autoSkip: false, maxRotation: 0, font: { size: 11 }, callback: name } },
    y: { min: -reach, max: reach, ticks: { count: 5 } },
    axis: REWARD_AXIS,
    marks,
  });
}

// `times` are in seconds. Points far apart are not joined.
function trendChart(canvas, times, datasets, axis, marks, y = {}) {
  const steps = times.slice(1).map((time, i) => time - times[i]).sort((a, b) => a - b);
  const shown = times.filter((_, i) => datasets.some((set) => set.data[i] !== null));
  const spanGaps = 3 * (steps[steps.length >> 1] ?? 1);
  const alone = ({ dataset, dataIndex: i }) => [i - 1, i + 1].every((j) => dataset.data[j] == null || Math.abs(times[j] - times[i]) > spanGaps);
  return draw(canvas, {
    labels: times,
    datasets: datasets.map((set) => ({ pointRadius: (point) => (shown.length < 30 || alone(point) ? 2.5 : 0), ...set })),
    x: { type: "linear", min: shown[0], max: shown.at(-1), ticks: { count: Math.min(3, shown.length), maxRotation: 0, align: "inner", font: { size: 11 }, callback: date } },
    title: (items) => (items.length ? date(items[0].parsed.x) : ""),
    y, axis, spanGaps, marks,
  });
}
