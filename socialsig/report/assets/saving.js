// Sends changes one after another, keeps them and what is being typed until they are saved, and follows what others change.

const POLL_MS = 1500;
const STILL_MS = 50;
const STORE = `unsaved ${opening.identity}`;
/** What is said once a change is saved, by the path that it is sent to. */
const SAVED = { "/correct": "Saved", "/feedback": "Saved", "/undo": "Undone", "/redo": "Made again" };

/** What `packedWork` wrote. Work on another result is listed, but not sent. */
function unpackedWork(text) {
  try {
    const work = JSON.parse(text ?? '{"changes": [], "drafts": []}');
    const changes = work.changes.filter((change) => Object.hasOwn(SAVED, change.path));
    if (work.identity === opening.identity) return { changes, drafts: new Map(work.drafts) };
    return { changes: changes.map((change) => ({ ...change, refused: "It was made for another result." })), drafts: new Map() };
  } catch {
    notify("The unsaved changes in the address cannot be read. They are still in the tab that they came from.");
    return { changes: [], drafts: new Map() };
  }
}

/** The work that was carried over a restart, or kept through a reload. It leaves the address, or a reload would repeat it. */
function heldWork() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const carried = fields.get("unsaved");
  fields.delete("unsaved");
  if (carried !== null) history.replaceState(null, "", `#${fields}`);
  return unpackedWork(carried ?? sessionStorage.getItem(STORE));
}

/**
 * Each of `unsaved` is { path, body, told }. With `refused`, the server has said why it cannot be made, and it is not sent again unasked.
 * `drafts` maps a field's key to { text, over }: what is typed in it, and the saved value that this was typed over.
 */
let { changes: unsaved, drafts } = heldWork();
let [sending, failure, generation] = [false, null, 0];
/** The correction that the reader can expect Undo to take back. None after a change that is not in the history. */
let expectedStep = opening.undo?.id;
/** The work as it was when it went to another tab. */
let handedOver = null;

const packedWork = () => JSON.stringify({ identity: opening.identity, changes: unsaved, drafts: [...drafts] });
const storeWork = () => sessionStorage.setItem(STORE, packedWork());
const waiting = () => unsaved.filter((change) => !change.refused);

/** Keep what is typed or chosen in `field` under `key`, whenever the field is drawn again. */
function kept(field, key) {
  const note = () => {
    if (field.value === field.savedValue) drafts.delete(key);
    else drafts.set(key, { text: field.value, over: drafts.get(key)?.over ?? field.savedValue });
    field.classList.toggle("typed", drafts.has(key));
  };
  Object.assign(field, { savedValue: field.value, draftKey: key });
  const text = drafts.get(key)?.text ?? field.value;
  if (!field.options || [...field.options].some((option) => option.value === text)) field.value = text;
  note();
  field.addEventListener("input", () => {
    note();
    storeWork();
  });
  return field;
}

function fillIn(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input"));
}

/** What `field` holds has been sent, and is no longer a draft. */
function dropDraft(field) {
  drafts.delete(field.draftKey);
  field.classList.remove("typed");
  storeWork();
}

function send(path, body, told) {
  unsaved.push({ path, body, told });
  $("notice").querySelector("button")?.remove();
  sendWaiting();
}

const correct = (told, correction) => send("/correct", { id: crypto.randomUUID(), told: told.slice(0, 300).toWellFormed(), correction }, told);

/** A button that undoes or remakes exactly the step that is next in the history. `way` is "undo" or "redo". */
function stepButton(way) {
  const step = data[way];
  const made = button(sentenceCase(way), () => send(`/${way}`, step, `${sentenceCase(way)}: ${step.told}`));
  return Object.assign(made, { isCurrent: () => data[way]?.id === step.id });
}

/** The step that an undo or a redo is for, which is known only once all before it is saved. */
function stepFor({ path }) {
  const step = data[path.slice(1)];
  if (!step) return notify(`There is nothing to ${path.slice(1)}.`);
  if (path === "/redo" || step.id === expectedStep) return step;
  expectedStep = step.id;
  notify(`Nothing was undone, since the last correction is not your last change here. It is: ${step.told}`, stepButton("undo"));
}

function announceSaved({ path, body, told }) {
  const way = path === "/undo" ? "redo" : "undo";
  const isStep = path !== "/feedback" && data[way]?.id === body.id;
  notify(`${SAVED[path]}: ${body.told ?? told}`, isStep && !waiting().length ? stepButton(way) : undefined);
  expectedStep = path === "/undo" && isStep ? data.undo?.id : body.id;
}

