// Sorts and filters the corpus index. Each recording is one <tbody>. What is chosen is kept in the address.
// When it is served, it also runs the section on the blind check.

const table = document.getElementById("recordings");
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(one, other) {
  const numeric = !one || !other || "value" in one.dataset;
  if (!numeric) return collator.compare(one.textContent, other.textContent);
  return (one?.dataset.value ?? -1) - (other?.dataset.value ?? -1);
}

const search = document.getElementById("search");
const unsorted = [...table.tBodies];
const chosen = () => new URLSearchParams(location.hash.slice(1));
const views = [showRecordings, remember];
// "All recordings" on a result's page has no choices in its address, so the tab remembers the last ones.
const CHOICES_KEY = `choices ${location.pathname}${location.search}`;
const cameForChecks = location.hash === "#checks";

function recall() {
  const remembered = sessionStorage.getItem(CHOICES_KEY);
  if (remembered && (!location.hash || cameForChecks)) history.replaceState(null, "", remembered);
}

function remember() {
  if (location.hash !== "#checks") sessionStorage.setItem(CHOICES_KEY, location.hash);
}

function saveAs(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

function choose(changes) {
  const all = Object.entries({ ...Object.fromEntries(chosen()), ...changes });
  history.replaceState(null, "", `#${new URLSearchParams(all)}`);
  showAll();
}

const showAll = () => views.forEach((show) => show());
const nameOf = (heading) => heading.textContent.trim().toLowerCase();

function showRecordings() {
  const { sort, order, q = "" } = Object.fromEntries(chosen());
  const column = headings.findIndex((heading) => nameOf(heading) === sort);
  const [sign, cell] = [order === "descending" ? -1 : 1, (body) => body.rows[0].cells[column]];
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column]?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  table.append(...(column < 0 ? unsorted : unsorted.toSorted((one, other) => sign * compare(cell(one), cell(other)))));
  if (search.value !== q) search.value = q;
  for (const body of unsorted) body.hidden = !body.textContent.toLowerCase().includes(q.trim().toLowerCase());
}

for (const heading of headings) {
  const order = () => (heading.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending");
  heading.addEventListener("click", () => choose({ sort: nameOf(heading), order: order() }));
}
search.addEventListener("input", () => choose({ q: search.value }));
addEventListener("hashchange", showAll);
try {
  recall();
} catch {
  // A browser that blocks storage still has the choices in the address.
  views.pop();
}
showAll();

/** The server renders each part of the section, with every user's text escaped. */
function runChecks(section) {
  const part = (id) => section.querySelector(`#${id}`);
  const tell = (text, className = "") => Object.assign(part("checks-status"), { textContent: text, className });
  let [busy, listed] = [false, ""];

  function list({ html }) {
    if (html !== listed) part("samples").innerHTML = listed = html;
  }

  /** One thing at a time, so that a double click draws one sample. `work` may return what to say afterwards. */
  async function attempt(meanwhile, work) {
    if (busy) return;
    busy = true;
    tell(meanwhile);
    try {
      tell((await work()) ?? "");
    } catch (refusal) {
      tell(refusal.message, "error");
    }
    busy = false;
  }

  const setLink = async (sample, open) => list(await requestJson("/link", { body: { sample: sample.dataset.sample, open } }));
  const actions = {
    open: (sample) => setLink(sample, true),
    close: (sample) => (confirm("Coders who have this link can then no longer use it. Their judgments stay.") ? setLink(sample, false) : ""),
    async copy(sample) {
      sample.querySelector("input").select();
      return navigator.clipboard.writeText(sample.querySelector("input").value).then(() => "The link is copied.", () => "Copy the selected link.");
    },
    async agreement() {
      part("agreement").innerHTML = (await requestJson("/agreement")).html;
      list(await requestJson("/samples"));
    },
    settings: async () => saveAs("suggested.toml", (await requestJson("/settings")).text),
  };
  section.addEventListener("click", ({ target, detail }) => {
    if (target.dataset.does && detail < 2) attempt("Working…", () => actions[target.dataset.does](target.closest(".sample")));
  });
  part("draw").addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = new FormData(event.target);
    attempt("Drawing. This takes about a second for each recording…", async () => {
      const drawn = await requestJson("/samples", { body: { kinds: fields.getAll("kind"), size: Number(fields.get("size")) } });
      list(drawn);
      event.target.reset();
      part("drawing").open = false;
      return ["The sample is drawn. Give its link to coders who have not seen the analysis.", ...drawn.notes].join(" ");
    });
  });
  // Coders work in other tabs. A server that has stopped is reported at the next press.
  document.addEventListener("visibilitychange", () => document.hidden || requestJson("/samples").then(list, () => {}));
  if (cameForChecks) {
    part("drawing").open = !section.querySelector(".sample");
    requestAnimationFrame(() => section.scrollIntoView());
  }
}

if (document.getElementById("checks")) runChecks(document.getElementById("checks"));
