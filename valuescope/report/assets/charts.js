// Chart.js, set up for the page's two kinds of chart.
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const date = (seconds) =>
  new Date(seconds * 1000).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

function line(label, data, tone, more = {}) {
  return { label, data, borderColor: colour(tone), backgroundColor: colour(tone), borderWidth: 2, ...more };
}

function band(low, high) {
  const edge = { band: true, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
  return [{ ...edge, data: low }, { ...edge, data: high, fill: "-1", backgroundColor: `${colour("first")}30` }];
}

// A vertical line for each alert, and a labelled one for each noted event.
function drawMarks({ ctx, chartArea: area, scales }, marks) {
  ctx.save();
  ctx.setLineDash([3, 3]);
  for (const { time, text, tone } of marks) {
    const x = scales.x.getPixelForValue(time);
    if (x < area.left || x > area.right) continue;
    ctx.strokeStyle = ctx.fillStyle = colour(tone);
    ctx.stroke(new Path2D(`M${x} ${area.top}V${area.bottom}`));
    ctx.textAlign = x > (area.left + area.right) / 2 ? "right" : "left";
    ctx.fillText(` ${text.slice(0, 24)} `, x, area.top + 10);
  }
  ctx.restore();
}

function draw(canvas, { labels, datasets, x = {}, y = {}, title, legend = false, spanGaps = false, marks = [] }) {
  Chart.defaults.color = colour("muted");
  const grid = { color: (context) => colour(context.tick?.value === 0 ? "muted" : "line") };
  return new Chart(canvas, {
    type: "line",
    data: { labels, datasets },
    plugins: [{ id: "marks", afterDraw: (chart) => drawMarks(chart, marks) }],
    options: {
      animation: false,
      maintainAspectRatio: false,
      spanGaps,
      interaction: { mode: "index", intersect: false },
      scales: { x: { grid: { display: false }, ...x }, y: { grid, ...y } },
      plugins: {
        legend: { display: legend, labels: { boxHeight: 1, filter: (item) => item.text } },
        tooltip: { filter: (item) => !item.dataset.band, callbacks: title ? { title } : {} },
      },
    },
  });
}

function curveChart(canvas, dimension, voted, predicted, reach) {
  return draw(canvas, {
    labels: dimension.levels,
    datasets: [
      line("Votes", voted?.ni ?? [], "first"),
      line("Predicted", predicted?.ni ?? [], "second", { borderDash: [5, 4], pointStyle: "rect" }),
      ...band(voted?.ni_low ?? [], voted?.ni_high ?? []),
    ],
    x: { ticks: { autoSkip: false, font: { size: 11 } } },
    y: { min: -reach, max: reach, ticks: { count: 5 } },
  });
}

// `times` are the seconds at which each value's window ends. Windows far apart are not joined.
function trendChart(canvas, times, datasets, axis, legend, marks) {
  const steps = times.slice(1).map((time, i) => time - times[i]).sort((a, b) => a - b);
  const shown = times.filter((_, i) => datasets.some((set) => set.data[i] !== null));
  return draw(canvas, {
    labels: times,
    datasets: datasets.map((set) => ({ pointRadius: shown.length < 30 ? 2 : 0, ...set })),
    x: {
      type: "linear", min: shown[0], max: shown.at(-1),
      ticks: { count: Math.min(3, shown.length), maxRotation: 0, align: "inner", callback: date },
    },
    y: { title: { display: true, text: axis }, ticks: { maxTicksLimit: 6 } },
    title: (items) => (items.length ? date(items[0].parsed.x) : ""),
    spanGaps: 3 * (steps[steps.length >> 1] ?? 1),
    legend,
    marks,
  });
}
