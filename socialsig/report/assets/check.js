// The blind check: plays sampled moments, and takes a yes, a no or a can't tell for each.

const VERDICTS = { yes: "Yes", no: "No", unsure: "Can't tell" };
// The name outlasts a reload, but is not in the address, which a coder might pass on.
const NAME_KEY = `coder ${location.search}`;
const video = $("clip");

let [coder, moments, position] = ["", [], 0];
/** The moment on the screen. It is made anew at each showing, so a verdict counts only once this showing was `seen`. */
let shown = null;

function fail(message = "") {
  Object.assign($("failure"), { textContent: message, hidden: !message });
}

function display(section) {
  for (const name of ["setup", "judging", "finished"]) $(name).hidden = name !== section;
  $("signed").hidden = section === "setup";
  shown = null;
  video.removeAttribute("src");
  video.load();
  fail();
}

async function begin(name) {
  try {
    moments = await requestJson("/check/moments", { query: { coder: name } });
  } catch (refusal) {
    return fail(refusal.message);
  }
  $("name").textContent = coder = name;
  sessionStorage.setItem(NAME_KEY, name);
  document.activeElement.blur();
  goTo(nextOpen(0));
}

function askForName() {
  sessionStorage.removeItem(NAME_KEY);
  moments.forEach(unload);
  moments = [];
  display("setup");
  $("coder").select();
}

const nextOpen = (from) => [...moments, {}].findIndex((moment, index) => index >= from && !moment.judged);
const fetchClip = async (path, { place }) => URL.createObjectURL(await (await request(path, { query: { place } })).blob());

/** A moment's question and clip. They are kept while it is near, and asked for again after a failure. */
function load(moment) {
  moment.loading ??= requestJson("/check/question", { query: { place: moment.place } })
    .then(async (question) => ({ ...question, clip: await fetchClip("/check/clip", moment) }))
    .catch((refusal) => {
      moment.loading = null;
      return { refusal };
    });
  return moment.loading;
}

function unload(moment) {
  moment.loading?.then(({ clip, voiceClip }) => [clip, voiceClip].forEach((address) => URL.revokeObjectURL(address)));
  moment.loading = null;
}

async function goTo(wanted) {
  position = clamp(wanted, 0, moments.length);
  if (position === moments.length) return finish();
  display("judging");
  const showing = (shown = { moment: moments[position], loaded: null, seen: false, saving: false });
  const next = moments[nextOpen(position + 1)];
  moments.filter((moment, index) => Math.abs(index - position) > 1 && moment !== next).forEach(unload);
  draw();
  const loaded = await load(showing.moment);
  if (shown !== showing) return;
  if (loaded.refusal) return cannotPlay(loaded.refusal.message);
  shown.loaded = loaded;
  play(loaded.clip);
  if (next) load(next);
}

function finish() {
  display("finished");
  const open = moments.filter((moment) => !moment.judged).length;
  $("done").textContent = `You have judged ${open ? `${moments.length - open} of the` : "all"} ${moments.length} clips.`;
  $("left").textContent = open ? "To try the others again, load this page again." : "Thank you. You can close this page.";
}

function cannotPlay(why) {
  shown.failed = true;
  fail(`This clip cannot be played. ${why}`);
  draw();
}

function play(address) {
  if (video.src !== address) video.src = address;
  video.currentTime = 0;
  // After a reload, a browser may wait for a press before it plays sound.
  video.play().catch(draw);
  draw();
}

const isOnMoment = () => Boolean(shown?.loaded) && video.src === shown.loaded.clip;
const replay = () => (shown?.loaded ? play(shown.loaded.clip) : shown?.failed && goTo(position));
const toggle = () => (!video.paused ? video.pause() : isOnMoment() && !video.ended ? video.play().catch(draw) : replay());
const skip = () => (shown?.moment.judged || shown?.failed) && goTo(position + 1);
const back = () => $("setup").hidden && position > 0 && goTo(position - 1);

