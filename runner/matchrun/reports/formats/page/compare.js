// The cases that each run of a comparison wins and loses.

const PAGE_SIZE = 100;

function followAddress() {
  const { case: wanted } = readView(location.hash);
  document.querySelectorAll("#cases section").forEach((section, run) => {
    const cases = data.runs[run].map(readCase);
    const [list, more] = [section.querySelector(".rows"), section.querySelector("button")];
    const drawUpTo = (end) => {
      const rows = cases.slice(list.childElementCount, end).map((item) => caseRow(item, item.id === wanted));
      list.append(...rows);
      more.hidden = list.childElementCount === cases.length;
      return rows;
    };
    list.replaceChildren();
    drawUpTo(Math.max(PAGE_SIZE, cases.findIndex((item) => item.id === wanted) + 1));
    more.onclick = () => drawUpTo(list.childElementCount + PAGE_SIZE)[0].firstChild.focus();
  });
  document.querySelector("#cases [open] > summary")?.focus();
}

addEventListener("hashchange", followAddress);
followAddress();
