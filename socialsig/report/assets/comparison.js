// The corpus page's comparison. It groups the points as study/groups.py does, which also gives every interval.

const study = JSON.parse(document.getElementById("study").textContent);
const [measureMenu, ...columnMenus] = document.querySelectorAll("#comparison select");
const ROW = 44;
const FIGURE_KEY = "● a recording; ◆ mean, with its 95 % interval; (n) recordings";

function made(tag, attributes = {}, ...children) {
  const drawn = ["svg", "line", "circle", "path", "text", "title", "a"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function median(values) {
  const sorted = Float64Array.from(values).sort(), middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

// Groups that differ only in the first column follow each other.
function grouped(measure, by, intervals) {
  const groups = new Map(), keyOf = (cells) => JSON.stringify(by.toSorted((one, other) => one - other).map((column) => cells[column]));
  for (const { cells } of study.people) {
    const levels = by.map((column) => cells[column]);
    if (!levels.includes(null)) groups.set(keyOf(cells), { levels, found: new Map(), ends: [] });
  }
  for (const [levels, ends] of intervals) groups.get(JSON.stringify(levels)).ends = ends;
  let leftOut = 0;
  for (const [places, own] of measure.values) {
    const people = places.map((place) => study.people[place]), recording = people[0].cells.at(-1);
    const keys = new Set(people.map(({ cells }) => keyOf(cells)).filter((key) => groups.has(key)));
    if (!keys.size) leftOut += own.length;
    for (const key of keys) {
      const { found } = groups.get(key), earlier = found.get(recording) ?? { names: [], values: [] };
      const names = people.filter(({ cells }) => keyOf(cells) === key).map(({ name }) => name);
      found.set(recording, { names: [...new Set([...earlier.names, ...names])], values: earlier.values.concat(own) });
    }
  }
  const pooled = measure.pooled === "median" ? median : mean;
  for (const group of groups.values()) {
    group.points = new Map([...group.found].map(([recording, own]) => [recording, pooled(own.values)]));
    group.mean = mean([...group.points.values()]);
    group.count = [...group.found.values()].reduce((sum, { values }) => sum + values.length, 0);
    group.ranks = by.map((column, place) => study.levels[column].indexOf(group.levels[place]));
  }
  const order = (one, other) => (one.ranks[1] ?? 0) - (other.ranks[1] ?? 0) || one.ranks[0] - other.ranks[0];
  return [[...groups.values()].sort(order), leftOut];
}

function ticksFor(least, most) {
  const rough = (most - least || Math.abs(most) || 1) / 6, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(least / step), count = Math.max(Math.ceil(most / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, place) => Number(((first + place) * step).toPrecision(10)));
}

function figureOf(groups, measure, number) {
  const values = groups.flatMap((group) => [...group.points.values(), ...group.ends]);
  const ticks = ticksFor(Math.min(...values), Math.max(...values));
  const label = (group) => group.levels.toReversed().map((cell) => cell.replace(/^(.{23}).{2,}/u, "$1…")).join(" · ") + ` (${group.points.size})`;
  const left = 24 + 7 * Math.max(...groups.map((group) => label(group).length));
  const x = (value) => left + ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (660 - left);
  const row = groups.some((group) => group.points.size > 1) ? (groups.length > 12 ? 34 : ROW) : ROW / 2, bottom = groups.length * row + 8;
  const colours = study.levels[columnMenus[0].value].length <= study.colours.length ? study.colours : [];
  const recordings = study.levels.at(-1), lines = [], marks = [];
  // A recording keeps its height within each row, so that the lines do not cross needlessly.
  const shift = (recording) => ((recordings.indexOf(recording) * 0.618) % 1 - 0.5) * (row - ROW / 2) * 0.8;
  groups.forEach((group, place) => {
    const y = place * row + 16, below = 0.38 * row;
    const block = groups.filter((other) => other.levels[1] === group.levels[1]);
    const before = block.length === 2 && block[1] === group ? block[0].points : new Map();
    marks.push(made("text", { x: left - 14, y: y + 4, "text-anchor": "end" }, label(group)));
    if (!group.points.size) marks.push(made("text", { x: left + 6, y: y + 4, class: "faint" }, "not measured"));
    for (const [recording, value] of group.points) {
      const { names, values: own } = group.found.get(recording), cy = y + shift(recording);
      const tip = made("title", {}, `${recording}, ${names.join("; ")}: ${number(value)} (n = ${own.length})`);
      const dot = made("circle", { cx: x(value), cy, r: 4.5, fill: colours[group.ranks[0]] ?? study.colours[0] }, tip);
      const href = study.links[recordings.indexOf(recording)];
      marks.push(href ? made("a", { href }, dot) : dot);
      if (before.has(recording)) lines.push(made("line", { x1: x(before.get(recording)), y1: cy - row, x2: x(value), y2: cy }));
    }
    const [low, high] = group.ends.map(x);
    if (high > low) marks.push(made("path", { d: `M${low} ${y + below}H${high}` }));
    if (group.points.size > 1) marks.push(made("path", { d: `M${x(group.mean) - 4} ${y + below}l4 -4 4 4 -4 4z` }));
  });
  const axis = ticks.flatMap((tick) => [
    made("line", { x1: x(tick), x2: x(tick), y1: 0, y2: bottom, class: "rule" }),
    made("text", { x: x(tick), y: bottom + 15, "text-anchor": "middle", class: "faint" }, tick),
  ]);
  const title = made("text", { x: (left + 660) / 2, y: bottom + 35, "text-anchor": "middle" }, measure.label);
  return made("svg", { viewBox: `0 0 690 ${bottom + 42}`, "aria-label": measure.label }, ...axis, ...lines, ...marks, title);
}

function tableOf(headings, rows, texts) {
  const row = (tag, cells) => made("tr", {}, ...cells.map((cell, place) => made(tag, place < texts ? { class: "text" } : {}, cell)));
  return made("table", {}, made("thead", {}, row("th", headings)), made("tbody", {}, ...rows.map((cells) => row("td", cells))));
}

/** As `csv_text` in results/tabular.py: text that a spreadsheet would take for a formula gets an apostrophe in front. */
function csvOf(rows) {
  function cell(value) {
    if (typeof value !== "string") return Number.isFinite(value) ? Number(value.toFixed(4)) : "";
    const text = (/^([\t\r]|\s*[-=+@])/.test(value) ? `'${value}` : value).replace(/\r\n?/g, "\n");
    return /[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  return rows.map((row) => `${row.map(cell).join(",")}\n`).join("");
}

/** The figure as a file: with its styles and its key, and without its links and tips, which hold the token and names. */
function svgFile() {
  const shown = document.querySelector("#plot svg"), copy = shown.cloneNode(true);
  const [originals, copies] = [shown, copy].map((svg) => svg.querySelectorAll("text, line, path, circle"));
  originals.forEach((original, place) => {
    const style = getComputedStyle(original);
    for (const name of ["fill", "fill-opacity", "stroke", "stroke-width", "font-size"]) copies[place].setAttribute(name, style.getPropertyValue(name));
  });
  for (const link of copy.querySelectorAll("a")) link.replaceWith(...link.children);
  for (const tip of copy.querySelectorAll("title")) tip.remove();
  const { width, height } = shown.viewBox.baseVal;
  copy.append(made("text", { x: width - 30, y: height + 12, "text-anchor": "end", "font-size": 11 }, FIGURE_KEY));
  const whole = { viewBox: `0 0 ${width} ${height + 20}`, width, height: height + 20, "font-family": "Helvetica, Arial, sans-serif" };
  for (const [name, value] of Object.entries(whole)) copy.setAttribute(name, value);
  // XML cannot hold control characters.
  return new XMLSerializer().serializeToString(copy).replace(/[\0-\x1f]/g, " ");
}

/** Have the download buttons save the comparison that is shown. */
function offerFiles(measure, names, groups, estimates) {
  const naming = ["recording", "person"].filter((name) => !names.includes(name));
  const headings = (ours) => [...names.map((name) => (ours.includes(name) ? `design_${name}` : name)), ...ours];
  const means = groups.map(({ levels, points, count, mean, ends }) => [...levels, points.size, count, mean, ends[0], ends[1]]);
  const points = groups.flatMap((group) => [...group.found].map(([recording, { names: people, values }]) => {
    const named = { recording, person: people.join("; ") };
    return [...group.levels, ...naming.map((name) => named[name]), group.points.get(recording), values.length];
  }));
  const contrasts = [["difference", estimates.differences], ["interaction", estimates.interactions]].flatMap(([sort, rows = []]) =>
    rows.map(([label, paired, value, ends]) => [sort, label, paired, value, ends[0], ends[1]]));
  const pdf = async () => (await request("/figure", { query: { measure: measure.name, by: names.join(",") } })).blob();
  const files = {
    svg: [".svg", points, svgFile],
    pdf: [".pdf", points, pdf],
    means: [".csv", means, () => csvOf([headings(["recordings", "n", "mean", "low", "high"]), ...means])],
    differences: ["-differences.csv", contrasts, () => csvOf([["contrast", "between", "paired", "mean", "low", "high"], ...contrasts])],
    points: ["-points.csv", points, () => csvOf([headings([...naming, "value", "n"]), ...points])],
  };
  for (const button of document.querySelectorAll("[data-file]")) {
    const [ending, rows, content] = files[button.dataset.file], failure = document.getElementById("download-failure");
    button.disabled = !rows.length;
    button.onclick = async () => {
      try {
        saveAs(`${measure.name}-by-${names.join("-")}${ending}`, await content());
        failure.textContent = "";
      } catch (refusal) {
        failure.textContent = `The file could not be made. ${refusal.message}`;
      }
    };
  }
}

function showComparison() {
  const measure = study.measures[measureMenu.value];
  const by = [...new Set(columnMenus.map((menu) => menu.value).filter(Boolean))], names = by.map((each) => study.columns[each]);
  const estimates = study.estimates[by.toSorted((one, other) => one - other)]?.[measureMenu.value] ?? {};
  const [groups, leftOut] = grouped(measure, by, estimates.intervals ?? []);
  const sizes = groups.map((group) => group.points.size).filter(Boolean);
  const largest = Math.max(...groups.flatMap((group) => [...group.points.values()].map(Math.abs)));
  const digits = largest >= 100 ? 0 : largest >= 10 ? 1 : largest > 1 ? 2 : 3;
  const number = (value) => (Number.isFinite(value) ? value.toFixed(digits) : "n/a");
  const range = (ends) => (ends.length ? ends.map(number).join(" to ") : "n/a");

  const means = groups.map((group) => [...group.levels, group.points.size, group.count, number(group.mean), range(group.ends)]);
  const tables = [tableOf([...names.map(inWords), "Recordings", inWords(measure.counts), `Mean (${measure.unit})`, "95 % interval"], means, by.length)];
  for (const [title, contrasts] of [["Difference", estimates.differences], ["Interaction", estimates.interactions]]) {
    const rows = contrasts?.map(([label, paired, value, ends]) => [label, paired, number(value), range(ends)]);
    if (rows?.length) tables.push(tableOf([title, "Paired", "Mean", "95 % interval"], rows, 1));
  }
  const notes = [
    ...measure.notes,
    leftOut && `Left out for lack of a ${names.join(" or ")}: ${leftOut} of the ${measure.counts}.`,
    ...(estimates.notes ?? []),
    ...study.notes,
  ];
  document.getElementById("meaning").textContent = `${measure.explanation}. A point is the ${measure.pooled} over a group's ${measure.counts} in one recording. In tables and commands: ${measure.name}.`;
  offerFiles(measure, names, groups, estimates);
  document.getElementById("plot").replaceChildren(sizes.length ? figureOf(groups, measure, number) : "Nothing was measured in these groups.");
  document.getElementById("means").replaceChildren(...tables);
  document.getElementById("cautions").replaceChildren(...notes.filter(Boolean).map((note) => made("li", {}, note)));
}

const menus = { measure: measureMenu, by: columnMenus[0], and: columnMenus[1] };

/** The address names each choice, since places change with the corpus. */
function followChoices() {
  Object.entries(menus).forEach(([field, menu], place) => {
    const named = [...menu.options].find((option) => option.dataset.name === chosen().get(field));
    menu.value = named?.value ?? study.opening[place] ?? "";
  });
  showComparison();
}

const optionOf = (name, text, value) => made("option", { value, "data-name": name }, text);
for (const topic of new Set(study.measures.map((measure) => measure.topic))) {
  const options = study.measures.flatMap((measure, place) => (measure.topic === topic ? [optionOf(measure.name, measure.title, place)] : []));
  measureMenu.append(made("optgroup", { label: topic }, ...options));
}
for (const menu of columnMenus) menu.append(...study.columns.map((column, place) => optionOf(column, column.replaceAll("_", " "), place)));
// All three go into the address, since what the page opens on changes with the results.
const choices = () => Object.fromEntries(Object.entries(menus).map(([field, menu]) => [field, menu.selectedOptions[0].dataset.name]));
for (const menu of Object.values(menus)) menu.addEventListener("change", () => choose(choices()));
views.push(followChoices);
followChoices();
