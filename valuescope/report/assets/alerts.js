// Alerts, notices, dated events and the watch list of one community.
const STATUS = { firing: "Open", resolved: "Resolved", new_normal: "New normal" };
const moment = (iso) => `${date(Date.parse(iso) / 1000)}, ${iso.slice(11, 16)} UTC`;
const link = (text, url) => (url ? element("a", { href: url, rel: "noreferrer" }, text) : text);
const list = (items) => element("ul", {}, ...items.map((item) => element("li", {}, item)));

function alertDetails(alert) {
  const { changes, sample_size: size, threads, comments } = alert.evidence;
  const status = alert.severity === "info" ? "Notice" : STATUS[alert.status];
  const linked = comments.filter((comment) => comment.url);
  return element("details", { className: `card alert ${alert.status} ${alert.severity}` },
    element("summary", {}, element("strong", {}, `${status}: `), alert.summary),
    note(`Fired ${moment(alert.fired_at)}, on ${whole(size)} comments.`, alert.ended_at ? ` Ended ${moment(alert.ended_at)}.` : ""),
    list(changes.map((c) => `${capital([c.dimension, c.measure].filter(Boolean).join(", "))}: ${c.current}, usually ${c.baseline}`)),
    ...(threads.length ? [note("Threads that contribute most:"), list(threads.map((t) => link(t.title ?? t.id, t.url)))] : []),
    linked.length ? note("Comments that contribute most: ", ...linked.flatMap((c) => [link(c.id, c.url), " "])) : "",
    link("What to do", `#runbook-${alert.kind}`));
}

function showAlerts(community) {
  const open = (alert) => Number(alert.status === "firing");
  const alerts = [...community.alerts].reverse().sort((a, b) => open(b) - open(a));
  const [recent, older] = [alerts.slice(0, 4), alerts.slice(4)];
  $("alerts").replaceChildren(
    note(community.learning ?? (alerts.some(open) ? "" : "No alert is open.")),
    ...recent.map(alertDetails),
    older.length ? element("details", {}, element("summary", {}, `${older.length} earlier`), ...older.map(alertDetails)) : "",
    ...(community.watch_list.length
      ? [note("Watch list: votes on these comments are strong and yet divided. This does not alert."), list(community.watch_list)] : []),
    ...(community.notes.length ? [note("Events that moderators noted:"), list(community.notes.map((n) => `${date(n.time)}: ${n.text}`))] : []));
}
