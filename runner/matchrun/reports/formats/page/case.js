// One case: its line in the list, and the rankings that open under it.

const data = JSON.parse(byId("data").textContent);

const isResult = (badge) => badge === "pass" || badge === "fail";

// What `listed` in html.py gives. The newest ranking comes last.
function readCase([id, title, reasons, tags, expected, badges, why, error, sides]) {
  const rankings = sides.map(([side, commits]) => ({
    side,
    commits: commits.map(([hash, confidence, role, subject, parts]) => ({ hash, confidence, role, subject, parts })),
  }));
  return { id, title, reasons, tags, expected, badges, why, error, rankings, current: badges.some(isResult) ? rankings.at(-1) : null };
}

const badge = (name, classes) => element("span", `badge ${classes}`, name);
const shortHash = (hash) => hash.slice(0, 7) || "(no hash)";

function scoreParts(parts, earlierParts) {
  const earlier = new Map(earlierParts);
  return parts
    .filter(([name]) => name !== "total")
    .flatMap(([name, value], index) => {
      const moved = earlier.has(name) && earlier.get(name) !== value;
      const part = moved ? element("mark", "", `${name} ${earlier.get(name)} → ${value}`) : `${name} ${value}`;
      return index ? [" · ", part] : [part];
    });
}

const sameCommit = (one, other) => shortHash(one.hash) === shortHash(other.hash);
const HEADINGS = ["Rank", "Commit", "Subject", "Label", "Confidence"];

// An older side is set against this run, and this run against the older sides.
function rankingTable(ranking, item) {
  const isNewest = ranking === item.current;
  const others = item.rankings.filter((other) => (other === item.current) !== isNewest);
  const rows = ranking.commits.map((commit, index) => {
    const { hash, confidence, role, subject, parts } = commit;
    const twins = others.flatMap((other) => other.commits.filter((twin) => sameCommit(twin, commit)));
    const before = isNewest ? twins.find((twin) => twin.parts.length) : undefined;
    const move = twins.length || !others.length ? "" : isNewest ? "new" : role === "expected" ? "lost" : "gone";
    const cells = [
      [`${index + 1}`],
      [element("code", "", shortHash(hash))],
      [shorten(subject, 200), element("div", "faint", ...scoreParts(parts, before?.parts))],
      [badge(role, role), ...(move ? [badge(move, move === "lost" ? "bad loud" : "plain")] : [])],
      [`${confidence ?? ""}`],
    ];
    return element("tr", move, ...cells.map((cell) => element("td", "", ...cell)));
  });
  const head = element("thead", "", element("tr", "", ...HEADINGS.map((text) => element("th", "", text))));
  const table = element("table", "", head, element("tbody", "", ...rows));
  return element("div", "", element("h3", "clip", ranking.side), rows.length ? table : element("p", "", "Nothing was recommended."));
}

function caseDetail(item) {
  const link = element("a", "", "Link to this case");
  link.href = addressOf({ case: item.id });
  const facts = [`Id: ${item.id}`, `Expected: ${item.expected.map(shortHash).join(", ") || "nothing"}`];
  if (item.tags.length) facts.push(`Tags: ${item.tags.join(", ")}`);
  const tables = item.rankings.map((ranking) => rankingTable(ranking, item));
  return element("div", "detail",
    element("div", "question",
      element("p", "", item.title),
      ...item.reasons.map((reason) => element("p", "faint", reason)),
      element("p", "faint", `${facts.join(" · ")} · `, link)),
    element("ul", "", ...item.why.map((line) => element("li", "", line))),
    element("div", "sides", ...tables));
}

function caseRow(item, isOpen) {
  const summary = element("summary", "",
    element("span", "badges", ...item.badges.map((name) => badge(name, data.badges[name]))),
    element("code", "clip", item.id),
    element("span", "clip title", item.title),
    element("span", "clip faint", item.tags.join(", ")));
  const row = element("details", "", summary);
  row.dataset.case = item.id;
  row.open = isOpen;
  if (isOpen) row.append(caseDetail(item));
  else row.addEventListener("toggle", () => row.append(caseDetail(item)), { once: true });
  return row;
}
