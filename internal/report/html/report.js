"use strict";
// The page reads well without this script, which adds the filter and the keys.
const matrix = document.getElementById("matrix");
if (matrix) {
  const [search, only, shown] = ["search", "only", "shown"].map((id) => document.getElementById(id));
  const rows = [...matrix.tBodies[0].rows];
  const visibleRows = () => rows.filter((row) => !row.hidden);
  const targetOf = (cell) => cell?.firstElementChild ?? cell;

  // The matrix is one stop for the Tab key, however many tools it has.
  let stop;
  const moveStop = (target) => {
    if (stop) stop.tabIndex = -1;
    stop = target;
    if (stop) stop.tabIndex = 0;
  };
  for (const row of rows) for (const cell of row.cells) targetOf(cell).tabIndex = -1;
  matrix.addEventListener("focusin", (event) => moveStop(event.target));
  matrix.addEventListener("keydown", (event) => {
    const cell = event.target.closest("td, th");
    const visible = visibleRows();
    const [x, y] = [cell.cellIndex, visible.indexOf(cell.parentElement)];
    const to = {
      ArrowLeft: [x - 1, y], ArrowRight: [x + 1, y], ArrowUp: [x, y - 1], ArrowDown: [x, y + 1],
      Home: [x, 0], End: [x, visible.length - 1],
    }[event.key];
    if (!to || event.altKey || event.metaKey) return;
    event.preventDefault();
    targetOf(visible[to[1]]?.cells[to[0]])?.focus();
  });

  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    for (const item of document.querySelectorAll("[data-tool]")) {
      const clean = !item.matches("[data-findings], .case");
      item.hidden = !item.dataset.tool.toLowerCase().includes(wanted) || (only.checked && clean);
    }
    for (const finding of document.querySelectorAll(".finding")) {
      finding.hidden = !finding.querySelector(".case:not([hidden])");
    }
    const visible = visibleRows();
    shown.textContent = visible.length < rows.length ? `${visible.length} of ${rows.length}` : "";
    moveStop(targetOf(visible[0]?.cells[0]));
  };
  search.addEventListener("input", filter);
  only.addEventListener("input", filter);
  filter();
  document.getElementById("controls").hidden = false;
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
}

// A link opens what it points to, and the browser's own jump then brings the focus there.
const reveal = (hash) => {
  const target = document.getElementById(hash.slice(1));
  if (!target?.matches("details")) return;
  target.tabIndex = -1;
  for (let item = target; item; item = item.parentElement.closest("details")) item.open = true;
};
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
reveal(location.hash);
