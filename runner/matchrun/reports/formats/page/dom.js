// What the other scripts share. html.py joins them all into one.

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

// Children that are strings become text nodes, so no title is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}
