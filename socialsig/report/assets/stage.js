// What is drawn over the recording: faces, gaze, captions, and what is absent or unobserved just now.

const LONGEST_STEP = 0.35;

/** A face's measurements at `time`, between two samples; null where it was not measured. */
function faceAt(face, time) {
  const next = countUpTo(face.times, time);
  const reach = Math.max(LONGEST_STEP, 1.5 * face.step);
  const [before, after] = [face.times[next - 1] ?? -Infinity, face.times[next] ?? Infinity];
  const nearest = time - before <= after - time ? next - 1 : next;
  if (!(Math.abs(face.times[nearest] - time) <= reach / 2)) return null;
  // A face that jumps by its own width was cut to, and did not travel.
  const smooth = after - before <= reach && Math.abs(face.x[next] - face.x[next - 1]) < face.width[next];
  const share = (time - before) / (after - before);
  const value = (values) => (smooth ? values[next - 1] + share * (values[next] - values[next - 1]) : values[nearest]);
  return Object.fromEntries(["x", "y", "width", "height", "gaze_yaw", "gaze_pitch"].map((name) => [name, value(face[name])]));
}

function textOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? colours.ink : "white";
}

/** Stroke the path twice, so that it shows on any picture. */
function outlined(pen, colour, width) {
  for (const [style, thickness] of [["#ffffffb0", width + 2], [colour, width]]) {
    [pen.strokeStyle, pen.lineWidth] = [style, thickness];
    pen.stroke();
  }
}

function drawGaze(pen, face, colour) {
  const [yaw, pitch] = [face.gaze_yaw, face.gaze_pitch].map((degrees) => (degrees * Math.PI) / 180);
  if (Number.isNaN(yaw + pitch)) return;
  const [x, y, length] = [face.x + face.width / 2, face.y + face.height * 0.36, face.width * 1.4];
  const [dx, dy] = [length * Math.sin(yaw) * Math.cos(pitch), -length * Math.sin(pitch)];
  const [angle, barb] = [Math.atan2(dy, dx), Math.min(9, Math.hypot(dx, dy) / 2)];
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(x + dx, y + dy);
  for (const turn of [-0.5, 0.5]) {
    pen.moveTo(x + dx, y + dy);
    pen.lineTo(x + dx - barb * Math.cos(angle + turn), y + dy - barb * Math.sin(angle + turn));
  }
  outlined(pen, colour, 2.5);
}

const doing = (cue) => cue.doing ?? (cue.row !== "interpreted" && kinds.get(cue.kind).doing);

function drawFace({ pen, width, height }, face, person, own) {
  const speaking = own.some((cue) => cue.kind === "speech");
  pen.beginPath();
  pen.roundRect(face.x, face.y, face.width, face.height, 6);
  outlined(pen, person.colour, speaking ? 3.5 : 1.5);
  if (!own.some((cue) => cue.kind === "unobserved_gaze")) drawGaze(pen, face, person.colour);
  const states = new Set(own.filter(passes).map(doing));
  const text = [person.name, speaking && "speaking", ...states].filter(Boolean).join(" · ");
  pen.font = font(12, "600");
  const length = pen.measureText(text).width + 14;
  const left = clamp(face.x + (face.width - length) / 2, 0, width - length);
  const top = face.y + face.height + 26 < height ? face.y + face.height + 6 : Math.max(0, face.y - 26);
  pen.fillStyle = person.colour;
  pen.beginPath();
  pen.roundRect(left, top, length, 20, 5);
  pen.fill();
  pen.fillStyle = textOn(person.colour);
  pen.fillText(text, left + 7, top + 10.5);
}

function drawOverlay(active) {
  const sheet = surface($("overlay"));
  const scale = Math.min(sheet.width / data.size[0], sheet.height / data.size[1]);
  const [left, top] = [(sheet.width - data.size[0] * scale) / 2, (sheet.height - data.size[1] * scale) / 2];
  sheet.pen.lineCap = "round";
  for (const person of $("show-faces").checked ? people : []) {
    const face = !choice.hiddenPeople.has(person) && faceAt(person.face, player.time);
    if (!face) continue;
    const box = { x: left + face.x * scale, y: top + face.y * scale, width: face.width * scale, height: face.height * scale };
    drawFace(sheet, { ...face, ...box }, person, active.filter((cue) => cue.person === person));
  }
}

const voiceTiles = new Map();
for (const person of data.size ? [] : people) {
  const initials = /^P\d+$/.test(person.name) ? person.name : [...person.name][0];
  const name = element("span", "who", initials === person.name ? "" : person.name);
  voiceTiles.set(person, coloured(element("div", "voice", element("b", "", initials), name), person));
  $("voices").append(voiceTiles.get(person));
}

let announced = "";

function announce(active) {
  const isHole = (cue) => cue.row === "unobserved" && !cue.person && cue.end - cue.start < duration - 0.01;
  const told = active.filter((cue) => isHole(cue) || (cue.row === "absence" && passes(cue))).slice(0, 3);
  const key = told.map((cue) => cue.id).join();
  if (key === announced) return;
  announced = key;
  $("now").replaceChildren(...told.map((cue) => element("p", cue.row === "absence" ? "absent" : "", cue.text ?? spelled(cue.kind))));
}

function drawStage() {
  const active = cueIndex.at(player.time);
  if (data.size) drawOverlay(active);
  for (const [person, tile] of voiceTiles) {
    tile.classList.toggle("speaking", active.some((cue) => cue.kind === "speech" && cue.person === person));
  }
  announce(active);
  const sentence = $("show-captions")?.checked === false ? null : active.findLast((cue) => cue.kind === "sentence");
  const caption = sentence ? `${sentence.person?.name ?? "Someone"}: ${sentence.text}` : "";
  if ($("caption").textContent !== caption) $("caption").textContent = caption;
  $("time").textContent = clock(player.time);
}

on("time", drawStage);
on("filter", drawStage);
new ResizeObserver(drawStage).observe($("stage"));
