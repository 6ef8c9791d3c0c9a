// The view, which is the filters and the open case, lives in the address after the `#`.

const FILTERS = ["search", "result", "tag", "error"];

function readView(hash) {
  const given = new URLSearchParams(hash.slice(1));
  return Object.fromEntries([...FILTERS, "case"].map((key) => [key, given.get(key) ?? ""]));
}

function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

// A step is something that Back undoes. Anything else amends the present step.
function storeView(view, isAStep) {
  const address = addressOf(view);
  if (address !== addressOf(readView(location.hash))) history[isAStep ? "pushState" : "replaceState"](null, "", address);
  // After a reload, the browser's own scrolling would lead away from the open case.
  history.scrollRestoration = view.case ? "manual" : "auto";
}
