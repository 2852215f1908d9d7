// The script, the list of cues and the saved answers.

const CUE_HEIGHT = 30; // As in #cue-list .line.
const HANDS_OFF_MS = 4000;
// The script already tells these, or they are too many to read through.

/** `text` as nodes, with what was searched for marked. */
function marked(text) {
  if (!choice.query) return [text];
  const letters = [...text];
  const owners = letters.flatMap((letter, place) => Array(folded(letter).length).fill(place));
  const plain = letters.map(folded).join("");
  const nodes = [];
  let done = 0;
  for (let at = plain.indexOf(choice.query); at >= 0; at = plain.indexOf(choice.query, at + choice.query.length)) {
    const [first, last] = [owners[at], owners[at + choice.query.length - 1] + 1];
    nodes.push(letters.slice(done, first).join(""), element("mark", "", letters.slice(first, last).join("")));
    done = last;
  }
  return [...nodes, letters.slice(done).join("")];
}

function lineButton(item, classes, ...content) {
  const text = element("span", "", ...content);
  text.dir = "auto";
  const button = element("button", `line ${classes}`, element("time", "", clock(item.start)), text);
  button.dataset.start = item.start;
  return button;
}

const tag = (cue) => element("span", "tag", cue.source === "interpreted" ? `interpretation: ${kindOf(cue)}` : kindOf(cue));

function scriptLine(line) {
  const { person, text } = line;
  const parts = person && text.startsWith(person.name) && text.slice(person.name.length).match(/^( \(.*?\))?: (.*)$/);
  if (parts) {
    const name = element("strong", "", dot(person), ...marked(person.name));
    return lineButton(line, "", name, element("span", "manner", ...marked(parts[1] ?? "")), " ", ...marked(parts[2]));
  }
  if (!text.startsWith("(")) return lineButton(line, "", ...marked(text));
  const absent = line.cues.filter((cue) => cue.row === "absence");
  const look = absent.length ? "absent" : line.cues.some((cue) => cue.row === "unobserved") ? "unobserved" : "";
  const tags = [...new Map(absent.map((cue) => [cue.kind, cue])).values()].map(tag);
  return lineButton(line, `direction ${look}`, ...tags, ...marked(text.slice(1, -1)));
}

const selectLine = (line) => select(line.cues.find((cue) => cue.row === "absence") ?? line.cues[0], line.start);

let shownLines = new TimeIndex([]);
let currentLine = null;
let scrolledAt = -Infinity;

function fillScript() {
  const wanted = (line) => (line.person ? !choice.hiddenPeople.has(line.person) : !line.cues.length || line.cues.some(passes));
  shownLines = new TimeIndex(lines.filter((line) => wanted(line) && matches(line)));
  const list = new DocumentFragment();
  for (const line of shownLines.items) {
    line.button = scriptLine(line);
    line.button.addEventListener("click", () => selectLine(line));
    list.append(line.button);
  }
  const nothing = lines.length ? "No line matches." : "Nothing was said or seen.";
  $("script").replaceChildren(shownLines.items.length ? list : element("p", "empty", nothing));
  currentLine = null;
  followScript();
}

function scrollToShow(box, top, height) {
  const comfortable = top >= box.scrollTop && top + height <= box.scrollTop + box.clientHeight * 0.85;
  if (!comfortable) box.scrollTop = top - box.clientHeight * 0.35;
}

function followScript(again = false) {
  const active = shownLines.at(player.time);
  const latest = shownLines.items[countUpTo(shownLines.starts, player.time + 0.002) - 1];
  // After a remark in the middle of someone's talk, return to the talk, but not to a long stage direction.
  const line = active.includes(latest) ? latest : (active.findLast((other) => other.person) ?? latest);
  if (line === currentLine && !again) return;
  currentLine?.button.classList.remove("current");
  currentLine = line;
  line?.button.classList.add("current");
  if (line && performance.now() - scrolledAt > HANDS_OFF_MS) scrollToShow($("script"), line.button.offsetTop, line.button.offsetHeight);
}

