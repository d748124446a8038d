// Everything that comes from the data is set as text, never as markup.
const $ = (id) => document.getElementById(id);
const DAY = 86400;
let data = JSON.parse($("data").textContent);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const fill = (id, ...children) => $(id).replaceChildren(...children.filter(Boolean));
const box = (className, ...children) => element("div", { className }, ...children);
const span = (className, ...children) => element("span", { className }, ...children);
const note = (...children) => element("p", { className: "note" }, ...children);
const strong = (text) => element("strong", {}, text);
const list = (items) => element("ul", {}, ...items.map((item) => element("li", {}, item)));
const link = (text, href) => (href ? element("a", { href, rel: "noreferrer" }, text) : text);
const address = (state) => `#${new URLSearchParams(state)}`;
// The id lets it stay open, and keep the focus, when the page is drawn again.
const fold = (id, summary, ...children) =>
  element("details", { id }, element("summary", { id: `${id}-summary` }, ...[summary].flat()), ...children);

function table(head, ...rows) {
  const row = (cells, scope) => element("tr", {}, ...cells.map((cell, i) =>
    scope === "col" || !i ? element("th", { scope }, cell) : element("td", {}, cell)));
  return element("table", {}, element("thead", {}, row(head, "col")), element("tbody", {}, ...rows.map((r) => row(r, "row"))));
}

const whole = (count) => count.toLocaleString("en");
const fixed = (value) => value.toFixed(2).replace("-0.00", "0.00");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const listed = (items) => new Intl.ListFormat("en-GB").format(items);
const dates = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const date = (seconds) => dates.format(seconds * 1000);
const between = (start, end) => [...new Set([date(start), date(end - 1)])].join(" to ");
const isoDate = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);
const seconds = (iso) => Date.parse(iso) / 1000;
const heading = (dimension) => `${capital(dimension.name)}: ${dimension.poles.join(" to ")}`;
const ranged = (value, low, high) =>
  value == null ? "no value" : fixed(value) + (low == null ? "" : ` (${fixed(low)} to ${fixed(high)})`);

// The chosen scales, each with its place among all of them.
const scales = () => [...data.dimensions.entries()].filter(([, each]) => ["", each.name].includes($("dimension").value));

function figure(ariaLabel, plot) {
  const canvas = element("canvas", { role: "img", ariaLabel });
  plots.push(() => plot(canvas));
  return box("plot", canvas);
}

function card(parent, title, text, plot, ...more) {
  const made = box("card panel", element("h4", {}, title), element("p", { className: "verdict" }, text), box("", plot && figure(`${title}. ${text}`, plot)), box("", ...more));
  $(parent).append(made);
  return made;
}

// A track from one pole to the other for each row of { label, value, low, high, style }.
function tracks(dimension, rows) {
  const at = (value) => `${100 * Math.min(Math.max(value, 0), 1)}%`;
  const track = ({ label, value, low, high, style }) => [
    span("who", label),
    value == null ? span("note", "too few comments") : element("span", { className: `track tone-${style}`, role: "img", ariaLabel: ranged(value, low, high) },
      low != null && element("i", { style: `left:${at(low)};right:calc(100% - ${at(high)})` }),
      element("b", { style: `left:${at(value)}` }, SHAPES[style])),
  ];
  return box("tracks", ...rows.flatMap(track), span(""), span("poles", span("", `← ${dimension.poles[0]}`), span("", `${dimension.poles[1]} →`)));
}

const quote = (text, ...about) => element("blockquote", {}, element("p", { dir: "auto" }, text), note(...about));
