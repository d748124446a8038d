// The live page's box for a draft comment. The text goes to this server alone, and never into the address.
let draft = null; // its normness on each scale

const draftBin = (scale) => Math.min(Math.floor(draft[scale] * BINS), BINS - 1);
const draftMarks = (scale) => (draft ? [{ at: draft[scale] * BINS - 0.5, text: "your draft", tone: "text" }] : []);

function showDraft({ label, detail }, period) {
  $("draft").hidden = !data.live;
  $("draft-clear").hidden = !draft;
  if (!draft) return fill("draft-result");
  const item = ([i, dimension]) => {
    const [curve, bin] = [period.voted[i], draftBin(i)];
    const [shape, fate] = detail.unreadable || curve?.ni[bin] == null ? ["?", "too few votes to tell"]
      : curve.favours && curve.ni_low[bin] > 0 ? ["▲", "does better than usual"]
      : curve.favours && curve.ni_high[bin] < 0 ? ["▼", "does worse than usual"] : ["–", "does about as usual"];
    return span("", `${capital(dimension.name)}: `, strong(dimension.levels[bin]), ` ${shape} ${fate}`);
  };
  fill("draft-result", note(`How it reads, and how such writing fares in ${label}. It is marked on the curves below.`), list(scales().map(item)));
}

async function tryDraft(event) {
  event.preventDefault();
  const body = JSON.stringify({ text: $("draft-text").value.toWellFormed() });
  let problem = "";
  draft = null;
  try {
    const response = await fetch("draft", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const answer = response.ok && await response.json();
    if (answer?.english) draft = answer.normness;
    else problem = answer ? "This does not look like English, which is all that the models read." : await response.text();
  } catch {
    problem = "The server does not answer.";
  }
  $("draft-problem").textContent = problem;
  show();
}

$("draft").addEventListener("submit", tryDraft);
$("draft").addEventListener("reset", () => {
  draft = null;
  $("draft-text").focus();
  show();
});