async function playVoice() {
  const showing = shown;
  if (!showing?.loaded?.voice) return;
  try {
    showing.loaded.voiceClip ??= await fetchClip("/check/voice", showing.moment);
    if (shown === showing) play(showing.loaded.voiceClip);
  } catch (refusal) {
    fail(`The voice cannot be played. ${refusal.message}`);
  }
}

async function judge(verdict) {
  const showing = shown;
  if (!showing?.seen || showing.saving) return;
  showing.saving = true;
  try {
    await request("/check/judge", { body: { coder, place: showing.moment.place, verdict } });
    Object.assign(showing.moment, { judged: true, verdict });
    if (shown === showing) goTo(nextOpen(position + 1));
  } catch (refusal) {
    fail(`"${VERDICTS[verdict]}" was not saved. ${refusal.message} Then press it again.`);
    Object.assign(showing, { saving: false, failed: refusal.status === 404 });
    draw();
  }
}

function stateOf({ moment, loaded, seen, failed }) {
  if (failed) return "";
  if (!loaded) return "Loading…";
  if (!isOnMoment()) return "This is the speaker who is meant. The clip follows.";
  if (!seen) return video.paused ? "Press R to play the clip." : "You can answer once the yellow part has played.";
  return moment.judged ? "You have answered this one. A new answer replaces that." : "Answer for the yellow part only.";
}

function draw() {
  if (!shown) return;
  const { moment, loaded } = shown;
  const [start, end] = isOnMoment() ? loaded.marked : [0, 0];
  const percent = (time) => `${(100 * time) / video.duration || 0}%`;
  shown.seen ||= isOnMoment() && (video.currentTime >= end || video.ended);
  const texts = { progress: `Clip ${position + 1} of ${moments.length}`, asked: loaded?.text, hint: loaded?.hint, state: stateOf(shown) };
  texts.skip = shown.failed ? "Skip it" : "Keep my answer";
  for (const [id, text = ""] of Object.entries(texts)) if ($(id).textContent !== text) $(id).textContent = text;
  for (const verdict of Object.keys(VERDICTS)) {
    $(verdict).disabled = !shown.seen;
    $(verdict).setAttribute("aria-pressed", moment.verdict === verdict);
  }
  $("whose").hidden = !loaded?.voice;
  $("skip").hidden = !(moment.judged || shown.failed);
  $("back").disabled = position === 0;
  $("sound-only").hidden = !video.readyState || video.videoWidth > 0;
  $("screen").classList.toggle("inside", video.currentTime >= start && video.currentTime < end);
  Object.assign($("marked").style, { left: percent(start), width: percent(end - start) });
  $("position").style.left = percent(video.currentTime);
  if (!video.paused) drawSoon();
}

const drawSoon = perFrame(draw);

for (const event of ["loadedmetadata", "play", "pause", "timeupdate"]) video.addEventListener(event, draw);
video.addEventListener("ended", () => isOnMoment() || replay());
video.addEventListener("error", () => shown?.loaded && cannotPlay("This browser cannot decode it. Try Chrome or Firefox."));
// What plays in a hidden tab has not been seen.
document.addEventListener("visibilitychange", () => document.hidden && video.pause());

$("setup").addEventListener("submit", (event) => {
  event.preventDefault();
  begin($("coder").value.trim());
});
const clicks = { rename: askForName, replay, back, last: back, skip, voice: playVoice, screen: toggle };
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
for (const verdict of Object.keys(VERDICTS)) $(verdict).addEventListener("click", () => judge(verdict));
listenTo({
  y: () => judge("yes"),
  n: () => judge("no"),
  c: () => judge("unsure"),
  r: replay,
  v: playVoice,
  " ": toggle,
  arrowleft: back,
  arrowright: skip,
});

$("coder").value = sessionStorage.getItem(NAME_KEY) ?? "";
if ($("coder").value) begin($("coder").value);
