// Alerts, notices, dated events and the watch list of one community.
const ALERTS_SHOWN = 3;
const MEASURES = {
  "mean normness": (scale) => `the average comment, from 0 (${scale.poles[0]}) to 1 (${scale.poles[1]})`,
  "correlation with votes": (scale) => `what the votes favour, from −1 (${scale.poles[0]}) to 1 (${scale.poles[1]})`,
  "correlation of extremeness with votes": () => "what the votes favour, from −1 (the middle) to 1 (both ends)",
  agreement: () => "how much the votes agree",
  "relative agreement": (_, change) => `how much the votes on ${change.words} comments agree`,
};
const moment = (iso) => `${date(seconds(iso))}, ${iso.slice(11, 16)} UTC`;

function status({ status, severity, ended_at: ended }) {
  if (status === "firing") return severity === "info" ? "Notice" : "Open";
  return status === "resolved" ? `Ended ${date(seconds(ended))}` : "Now the new normal";
}

function changed(change) {
  const scale = data.dimensions.find((each) => each.name === change.dimension);
  const what = MEASURES[change.measure]?.(scale, change) ?? change.measure;
  return [capital(scale ? `${scale.name}: ${what}` : what), fixed(change.baseline), fixed(change.current)];
}

function alertDetails(alert, { name, detail }) {
  const { changes, sample_size: size, threads, comments } = alert.evidence;
  const open = alert.status === "firing" && alert.severity !== "info";
  const text = (comment) => Object.hasOwn(detail.cited ?? {}, comment.id) && detail.cited[comment.id];
  const [quoted, linked] = [comments.filter(text), comments.filter((comment) => comment.url && !text(comment))];
  const made = fold(`alert-${alert.id}`,
    [span(`badge ${open ? "alarm" : ""}`, status(alert)), " ", alert.summary],
    note(`Raised ${moment(alert.fired_at)}, on ${counted(size, "comment")}.`, alert.ended_at && ` Ended ${moment(alert.ended_at)}.`),
    table(["What moved", "Usually", open ? "Now" : "Then"], ...changes.map(changed)),
    ...(threads.length ? [element("h4", {}, "Threads that contribute most"), list(threads.map((t) => link(t.title ?? t.id, t.url)))] : []),
    quoted.length + linked.length && element("h4", {}, "Comments that contribute most"),
    ...quoted.map((comment) => quote(text(comment), comment.url && link("In its thread", comment.url))),
    linked.length && list(linked.map((comment) => link(`Comment ${comment.id}`, comment.url))),
    box("actions", link("What to do", `#runbook-${alert.kind}`),
      link("Compare before and after", address({ view: "change", community: name, date: alert.started_at.slice(0, 10) }))));
  made.className = `card alert ${open ? "open" : ""}`;
  return made;
}

function showAlerts(community) {
  const { days_to_learn: needed, watch_list: watched, notes } = community.detail;
  const open = (alert) => Number(alert.status === "firing");
  const alerts = community.detail.alerts.toReversed().sort((a, b) => open(b) - open(a)).map((alert) => alertDetails(alert, community));
  const older = alerts.splice(Math.max(ALERTS_SHOWN, community.open.length));
  const learning = [...Map.groupBy(Object.keys(SUBJECTS).filter((kind) => needed[kind]), (kind) => needed[kind])].map(([days, kinds]) =>
    `Alerts on ${listed(kinds.map((kind) => SUBJECTS[kind]))} start after ${counted(days, "more day")} with at least ${data.least} comments.`).join(" ");
  fill("alerts",
    (learning || !alerts.length) && note(learning || "Nothing has changed enough to raise an alert."),
    ...alerts,
    older.length && fold("earlier", `${older.length} earlier`, ...older),
    ...(watched.length ? [note(strong("Watch list: strong but divided. "), "Votes on these kinds of comment lean clearly one way, yet agree less " +
      "than usual. This describes the last 28 days. It does not predict a change, and it never alerts."), list(watched)] : []),
    ...(notes.length ? [note("Events that moderators noted:"), list(notes.map((each) => `${date(each.time)}: ${each.text}`))] : []));
}
