// What is drawn over the recording: faces, gaze, captions, and what is absent or unobserved just now.

function textOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? colours.ink : "white";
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
  frame(pen, face, person.colour, speaking ? 3.5 : 1.5);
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

/** A face track that the reader has asked to see, which may be nobody's. */
let spot = null;

function drawOverlay(active) {
  const sheet = surface($("overlay"));
  sheet.pen.lineCap = "round";
  for (const person of state.faces ? people : []) {
    const face = !isHidden(person) && faceAt(person.face, player.time);
    if (face) drawFace(sheet, onSheet(sheet, face), person, active.filter((cue) => cue.person === person));
  }
  if (Math.abs(spot?.time - player.time) < 0.05) frame(sheet.pen, onSheet(sheet, spot), "#f7e463", 5);
}

let voiceTiles = new Map();

function fillVoices() {
  const tile = (person) => {
    const initials = /^P\d+$/.test(person.name) ? person.name : [...person.name][0];
    const name = element("span", "who", initials === person.name ? "" : person.name);
    return coloured(element("div", "voice", element("b", "", initials), name), person);
  };
  voiceTiles = new Map(people.map((person) => [person, tile(person)]));
  $("voices").replaceChildren(...voiceTiles.values());
}

let announced = "";

function announce(active) {
  const isHole = (cue) => cue.row === "unobserved" && !cue.person && cue.end - cue.start < duration - 0.01;
  const told = active.filter((cue) => isHole(cue) || (cue.row === "absence" && passes(cue))).slice(0, 3);
  const key = told.map((cue) => cue.id + cue.text).join();
  if (key === announced) return;
  announced = key;
  $("now").replaceChildren(...told.map((cue) => element("p", cue.row === "absence" ? "absent" : "", cue.text ?? spelled(cue.kind))));
}

function drawStage() {
  const active = cueIndex.at(player.time);
  if (pictureSize) drawOverlay(active);
  for (const [person, tile] of voiceTiles) {
    tile.classList.toggle("speaking", active.some((cue) => cue.kind === "speech" && cue.person === person));
  }
  announce(active);
  const sentence = state.captions && active.findLast((cue) => cue.kind === "sentence" && !isHidden(cue.person));
  const caption = sentence ? `${sentence.person?.name ?? "Someone"}: ${sentence.text}` : "";
  if ($("caption").textContent !== caption) $("caption").textContent = caption;
  $("time").textContent = clock(player.time);
}

if (!pictureSize) on("data", fillVoices);
for (const event of ["time", "filter", "state"]) on(event, drawStage);
new ResizeObserver(drawStage).observe($("stage"));
