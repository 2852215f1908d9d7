// Asks a question and shows the answer as it comes. Answers and replies can be rated and rewritten.

const MOST_EARLIER = 10;
const SILENT_SECONDS = 15;

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

/** The latest question about this result, whichever tab asked it, with all that its events have said. */
let latest = {};
let isFollowing = false;

const isRunning = () => isFollowing && Boolean(latest.id) && !latest.answer && !latest.error;

/** The answers that a follow-up would follow, newest first. */
function thread() {
  if (latest.answer && !latest.isSaved) return [latest.answer];
  const answers = data.answers.filter((saved) => !saved.is_reply).slice(0, MOST_EARLIER);
  const first = answers.findIndex((saved) => !saved.follow_up);
  return first < 0 ? answers : answers.slice(0, first + 1);
}

function drawProgress() {
  $("running").hidden = !isRunning();
  $("ask-now").disabled = isFollowing;
  if (!isRunning()) return;
  const { question, text, draft, progress, heardAt } = latest;
  const [stage, done, total] = progress ?? ["Writing. What is grey has not been checked yet"];
  const silent = Math.floor((Date.now() - heardAt) / 1000);
  tellOnce($("running-question"), question);
  tellOnce($("running-text"), text);
  // The draft holds all that the model has written, and the checked part may be worded a little otherwise.
  $("running-draft").textContent = draft.startsWith(text) ? draft.slice(text.length) : "";
  tellOnce($("running-stage"), `${sentenceCase(stage)}${total ? `: ${Math.round((100 * done) / total)} %` : "…"}`);
  $("running-silent").textContent = silent < SILENT_SECONDS ? "" : `Nothing has come for ${silent} s.`;
}

let outcome = "";

function drawOutcome() {
  const { question, answer, error } = latest;
  latest.isSaved ||= data.answers.some((saved) => saved.question === question && saved.answer === answer?.answer);
  const [before] = thread();
  $("follows").hidden = !before;
  $("followed").textContent = before ? `Follow-up to "${before.question}"` : "";
  const unsavedNote = answer && !latest.isSaved ? ["This answer is not among the saved ones."] : [];
  const notes = [...(answer?.notes ?? []), ...unsavedNote].map((note) => element("p", "muted note", `Note: ${note}`));
  const failed = error ? Object.assign(element("p", "failed note", `"${question}" was not answered. ${error}`), { role: "alert" }) : "";
  if (outcome === (outcome = JSON.stringify([question, answer, error, latest.isSaved]))) return;
  $("outcome").replaceChildren(failed, ...notes, unsavedNote.length ? answerArticle(answer) : "");
}

/** Read a question's events to their end. The question leaves its box only once it is answered. */
async function followEvents(response) {
  const box = $("question");
  latest = { text: "", draft: "" };
  drawOutcome();
  try {
    for await (const event of eventsOf(response)) {
      if (event.answer) await poll();
      Object.assign(latest, event, { text: latest.text + (event.text ?? ""), heardAt: Date.now() });
      drawProgress();
    }
  } catch {
    // The connection broke, which is told below.
  }
  const isCutOff = !latest.answer && !latest.error;
  if (isCutOff) latest.error = "The answer was cut off. socialsig review may have been stopped.";
  if (latest.question && !drafts.has(box.draftKey)) box.value = latest.answer ? "" : latest.question;
  // The server no longer has the question, so this tab must keep it.
  if (isCutOff) fillIn(box, box.value);
}

/** No other question can be asked or followed until `follow` has ended. */
async function followQuestion(follow) {
  isFollowing = true;
  drawProgress();
  await follow();
  isFollowing = false;
  drawProgress();
  drawOutcome();
}

async function ask() {
  const question = $("question").value;
  const earlier = $("follow-up").checked ? thread().map((saved) => [saved.question, saved.feedback?.rewrite || saved.answer]).reverse() : [];
  try {
    const response = await request("/ask", { body: { question, earlier } });
    if ($("question").value === question) dropDraft($("question"));
    await followEvents(response);
    // It goes along if the server is restarted with another model.
    if (latest.error) fillIn($("question"), $("question").value);
  } catch (refusal) {
    latest = { id: latest.id, question, error: refusal.message };
  }
}

/** Take up a question that was asked before a reload, or in another tab. */
async function watchQuestions() {
  drawProgress();
  if (isFollowing || failure) return;
  const known = latest.id;
  const response = await request("/asking", { query: { known: known ?? "" } }).catch(() => null);
  if (response?.status !== 200) return;
  if (isFollowing || known !== latest.id) response.body.cancel();
  else followQuestion(() => followEvents(response));
}

kept($("question"), "question");
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  followQuestion(ask);
});
$("stop").addEventListener("click", () => request("/stop", { body: { id: latest.id } }).catch((refusal) => notify(refusal.message)));
on("poll", watchQuestions);
on("data", drawOutcome);

/** The drafts whose box for a rewrite is open. */
const rewriting = new Set();

ratingOf = ({ feedback, written, question }) => {
  if (!feedback) return "";
  const { draft } = feedback;
  const ratings = ["good", "bad"].map((rating) => {
    const isGiven = feedback.rating === rating;
    const told = isGiven ? `Take back the rating of the answer to "${question}"` : `Rate the answer to "${question}" as ${rating}`;
    const made = button(sentenceCase(rating), () => send("/feedback", { draft, rating: isGiven ? "" : rating }, told));
    made.setAttribute("aria-pressed", isGiven);
    return made;
  });
  const text = kept(Object.assign(element("textarea"), { value: feedback.rewrite || written, rows: 3, dir: "auto" }), `rewrite ${draft}`);
  text.setAttribute("aria-label", "What the model should have written");
  const keep = () => {
    const rewrite = text.value.trim() === written ? "" : text.value.trim();
    rewriting.delete(draft);
    send("/feedback", { draft, rewrite }, rewrite ? `Rewrite the answer to "${question}" as "${rewrite}"` : `Keep the model's answer to "${question}"`);
  };
  const summary = element("summary", "", feedback.rewrite ? "Rewritten" : "Rewrite");
  const box = element("details", "", summary, form("row", keep, text, submitButton("Save")));
  box.open = rewriting.has(draft) || drafts.has(text.draftKey);
  summary.addEventListener("click", () => (box.open ? rewriting.delete(draft) : rewriting.add(draft)));
  return element("div", "row rating", ...ratings, written ? box : "");
};

$("export-pairs").addEventListener("click", () => download("/pairs", "pairs.jsonl"));
