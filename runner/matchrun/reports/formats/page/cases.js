// The list of cases and its controls. Both are drawn from the view, so they cannot disagree.

const PAGE_SIZE = 100;
const cases = data.cases.map(readCase);
const choices = {
  result: tally(cases.flatMap((item) => item.badges), Object.keys(data.badges)),
  tag: tally(cases.flatMap((item) => item.tags)),
  error: tally(cases.flatMap((item) => item.error ?? [])),
};
let view, matching, errorCounts;
let start, end; // Of the part of `matching` that is drawn.
let isTyping = false;

// How often each value occurs, in the given order or else sorted.
function tally(values, order) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const keys = order?.filter((key) => counts.has(key)) ?? [...counts.keys()].sort();
  return new Map(keys.map((key) => [key, counts.get(key)]));
}

function offer(select, value, count) {
  select.add(new Option(`${shorten(value, 60)} (${number(count)})`, value));
}

function drawControls() {
  for (const name of Object.keys(choices)) {
    const select = byId(name);
    // A link from another report may name what this one lacks.
    if (![...select.options].some((option) => option.value === view[name])) offer(select, view[name], 0);
    select.value = view[name];
    select.hidden = select.length === 1;
  }
  if (byId("search").value !== view.search) byId("search").value = view.search;
}

function drawList() {
  matching = cases.filter(filterBy(view));
  errorCounts = tally(matching.flatMap((item) => item.error ?? []));
  const place = matching.findIndex((item) => item.id === view.case);
  byId("count").textContent = `${number(matching.length)} of ${number(cases.length)}`;
  byId("notice").textContent =
    view.case && place < 0 ? `This report has no case “${view.case}”.` : matching.length ? "" : "No case matches.";
  // A linked case far down a long list gets its own page, or thousands of rows would be built.
  start = end = Math.floor(Math.max(place, 0) / PAGE_SIZE) * PAGE_SIZE;
  byId("cases").replaceChildren();
  drawPage(start);
}

// Adds the page that begins at `from`, before or after those that are drawn, and gives its rows.
function drawPage(from) {
  const drawn = matching.slice(from, from + PAGE_SIZE).flatMap((item, index) => {
    const row = caseRow(item, item.id === view.case);
    return item.error === (matching[from + index - 1]?.error ?? null) ? [row] : [groupHeading(item.error), row];
  });
  byId("cases")[from < start ? "prepend" : "append"](...drawn);
  [start, end] = [Math.min(start, from), Math.max(end, from + PAGE_SIZE)];
  byId("earlier").hidden = start === 0;
  byId("more").hidden = end >= matching.length;
  return drawn.filter((node) => node.dataset.case !== undefined);
}

function groupHeading(error) {
  if (error === null) return element("h3", "", "Answered");
  return element("h3", "error", `${number(errorCounts.get(error))} without an answer: ${error}`);
}

function show(wanted) {
  const linked = cases.find((item) => item.id === wanted.case);
  // The case is what a link is for, so filters that would hide it give way.
  view = linked && !filterBy(wanted)(linked) ? { ...readView(""), case: wanted.case } : wanted;
  drawControls();
  drawList();
}

function followAddress() {
  isTyping = false;
  show(readView(location.hash));
  storeView(view, false);
}

function revealView() {
  const row = byId("cases").querySelector("details[open]");
  if (!row && !Object.values(view).some(Boolean)) return;
  (row ?? byId("list")).scrollIntoView();
  (row?.firstChild ?? byId("list")).focus({ preventScroll: true });
}

for (const [name, counts] of Object.entries(choices)) {
  for (const [value, count] of counts) offer(byId(name), value, count);
}
for (const name of FILTERS) {
  byId(name).addEventListener("input", () => {
    show({ ...view, [name]: byId(name).value, case: "" });
    // A whole search is one step for Back, and not one for each letter.
    storeView(view, !(isTyping && name === "search"));
    isTyping = name === "search";
  });
}
byId("more").addEventListener("click", () => drawPage(end)[0].firstChild.focus());
byId("earlier").addEventListener("click", () => drawPage(start - PAGE_SIZE).at(-1).firstChild.focus());

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const row = event.target.closest("#cases summary")?.parentElement;
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    // Followed here, since the browser does nothing for a link to the present address.
    event.preventDefault();
    storeView(readView(link.hash), true);
    followAddress();
    revealView();
  } else if (row && (!row.open || row.dataset.case === view.case)) {
    // The click comes before the row opens or closes.
    view.case = row.open ? "" : row.dataset.case;
    storeView(view, false);
  }
});
addEventListener("popstate", () => {
  followAddress();
  if (view.case) revealView();
});
followAddress();
revealView();
