// Sorting the table of tags by any of its columns.

// `15/20` is a share, and `n/a` has no place among the numbers.
function valueOf(cell) {
  const [part, whole = 1] = cell.firstChild.textContent.replaceAll(",", "").split("/").map(parseFloat);
  return part / whole;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = (one, other) => {
    if (heading.cellIndex === 0) return sign * one.textContent.localeCompare(other.textContent, "en", { numeric: true });
    const [a, b] = [valueOf(one), valueOf(other)];
    return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  };
  const rows = [...table.tBodies[0].rows];
  rows.sort((one, other) => compare(one.cells[heading.cellIndex], other.cells[heading.cellIndex]));
  rows.forEach((row) => table.tBodies[0].append(row));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const heading of document.querySelectorAll("#tags thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
