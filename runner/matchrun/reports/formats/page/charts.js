// Reading a chart's values. A whole column is chosen, so lines that overlap hide nothing.

const textsOf = (parent, selector) => [...parent.querySelectorAll(selector)].map((found) => found.textContent);

function makeReadable(figure) {
  const plot = figure.querySelector(".plot");
  const rows = [...figure.querySelectorAll("tbody tr")];
  const headings = textsOf(figure, ".readout dt");
  const places = rows.map((row) => Number(row.dataset.across));
  let chosen;

  function choose(index) {
    chosen = Math.max(0, Math.min(index, rows.length - 1));
    const [name, note, ...values] = textsOf(rows[chosen], "th > div, td");
    figure.querySelector(".chosen").textContent = name;
    figure.querySelector(".note").textContent = note;
    figure.querySelectorAll(".readout dd").forEach((cell, column) => (cell.textContent = values[column]));
    figure.querySelector(".cursor").style.left = `${places[chosen] * 100}%`;
    const spoken = values.map((value, column) => `${headings[column]} ${value}`);
    plot.setAttribute("aria-valuenow", chosen);
    plot.setAttribute("aria-valuetext", `${name}: ${spoken.join(", ")}. ${note}`);
  }

  function chooseNearest(event) {
    const box = plot.getBoundingClientRect();
    const distances = places.map((place) => Math.abs(box.left + place * box.width - event.clientX));
    choose(distances.indexOf(Math.min(...distances)));
  }

  plot.addEventListener("pointerdown", chooseNearest);
  plot.addEventListener("pointermove", chooseNearest);
  plot.addEventListener("keydown", (event) => {
    const [before, after] = [chosen - 1, chosen + 1];
    const targets = { ArrowLeft: before, ArrowDown: before, ArrowRight: after, ArrowUp: after, Home: 0, End: Infinity };
    // With Alt or Command, the arrows are the browser's Back and Forward.
    if (event.key in targets && !(event.altKey || event.metaKey)) {
      event.preventDefault();
      choose(targets[event.key]);
    }
  });
  choose(Number(plot.getAttribute("aria-valuenow")));
}

document.querySelectorAll(".chart").forEach(makeReadable);
