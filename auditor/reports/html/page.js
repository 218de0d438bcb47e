"use strict";
const table = document.getElementById("cases");
const search = document.getElementById("search");
const diagnosis = document.getElementById("diagnosis");
const cases = [...table.tBodies].map((body) => {
  const cells = [...body.rows[0].cells].map((cell) => cell.textContent);
  return { body, cells, text: [...cells, body.dataset.blamed].join(" ").toLowerCase() };
});

function filter() {
  const words = search.value.toLowerCase().split(/[\s_]+/);
  let shown = 0;
  for (const { body, text } of cases) {
    const wanted = words.every((word) => text.includes(word)) && [body.dataset.diagnosis, ""].includes(diagnosis.value);
    body.hidden = !wanted;
    shown += wanted;
  }
  document.getElementById("shown").textContent = `${shown} of ${cases.length} shown`;
}

function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  cases.sort((a, b) => sign * compare(a.cells[heading.cellIndex], b.cells[heading.cellIndex]));
  table.append(...cases.map(({ body }) => body));
}

// Details wait in a template, so that thousands of cases cost the browser only their one row each.
function toggle(button) {
  const body = button.closest("tbody");
  const opening = body.rows.length === 1;
  button.setAttribute("aria-expanded", opening);
  if (!opening) return body.deleteRow(1);
  const cell = body.insertRow().insertCell();
  cell.colSpan = body.rows[0].cells.length;
  cell.append(body.querySelector("template").content.cloneNode(true));
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: press Ctrl+C";
  }
}

table.addEventListener("click", ({ target }) => {
  if (target.matches("thead button")) sort(target.parentNode);
  else if (target.matches("button.copy")) copy(target);
  else if (target.matches("[aria-expanded]")) toggle(target);
});
search.addEventListener("input", filter);
diagnosis.addEventListener("change", filter);
filter();
