// The People tab: rename and merge people, and say whose each voice and face is.

function showPart({ start, end, box }) {
  if (!box) return player.playFrom(start, Math.min(end, start + 6));
  spot = { time: start, x: box[0], y: box[1], width: box[2], height: box[3] };
  player.pause();
  player.seek(start);
}

function partRow(part) {
  const special = [["own", "a person of its own"], ...(part.box ? [["", "nobody's"]] : [])];
  const owner = kept(menu(`Whose ${part.name} is`, [...peopleChoices(), ...special], part.person), `owner ${part.name}`);
  const move = () => {
    const how = owner.value === "own" ? { do: "unlink" } : owner.value ? { do: "link", person: owner.value } : { do: "ignore" };
    if (owner.value !== part.person) correct(`Make ${part.name} ${owner.selectedOptions[0].text}`, { ...how, part: part.name });
  };
  return form("row", move, button(`${part.box ? "See" : "Hear"} ${part.name}`, () => showPart(part)), "is", owner, submitButton("Link"));
}

function personCard(person) {
  const name = kept(textBox(`The name of ${person.id}`, person.name, { required: true, maxLength: 100 }), `name ${person.id}`);
  const rename = () => correct(`Rename ${person.name} to ${name.value}`, { do: "rename", person: person.id, name: name.value });
  const rows = [form("row", rename, dot(person), name, submitButton("Rename"))];
  if (people.length > 1) {
    const other = kept(menu(`Who ${person.name} is the same as`, peopleChoices(people.filter((each) => each !== person))), `merge ${person.id}`);
    const merge = () => correct(`Merge ${person.name} into ${other.selectedOptions[0].text}`, { do: "merge", person: person.id, into: other.value });
    rows.push(form("row", merge, "is the same as", other, submitButton("Merge")));
  }
  const card = element("article", "person", ...rows, ...data.parts.filter((part) => part.person === person.id).map(partRow));
  card.dataset.id = person.id;
  return card;
}

function drawPeople() {
  const unowned = data.parts.filter((part) => !part.person).map(partRow);
  const others = unowned.length ? element("article", "person", element("h3", "", "Faces that are nobody's"), ...unowned) : "";
  const hint = element("p", "empty", "Where one voice is two people, select a line of the second and give it to someone new.");
  refill($("people"), ...people.map(personCard), others, hint);
}

on("data", drawPeople);
