// The address after # holds the view and every choice, so that any view can be linked to.
const VIEWS = ["overview", "community", "compare", "change"];
const OTHERS = ["second", "third", "fourth"];
const CHOICES = { dimension: "", period: "all", measure: "writing", reach: "28" };
const REFRESH = 10_000;
let state = new URLSearchParams();
let turn = 0;
let stopped = false;
let drawn = "";

const named = (name) => data.communities.find((each) => each.name.toLowerCase() === name?.toLowerCase());

async function fetched(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function offer(id, options, value) {
  const select = $(id);
  if (JSON.stringify([...select.options].map((option) => option.value)) !== JSON.stringify(options.map(([, each]) => each))) {
    select.replaceChildren(...options.map((option) => new Option(...option)));
  }
  if (select.value !== value) select.value = value;
}

function showControls(view, chosen) {
  const names = data.communities.map(({ label, name }) => [label, name]).sort(([a], [b]) => a.localeCompare(b));
  offer("community", names, chosen[0]?.name);
  if (view === "compare") OTHERS.forEach((id, i) => offer(id, [["none", ""], ...names], chosen[i + 1]?.name ?? ""));
  offer("dimension", [["All", ""], ...data.dimensions.map((each) => [heading(each), each.name])], $("dimension").value);
  for (const [id, usual] of Object.entries(CHOICES)) {
    $(id).value = [...$(id).options].some((option) => option.value === state.get(id)) ? state.get(id) : usual;
  }
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  for (const each of VIEWS) {
    const kept = Object.fromEntries([...state].filter(([key]) => key !== "alert"));
    Object.assign($(`to-${each}`), { href: address({ ...kept, view: each }), ariaCurrent: each === view ? "page" : null });
  }
}

function showBanner(more) {
  $("banner").textContent = [
    data.simulated && "Simulated data: these communities, comments and votes are made up. The models and statistics are real.",
    data.playing ? "Playing…" : !data.communities.length && (data.live ? "No comment has arrived yet." : "No comment could be scored."),
    stopped && "The server does not answer, so this page is not up to date.",
    more,
  ].filter(Boolean).join(" ");
  $("banner").hidden = !$("banner").textContent;
}

// With `quietly`, nothing is drawn again unless its data has changed.
async function show(quietly = false) {
  const mine = ++turn;
  const first = named(state.get("community")) ?? data.communities[0];
  const unknown = state.has("community") && !named(state.get("community"));
  const usual = !unknown && (state.has("community") || data.communities.length === 1) ? "community" : "overview";
  const view = !first ? "overview" : VIEWS.includes(state.get("view")) ? state.get("view") : usual;
  const others = OTHERS.map((id, i) => (state.has(id) || i ? named(state.get(id)) : data.communities.find((each) => each !== first)));
  const chosen = view === "compare" ? [first, ...others] : [first];
  const wanted = view === "overview" ? [] : [...new Set(chosen.filter(Boolean))];
  if (data.live) {
    const load = async (each) => (each.detail ??= await fetched(`community.json?${new URLSearchParams({ name: each.name })}`));
    await Promise.allSettled(wanted.map(load));
    if (mine !== turn) return;
  }
  const lacking = wanted.find((each) => !each.detail);
  showBanner(unknown && !data.playing ? `“${state.get("community")}” is not here.${data.live ? " Another worker may hold it." : ""}`
    : lacking && (data.live ? `${lacking.label} could not be fetched.` : `${lacking.sentence} The report has no room for its charts: replay it alone.`));
  const content = data.live && JSON.stringify([data.communities.length, view === "overview" ? data.communities : wanted]);
  if (quietly && content === drawn) return;
  drawn = content;

  const [focused, scrolled] = [document.activeElement.id, scrollY];
  const opened = [...document.querySelectorAll("details[open]")].map((each) => each.id);
  charts.splice(0).forEach((chart) => chart.destroy());
  showControls(view, chosen);
  for (const each of VIEWS) $(`${each}-view`).hidden = each !== view || Boolean(lacking);
  if (!lacking) ({ overview: showOverview, community: showCommunity, compare: () => showComparison(wanted), change: showChange })[view](first);
  for (const id of opened) $(id)?.setAttribute("open", "");
  charts.push(...plots.splice(0).map((plot) => plot()));
  if (focused && document.activeElement.id !== focused) $(focused)?.focus({ preventScroll: true });
  scrollTo(scrollX, scrolled);
  $("footer").textContent = `Bundle ${data.bundle}. The models read English only, and describe communities, never people. After ValueScope (Park et al. 2024).`;
}

function reveal(target) {
  for (let part = target; part; part = part.parentElement) if (part.tagName === "DETAILS") part.open = true;
  target?.scrollIntoView();
  target?.closest("details").querySelector("summary").focus({ preventScroll: true });
}

async function navigate() {
  const entry = location.hash.startsWith("#runbook-") && $(location.hash.slice(1));
  if (!entry) state = new URLSearchParams(location.hash.slice(1));
  const from = document.activeElement;
  await show();
  if (entry) return reveal(entry);
  const alert = state.has("alert") && named(state.get("community"))?.detail?.alerts.findLast((each) => [each.id, each.kind].includes(state.get("alert")));
  if (alert) return reveal($(`alert-${alert.id}`));
  if (from.checkVisibility()) return;
  scrollTo(0, 0);
  document.querySelector("section:not([hidden]) > h2")?.focus({ preventScroll: true });
}

function choose({ target }) {
  state.set("view", VIEWS.find((view) => $(`to-${view}`).ariaCurrent));
  state.set(target.id, target.value);
  state.delete("alert");
  if (target.id === "community") state.delete("date");
  history.replaceState(null, "", address(state));
  show();
}

async function refresh() {
  if (!document.hidden) {
    try {
      data = await fetched("data.json");
      stopped = false;
    } catch {
      stopped = true;
    }
    await show(true);
  }
  setTimeout(refresh, data.playing ? 1000 : REFRESH);
}

for (const id of ["community", "date", ...OTHERS, ...Object.keys(CHOICES)]) $(id).addEventListener("change", choose);
$("predicted").addEventListener("change", () => show());
$("search").addEventListener("input", showOverview);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => show());
addEventListener("hashchange", navigate);
navigate();
if (data.live) setTimeout(refresh, data.playing ? 1000 : REFRESH);
