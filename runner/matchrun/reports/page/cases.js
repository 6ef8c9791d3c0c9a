"use strict";
const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const fold = (text) => text.normalize("NFC").toLowerCase();

// Children that are strings become text nodes, so no title is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const badge = (name) => element("span", `badge ${name.replace(" ", "-")}`, name);

function breakdown(parts, before) {
  const earlier = new Map(before);
  return parts
    .filter(([name]) => name !== "total")
    .flatMap(([name, value], index) => {
      const moved = earlier.has(name) && earlier.get(name) !== value;
      const part = moved ? element("mark", "", `${name} ${earlier.get(name)} → ${value}`) : `${name} ${value}`;
      return index ? [" · ", part] : [part];
    });
}

function ranking(heading, side, older) {
  const rows = side.commits.map(([hash, confidence, role, subject, parts], index) => {
    const before = older?.commits.find(([other]) => other === hash)?.[4];
    const cells = [
      [`${index + 1}`],
      [element("code", "", hash)],
      [subject, element("div", "faint", ...breakdown(parts, before))],
      [badge(role)],
      [`${confidence ?? ""}`],
    ];
    return element("tr", "", ...cells.map((cell) => element("td", "", ...cell)));
  });
  const body = rows.length ? element("table", "", ...rows) : element("p", "", side.error ?? "Nothing was recommended.");
  return element("div", "", element("h3", "", heading), body);
}

function detail(item) {
  const expected = item.expected.map((hash) => hash.slice(0, 7)).join(", ") || "nothing";
  const sides = item.old ? [ranking("Old", item.old), ranking("New", item.new, item.old)] : [ranking("Ranking", item.new)];
  return element("div", "detail",
    element("p", "faint", [...item.reasons, `Expected: ${expected}`].join(" · ")),
    element("ul", "", ...item.why.map((line) => element("li", "", line))),
    element("div", "sides", ...sides));
}

function row(item, index) {
  const summary = element("summary", "", ...item.flags.map(badge), element("code", "", item.id),
    element("span", "", item.title), element("span", "faint", item.tags.join(", ")));
  const details = element("details", "", summary);
  details.addEventListener("toggle", () => details.append(detail(item)), { once: true });
  details.open = index < 3 && item.flags.includes("regressed");
  return details;
}

let matching = [];

function showMore() {
  const shown = byId("cases").childElementCount;
  byId("cases").append(...matching.slice(shown, shown + PAGE_SIZE).map((item, i) => row(item, shown + i)));
  byId("more").hidden = shown + PAGE_SIZE >= matching.length;
}

function filter() {
  const [flag, tag] = [byId("flag").value, byId("tag").value];
  // A hash is stored short, so a pasted full one is cut to fit.
  const words = fold(byId("search").value).split(/\s+/).map((word) => word.replace(/^([0-9a-f]{7})[0-9a-f]+$/, "$1"));
  matching = cases.filter((item) =>
    (!flag || item.flags.includes(flag)) && (!tag || item.tags.includes(tag)) && words.every((word) => item.text.includes(word)));
  byId("count").textContent = `${matching.length} of ${cases.length}`;
  byId("cases").replaceChildren();
  showMore();
}

function offer(select, values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  for (const value of [...counts.keys()].sort()) select.add(new Option(`${value} (${counts.get(value)})`, value));
}

for (const item of cases) {
  const commits = [...(item.old?.commits ?? []), ...item.new.commits].flatMap(([hash, , , subject]) => [hash, subject]);
  item.text = fold([item.id, item.title, ...item.reasons, ...item.tags, ...item.expected, ...commits].join("\n"));
}
offer(byId("flag"), cases.flatMap((item) => item.flags));
offer(byId("tag"), cases.flatMap((item) => item.tags));
for (const id of ["search", "flag", "tag"]) byId(id).addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
filter();