async function sendWaiting() {
  drawSaving();
  if (sending) return;
  sending = true;
  for (let change; (change = waiting()[0]); ) {
    generation++;
    try {
      change.body ??= stepFor(change);
      storeWork();
      const fresh = change.body && (await requestJson(change.path, { body: change.body }));
      await untilStill();
      [unsaved, failure] = [unsaved.filter((other) => other !== change), null];
      if (!fresh) continue;
      show(fresh, change.body.correction);
      announceSaved(change);
    } catch (refusal) {
      if (!(refusal instanceof Refusal) || ![400, 409, 413].includes(refusal.status)) {
        failure = refusal;
        break;
      }
      [change.refused, failure, expectedStep] = [refusal.message, null, null];
      notify(`Not saved: ${change.told}. ${refusal.message}`);
    }
  }
  sending = false;
  drawSaving();
}

let isComposing = false;
addEventListener("compositionstart", () => (isComposing = true));
for (const name of ["compositionend", "focusout"]) addEventListener(name, () => (isComposing = false));
const IN_USE = CSS.supports("selector(:open)") ? "button:active, select:open" : "button:active";

/** Waits while drawing would swallow a click, close an open menu or break off an input method's word. */
async function untilStill() {
  while (isComposing || document.querySelector(IN_USE)) await new Promise((done) => setTimeout(done, STILL_MS));
}

let summaryTimer;

/** `correction` is this tab's own, if that is what brought the `fresh` data. */
function show(fresh, correction) {
  const before = { cue: selected(), words: chosenWords(), subject: editorSubject(), cuesById };
  const [focused, typed] = [document.activeElement, document.querySelectorAll(".typed")];
  const isCorrected = fresh.revision.split("-")[0] !== data.revision.split("-")[0];
  isRefreshing = true;
  load(fresh, () => before.cue && followSelection(before, correction));
  emit("state");
  isRefreshing = false;
  rescue(typed, focused);
  if (!isCorrected) return;
  clearTimeout(summaryTimer);
  summaryTimer = setTimeout(showSummary, 1000);
}

/** What the fields of the selection's panel are about. Their drafts' keys begin with it. */
const editorSubject = () => (chosenWords().length ? Object.values(chosenSpan()).join("-") : state.cue);

/** A change can give the selected cue a new id, and its words other places or another line. The drafts follow too. */
function followSelection(before, correction) {
  const isTyping = $("editor").querySelector(".typed, input:focus");
  const isMoved = correction?.do === "move" && correction.cue === before.cue.id;
  const inWords = before.words.length && !isMoved && sameWords(before.words, state.words || isTyping);
  Object.assign(state, inWords || { cue: sameCue(before, isMoved ? correction : before.cue)?.id ?? "", words: "" });
  for (const field of state.cue ? $("editor").querySelectorAll(".typed") : []) {
    const draft = drafts.get(field.draftKey);
    drafts.delete(field.draftKey);
    field.draftKey = editorSubject() + field.draftKey.slice(before.subject.length);
    drafts.set(field.draftKey, draft);
  }
}

function sameCue(before, span) {
  const isNew = (cue) => cue.kind === before.cue.kind && !before.cuesById.has(cue.id);
  return selected() ?? cueIndex.between(span.start, span.end).find(isNew);
}

/** The selection that has `words` now: exactly them, or else their whole line. */
function sameWords(words, exactly) {
  const [[first], span] = [words, spanOf(words)];
  const pool = [...wordsAt(selected()), ...lines.flatMap((line) => line.words)];
  const anchor =
    pool.find((word) => word.start === first.start && word.text === first.text) ??
    pool.find((word) => isWithin(word, span) && word.cue.person?.id === first.cue.person?.id);
  if (!anchor) return null;
  const cue = wordsAt(selected()).includes(anchor) ? selected() : anchor.cue;
  const unchanged = wordsAt(cue).slice(wordsAt(cue).indexOf(anchor)).slice(0, words.length);
  const now = joined(unchanged) === joined(words) ? unchanged : wordsAt(cue).filter((word) => isWithin(word, span));
  return { cue: cue.id, words: exactly ? rangeOf(now, cue) : "" };
}

/** Text whose field is gone goes to a box of its own. So does the focus, or the next letters would be shortcuts. */
function rescue(typed, focused) {
  const shown = new Set([...document.querySelectorAll(".typed")].map((field) => field.draftKey));
  const lost = [...typed].filter((field) => !shown.has(field.draftKey) && drafts.delete(field.draftKey)).filter(isTextBox);
  const isCutOff = takesKeys(focused) && !focused.isConnected && !takesKeys(document.activeElement);
  if (!lost.length && !isCutOff) return;
  fillIn($("rescued"), [$("rescued").value, ...lost.map((field) => field.value)].filter(Boolean).join("\n"));
  $("rescue").hidden = false;
  if (isCutOff) $("rescued").focus();
}