let shownCues = [];

function fillCues() {
  const kind = $("kind").value;
  const ofKind = { notable: (cue) => choice.query || !kinds.get(cue.kind).routine, all: () => true, absences: (cue) => cue.row === "absence" };
  const wanted = kind.startsWith("kind:") ? (cue) => cue.kind === kind.slice(5) : ofKind[kind];
  shownCues = cues.filter((cue) => wanted(cue) && passes(cue) && (!choice.query || matches(cue)));
  $("cue-list").style.height = `${shownCues.length * CUE_HEIGHT}px`;
  cueButtons.clear();
  $("cue-list").replaceChildren(shownCues.length ? "" : element("p", "empty", "No cue matches."));
  drawCues();
}

const cueButtons = new Map();

function cueButton(cue, place) {
  const look = { absence: "absent", unobserved: "unobserved" }[cue.row] ?? "";
  const button = lineButton(cue, look, tag(cue), cue.person ? dot(cue.person) : "", ...marked(described(cue)));
  button.dataset.cue = cue.id;
  button.title = details(cue).map((part) => part.textContent).filter(Boolean).join("\n");
  button.style.top = `${place * CUE_HEIGHT}px`;
  button.addEventListener("click", () => select(cue));
  return button;
}

/** An hour has tens of thousands of cues, so only those in sight are in the document. */
function drawCues() {
  const first = Math.max(Math.floor($("cue-scroll").scrollTop / CUE_HEIGHT) - 10, 0);
  const last = Math.min(first + Math.ceil(innerHeight / CUE_HEIGHT) + 20, shownCues.length);
  for (const [place, button] of cueButtons) {
    if (place >= first && place < last) continue;
    button.remove();
    cueButtons.delete(place);
  }
  for (let place = last - 1; place >= first; place--) {
    if (!cueButtons.has(place)) {
      cueButtons.set(place, cueButton(shownCues[place], place));
      $("cue-list").insertBefore(cueButtons.get(place), cueButtons.get(place + 1) ?? null);
    }
    cueButtons.get(place).classList.toggle("current", shownCues[place] === choice.selected);
  }
}

function fillKinds() {
  const counts = new Map();
  for (const cue of cues) counts.set(cue.kind, (counts.get(cue.kind) ?? 0) + 1);
  const options = [...counts.keys()].sort().map((kind) => new Option(`${spelled(kind)} (${counts.get(kind)})`, `kind:${kind}`));
  const groups = [new Option("Notable cues", "notable"), new Option(`Absences (${absences.length})`, "absences")];
  $("kind").append(...groups, new Option(`All cues (${cues.length})`, "all"), ...options);
}

const tabs = [...document.querySelectorAll("[role=tab]")];

function showTab(id) {
  for (const tab of tabs) {
    const panel = $(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== id;
    tab.setAttribute("aria-selected", !panel.hidden);
  }
  followScript(true);
  drawCues();
  countMatches();
}

function countMatches() {
  const count = $("cues").hidden ? shownLines.items.length : shownCues.length;
  $("found").textContent = choice.query && $("answers").hidden ? `${count} found` : "";
}

fillKinds();
for (const tab of tabs) tab.addEventListener("click", () => showTab(tab.getAttribute("aria-controls")));
for (const button of document.querySelectorAll(".evidence")) {
  button.addEventListener("click", () => select(cuesById.get(button.dataset.cue), Number(button.dataset.start)));
}
for (const gesture of ["wheel", "touchmove"]) {
  $("script").addEventListener(gesture, () => (scrolledAt = performance.now()), { passive: true });
}
$("cue-scroll").addEventListener("scroll", drawCues);
on("time", followScript);
on("seek", () => (scrolledAt = -Infinity));
on("filter", () => {
  fillScript();
  fillCues();
  countMatches();
});
on("select", () => {
  const place = shownCues.indexOf(choice.selected);
  if (place >= 0) scrollToShow($("cue-scroll"), place * CUE_HEIGHT, CUE_HEIGHT);
  drawCues();
});
