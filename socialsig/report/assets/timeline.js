// Lays out the lanes, and lets the reader zoom, pan, point and click in them.

const ROW_HEIGHTS = { absence: 18, speech: 20, pitch: 24, smile: 16, gaze: 15, head: 14, face: 14 };
// Without a picture there is more room, and the voice is all there is to see.
if (!pictureSize) Object.assign(ROW_HEIGHTS, { absence: 20, silence: 20, speech: 28, pitch: 56 });
const USUAL_ROW_HEIGHT = 16;
const LANE_PADDING = 4; // As in .lane-label.

let layout = [];
const repaint = perFrame(() => {
  paintLanes(layout);
  movePlayheads();
});

function layOut() {
  let top = 0;
  layout = [];
  for (const lane of lanes) {
    const shown = lane.rows.filter((row) => !state.norow.includes(row.name));
    if (isHidden(lane.person) || !shown.length) continue;
    let y = top + LANE_PADDING;
    const rows = shown.map((row) => {
      const height = ROW_HEIGHTS[row.name] ?? USUAL_ROW_HEIGHT;
      return { ...row, top: (y += height) - height, height };
    });
    layout.push({ person: lane.person, rows, top, height: y + LANE_PADDING - top });
    top = y + LANE_PADDING;
  }
  $("lanes").style.height = `${top}px`;
  $("labels").replaceChildren(...layout.map(laneLabel));
  repaint();
  paintOverview();
}

function laneLabel({ person = everyone, rows, height }) {
  const titles = rows.map((row) => {
    const title = element("div", "", row.title);
    title.dataset.row = row.name;
    title.style.height = `${row.height}px`;
    return title;
  });
  const made = element("div", "lane-label", element("span", "who", dot(person), person.name), element("div", "", ...titles));
  made.title = made.dataset.person = person.name;
  made.style.height = `${height}px`;
  return made;
}

function setView(start, length = state.zoom) {
  view.start = start;
  update({ zoom: length >= duration ? duration : Number(Math.max(length, SHORTEST_VIEW).toFixed(3)) });
}

function showView() {
  const length = view.end - view.start;
  view.start = clamp(view.start, 0, duration - length);
  Object.assign($("lanes").dataset, { start: view.start, end: view.end });
  Object.assign($("window").style, { left: `${(100 * view.start) / duration}%`, width: `${(100 * length) / duration}%` });
  $("window").hidden = state.zoom >= duration;
  repaint();
}

const inView = (time) => time >= view.start && time <= view.end;

function zoom(factor, around = inView(player.time) ? player.time : (view.start + view.end) / 2) {
  const length = view.end - view.start;
  const wanted = clamp(length / factor, SHORTEST_VIEW, duration);
  setView(around - ((around - view.start) * wanted) / length, wanted);
}

function movePlayheads() {
  $("playhead").style.transform = `translateX(${view.x(player.time)}px)`;
  $("overview-head").style.transform = `translateX(${(player.time / duration) * overviewWidth}px)`;
}

function reveal(lead) {
  const length = view.end - view.start;
  if (!inView(player.time)) setView(player.time - lead * length);
}

function cueAt({ offsetX, offsetY }) {
  const row = layout.flatMap((lane) => lane.rows).find((row) => offsetY >= row.top && offsetY < row.top + row.height);
  if (!row) return {};
  const time = view.time(offsetX);
  const within = (slack) => row.cues.between(time - slack, time + slack).filter(isSureEnough);
  const near = within(0).length ? within(0) : within(3 / view.scale);
  const cue = near.sort((one, other) => one.end - one.start - (other.end - other.start))[0];
  return { cue, hole: row.unobserved.at(time)[0] };
}

function tipOf(cue) {
  const { when, claim, prompt, grounds } = details(cue);
  const title = element("p", "", element("strong", "", kindOf(cue)), `  ${when}`);
  return [title, element("p", "", claim), element("p", "muted", prompt), element("p", "muted", grounds)];
}

function showTip(event) {
  const { cue, hole } = cueAt(event);
  const tip = $("tip");
  tip.hidden = !cue && !hole;
  if (tip.hidden) return;
  tip.replaceChildren(...(cue ? tipOf(cue) : [`Not observed from ${clock(hole.start)} to ${clock(hole.end)}`]));
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - 360)}px`;
  tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 12)}px`;
}

/** Call `move` for the press and for every move until the release. */
function onDrag(target, move) {
  target.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    target.setPointerCapture(event.pointerId);
    move(event, true);
  });
  target.addEventListener("pointermove", (event) => target.hasPointerCapture(event.pointerId) && move(event, false));
}

let grab = { moved: false };
onDrag($("lanes"), (event, pressed) => {
  if (pressed) grab = { x: event.clientX, start: view.start, moved: false };
  grab.moved ||= Math.abs(event.clientX - grab.x) > 4;
  if (grab.moved) setView(grab.start - (event.clientX - grab.x) / view.scale);
});
onDrag($("ruler"), (event) => player.seek(view.time(clamp(event.offsetX, 0, view.width))));
onDrag($("overview"), (event) => player.seek((event.offsetX / overviewWidth) * duration));

onDrag($("divider"), (event) => {
  const height = $("timeline").getBoundingClientRect().bottom - event.clientY - 5;
  $("timeline").style.maxHeight = `${Math.max(height, 0)}px`;
});

$("lanes").addEventListener("click", (event) => {
  const { cue } = cueAt(event);
  if (!grab.moved) select(cue, cue?.start ?? view.time(event.offsetX));
});
$("lanes").addEventListener("pointermove", showTip);
$("lanes").addEventListener("pointerleave", () => ($("tip").hidden = true));
$("lanes").addEventListener(
  "wheel",
  (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), view.time(event.offsetX));
    else if (sideways) setView(view.start + (event.deltaX || event.deltaY) / view.scale);
    else return;
    event.preventDefault();
  },
  { passive: false },
);

let overviewWidth = 1;
let wasInView = true;
on("seek", () => reveal(0.3));
on("time", () => {
  // Turn the page when the playhead runs off it, but leave a reader who has panned away where they are.
  if (wasInView || !player.playing) reveal(0.05);
  wasInView = inView(player.time);
  movePlayheads();
});
for (const gesture of ["pointermove", "wheel"]) $("lanes").addEventListener(gesture, () => (wasInView = inView(player.time)));
on("select", () => {
  const [row] = selected() ? rowsOf(layout, selected()) : [];
  const box = $("lanes-scroll");
  if (row && !isRefreshing) box.scrollTop = clamp(box.scrollTop, $("ruler").clientHeight + row.top + row.height - box.clientHeight, row.top);
  repaint();
});
on("filter", layOut);
on("state", showView);
new ResizeObserver(() => {
  overviewWidth = $("overview").clientWidth;
  paintOverview();
  repaint();
}).observe($("lane-track"));