async function showSummary() {
  try {
    // The server has escaped everything in it, as in the page itself.
    $("below").innerHTML = await requestJson("/summary");
  } catch (refusal) {
    notify(`The summary below is behind. ${refusal.message}`);
  }
}

function unsavedItem(change) {
  const discard = () => {
    unsaved = unsaved.filter((other) => other !== change);
    drawSaving();
    emit("select");
  };
  const again = () => {
    change.refused = "";
    sendWaiting();
  };
  const why = element("span", "muted", change.refused ? ` ${change.refused} ` : " ");
  return element("li", "", element("span", "", change.told), why, button("Try again", again), " ", button("Discard", discard));
}

/** A screen reader repeats a live region whenever it is written to. */
function tellOnce(region, text) {
  if (region.textContent !== text) region.textContent = text;
}

let listed = "";

function drawSaving() {
  storeWork();
  const stuck = failure ? unsaved : unsaved.filter((change) => change.refused);
  tellOnce($("saved"), stuck.length ? "Not saved" : unsaved.length ? "Saving…" : failure ? "Not connected" : "Saved");
  $("saved").classList.toggle("failed", Boolean(failure || stuck.length));
  $("unsaved").hidden = !failure && !stuck.length;
  const held = stuck.length ? "These changes are not saved, and are kept while this tab is open:" : "";
  const went = "What was unsaved has gone to a new tab. Close this one once that says Saved.";
  tellOnce($("unsaved-why"), handedOver === packedWork() ? went : [failure?.message, held].join(" "));
  $("reconnect").hidden = ![0, 401].includes(failure?.status);
  if (listed !== (listed = JSON.stringify(stuck))) $("unsaved-list").replaceChildren(...stuck.map(unsavedItem));
  for (const [id, verb] of [["undo", "Undo"], ["redo", "Make again"]]) {
    $(id).disabled = !data[id];
    $(id).title = data[id] ? `${verb}: ${data[id].told}` : "";
  }
  const offered = $("notice").querySelector("button");
  if (offered && !offered.isCurrent()) offered.remove();
}

async function poll() {
  if (waiting().length) return sendWaiting();
  const asked = generation;
  try {
    const response = await request("/timeline", { query: { known: data.revision } });
    const fresh = response.status === 200 && (await response.json());
    failure = null;
    if (fresh) await untilStill();
    // A change that was sent meanwhile brings a later state than this one.
    if (fresh && asked === generation) show(fresh);
  } catch (refusal) {
    failure = refusal;
  }
  drawSaving();
}

async function keepPolling() {
  if (!document.hidden || waiting().length) await poll();
  if (!document.hidden) emit("poll");
  setTimeout(keepPolling, POLL_MS);
}

/** A server that is started again has a new address. It opens in a new tab, so a wrong address loses nothing in this one. */
function reconnect(event) {
  event.preventDefault();
  const address = URL.parse($("new-address").value.trim());
  if (address?.protocol !== "http:" || !["127.0.0.1", "localhost"].includes(address.hostname) || !address.searchParams.has("token")) {
    return notify("Paste the whole address that socialsig review printed. It begins with http://127.0.0.1.");
  }
  const result = new URLSearchParams(location.search).get("result");
  if (result) address.searchParams.set("result", result);
  handedOver = packedWork();
  address.hash = `${new URL(addressAt(player.time)).hash}&${new URLSearchParams({ unsaved: handedOver })}`;
  open(address, "_blank", "noopener");
  drawSaving();
}

const retrace = (forward) => send(forward ? "/redo" : "/undo", null, forward ? "Make the last correction again" : "Undo");

keys.u = retrace;
$("undo").addEventListener("click", () => retrace(false));
$("redo").addEventListener("click", () => retrace(true));
$("reconnect").addEventListener("submit", reconnect);
$("rescue").hidden = !kept($("rescued"), "rescued").value;
$("discard-rescued").addEventListener("click", () => {
  fillIn($("rescued"), "");
  $("rescue").hidden = true;
});
addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase() === "z";
  if (!isUndo || takesKeys(event.target)) return;
  // The browser's own undo would change the text box that was last typed in.
  event.preventDefault();
  if (!event.repeat) retrace(event.shiftKey);
});
addEventListener("beforeunload", (event) => (unsaved.length || drafts.size) && handedOver !== packedWork() && event.preventDefault());
on("data", drawSaving);
setTimeout(keepPolling);
