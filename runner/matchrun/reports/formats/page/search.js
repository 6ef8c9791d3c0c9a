// Which cases a view's filters let through.

const FEWEST_HASH_DIGITS = 4;
const fold = (text) => text.normalize("NFC").toLowerCase();

// Built at the first search, so that a large page opens without it.
function searchIndex(item) {
  const commits = item.rankings.flatMap((ranking) => ranking.commits);
  const subjects = commits.map((commit) => commit.subject);
  const errors = item.error === null ? [] : item.why; // Its own, with the trace id.
  return {
    text: fold([item.id, item.title, ...item.reasons, ...item.tags, ...errors, ...subjects].join("\n")),
    hashes: [...item.expected, ...commits.map((commit) => fold(commit.hash))].filter(Boolean),
  };
}

// The page holds hashes short, so a pasted one may be longer. A longer word of decimal digits
// alone is a ticket's number, which is no hash just because it starts like one.
function namesCommit(word, hash) {
  if (word.length < FEWEST_HASH_DIGITS) return false;
  return hash.startsWith(word) || (word.startsWith(hash) && /^\d*[a-f][\da-f]*$/.test(word));
}

function holdsWord(item, word) {
  item.index ??= searchIndex(item);
  return item.index.text.includes(word) || item.index.hashes.some((hash) => namesCommit(word, hash));
}

function filterBy(view) {
  const words = fold(view.search).split(/\s+/).filter(Boolean);
  return (item) =>
    (!view.result || item.badges.includes(view.result)) &&
    (!view.tag || item.tags.includes(view.tag)) &&
    (!view.error || item.error === view.error) &&
    words.every((word) => holdsWord(item, word));
}
