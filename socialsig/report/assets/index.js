// Sorts and filters the corpus index. Each recording is one <tbody>.

const table = document.getElementById("recordings");
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(one, other) {
  const numeric = !one || !other || "value" in one.dataset;
  if (!numeric) return collator.compare(one.textContent, other.textContent);
  return (one?.dataset.value ?? -1) - (other?.dataset.value ?? -1);
}

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const cell = (body) => body.rows[0].cells[column];
    table.append(...[...table.tBodies].sort((one, other) => sign * compare(cell(one), cell(other))));
  });
});

document.getElementById("search").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const body of table.tBodies) body.hidden = !body.textContent.toLowerCase().includes(wanted);
});
