// What the reader has chosen. It is kept here alone and mirrored in the address, and every control is drawn from it.

const DEFAULTS = {
  cue: "",
  words: "", // Which of the selected line's words, such as "2-5". Empty for all.
  tab: "script",
  q: "",
  kind: "notable",
  least: 0,
  nobody: [], // The ids of hidden people.
  norow: [],
  zoom: duration > 180 ? 90 : duration,
  speed: 1,
  faces: true,
  captions: !pictureSize,
  sound: true,
};
const FILTERS = ["q", "kind", "least", "nobody", "norow"];
const ADDRESS_PAUSE_MS = 120; // Browsers refuse more changes of address than about this allows.

const state = { ...DEFAULTS };
const selected = () => cuesById.get(state.cue);
const written = (value) => (typeof value === "boolean" ? String(Number(value)) : String(value));

/** It is followed by "filter" or "select" where those have changed, and always by "state". */
function update(changes) {
  const changed = Object.keys(changes).filter((name) => written(changes[name]) !== written(state[name]));
  Object.assign(state, changes);
  if (changed.some((name) => FILTERS.includes(name))) emit("filter");
  if (changed.includes("cue") || changed.includes("words")) emit("select");
  if (changed.includes("tab")) emit("tab");
  emit("state");
}

/** `state.words` for `some` of the words of a cue's line. */
function rangeOf(some, cue) {
  const all = wordsAt(cue);
  return some.length && some.length < all.length ? `${all.indexOf(some[0])}-${all.indexOf(some.at(-1))}` : "";
}

const sentenceRange = (cue) => (cue?.line ? rangeOf(cue.line.words.filter((word) => word.cue === cue), cue) : "");

/** Select a cue, or none, and go to `time`. With "" for `words`, a sentence stands for its whole line. */
function select(cue, time = cue.start, words = sentenceRange(cue)) {
  update({ cue: cue?.id ?? "", words });
  player.seek(time);
  if (cue) emit("chosen");
}

function focusName(control) {
  const { dataset, ariaLabel, textContent } = control;
  return [control.closest("[data-id]")?.dataset.id, ariaLabel ?? dataset.start ?? textContent].join();
}

/** Replace what `box` holds. The focus and the caret go to the new control that stands for the old one. */
function refill(box, ...children) {
  const old = document.activeElement;
  const name = old !== box && box.contains(old) && focusName(old);
  box.replaceChildren(...children);
  const same = name && [...box.querySelectorAll(old.localName)].find((control) => focusName(control) === name);
  if (!same) return;
  same.focus({ preventScroll: true });
  if (isTextBox(same)) same.setSelectionRange(old.selectionStart, old.selectionEnd, old.selectionDirection);
}

const isHidden = (person) => state.nobody.includes(person?.id);
const isSureEnough = (cue) => !(cue.confidence < state.least);
const passes = (cue) => !state.norow.includes(cue.row) && !(isHidden(cue.person) && cue.row !== "silence") && isSureEnough(cue);

function addressAt(time) {
  const changed = Object.entries(state).filter(([name, value]) => written(value) !== written(DEFAULTS[name]));
  const fields = new URLSearchParams([["t", Number(time.toFixed(3))], ...changed.map(([name, value]) => [name, written(value)])]);
  return `${location.href.split("#")[0]}#${fields}`;
}

let addressTimer = null;
let addressIsBehind = false;

function writeAddress() {
  addressIsBehind = addressTimer !== null;
  if (addressIsBehind) return;
  const address = addressAt(player.time);
  if (location.hash || !address.endsWith("#t=0")) history.replaceState(null, "", address);
  addressTimer = setTimeout(() => {
    addressTimer = null;
    if (addressIsBehind) writeAddress();
  }, ADDRESS_PAUSE_MS * (player.playing ? 3 : 1));
}

function parsed(text, usual) {
  if (text === null) return usual;
  if (Array.isArray(usual)) return text.split(",").filter(Boolean);
  if (typeof usual === "boolean") return text !== "0";
  return typeof usual === "number" ? (Number(text) > 0 && Number(text) < Infinity ? Number(text) : usual) : text;
}

/** #t=0:16.3 opens at a time, and #cue=ID at a cue. */
function followAddress(address) {
  const given = new URLSearchParams(new URL(address).hash.slice(1));
  const wanted = Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, parsed(given.get(name), usual)]));
  for (const name of ["kind", "speed"]) {
    if (![...$(name).options].some((option) => option.value === written(wanted[name]))) wanted[name] = DEFAULTS[name];
  }
  if (!$(wanted.tab)?.matches("[role=tabpanel]")) wanted.tab = DEFAULTS.tab;
  const time = secondsOf(given.get("t") ?? "");
  if (given.has("t") && Number.isNaN(time)) notify("The time in the address cannot be read. Write it like #t=16.3 or #t=0:16.3.");
  if (wanted.cue && !cuesById.has(wanted.cue)) notify("The cue in the address is no longer in this result.");
  update(wanted);
  player.seek(Number.isNaN(time) ? (selected()?.start ?? player.time) : time);
}
