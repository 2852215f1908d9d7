// The timeline's data, what the reader has chosen to see of it, and small helpers.
// Text reaches the page only as text nodes or canvas text, never as markup.

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const spelled = (kind) => kind.replaceAll("_", " ");
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function coloured(made, person) {
  made.style.setProperty("--colour", person.colour);
  return made;
}

const dot = (person) => coloured(element("i", "dot"), person);

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** How many of the sorted `values` are at most `limit`. */
function countUpTo(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Things with a start and an end, in order of start, found by time without a full scan. */
class TimeIndex {
  constructor(items) {
    let reach = -Infinity;
    this.items = items;
    this.starts = items.map((item) => item.start);
    this.reaches = items.map((item) => (reach = Math.max(reach, item.end)));
  }

  between(start, end) {
    const near = this.items.slice(countUpTo(this.reaches, start - 1e-9), countUpTo(this.starts, end));
    return near.filter((item) => item.end >= start);
  }

  at(time) {
    // A browser can land a hair before the time that it was sent to.
    return this.between(time + 0.002, time + 0.002);
  }
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

function unpacked({ step, milliseconds, columns }) {
  const signal = { step, times: Float64Array.from(new Int32Array(bytesOf(milliseconds).buffer), (ms) => ms / 1000) };
  for (const [name, [scale, values]] of Object.entries(columns)) {
    signal[name] = new Float32Array(new Int16Array(bytesOf(values).buffer)).map((v) => (v === -32768 ? NaN : v / scale));
  }
  return signal;
}

const data = JSON.parse($("data").textContent);
const { people, cues, lines, lanes, colours } = data;
const kinds = new Map(data.kinds.map((kind) => [kind.name, kind]));
const duration = Math.max(data.duration, 0.1);
const everyone = { name: "Everyone", colour: "#8b93a1" };

for (const item of [...cues, ...lines, ...lanes]) item.person = people[item.person];
for (const cue of cues) cue.target = people[cue.target];
for (const line of lines) line.cues = line.cues.map((place) => cues[place]);
for (const person of people) {
  person.face = unpacked(person.face);
  person.pitch = unpacked(person.pitch);
  person.words = new TimeIndex(person.words.map(([start, end, text]) => ({ start, end, text })));
  person.sentences = new TimeIndex(cues.filter((cue) => cue.kind === "sentence" && cue.person === person));
}
for (const row of lanes.flatMap((lane) => lane.rows)) {
  row.cues = new TimeIndex(row.cues.map((place) => cues[place]));
  row.unobserved = new TimeIndex(row.unobserved.map(([start, end]) => ({ start, end })));
}
const cueIndex = new TimeIndex(cues);
const cuesById = new Map(cues.map((cue) => [cue.id, cue]));
const absences = cues.filter((cue) => cue.row === "absence");

/** What a cue claims, in words. */
function described(cue) {
  const names = [cue.person?.name, cue.target?.name].filter(Boolean).join(kinds.get(cue.kind).mutual ? " and " : " → ");
  if (!cue.text) return [names, cue.label].filter(Boolean).join(", ");
  return cue.person && !cue.text.includes(cue.person.name) ? `${cue.person.name}: ${cue.text}` : cue.text;
}

const events = new EventTarget();
const on = (name, listener) => events.addEventListener(name, () => listener());
const emit = (name) => events.dispatchEvent(new Event(name));

/** Changing these is followed by the event "filter", and `selected` by "select". */
const choice = { hiddenPeople: new Set(), hiddenRows: new Set(), leastConfidence: 0, query: "", selected: null };

const passes = (cue) =>
  !choice.hiddenRows.has(cue.row) &&
  !(choice.hiddenPeople.has(cue.person) && cue.row !== "silence") &&
  !(cue.confidence < choice.leastConfidence);

const matches = (item) => (item.searched ??= folded(item.kind ? `${spelled(item.kind)} ${described(item)}` : item.text)).includes(choice.query);

/** A canvas's context, sized to its box and scaled so that a unit is a CSS pixel. */
function surface(canvas) {
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  const size = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(ratio, ratio);
  pen.textBaseline = "middle";
  return { pen, width, height };
}

const fontFamily = getComputedStyle(document.body).fontFamily;
const font = (size, style = "") => `${style} ${size}px ${fontFamily}`;

/** `draw`, put off until the next frame however often it is asked for. */
function perFrame(draw) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      draw();
    });
  };
}
