// Filters the tree as one types, moves through it by the arrow keys, and remembers what was unfolded.
const form = document.getElementById("tree-filter");
const tree = document.getElementById("tree");
const folding = document.getElementById("tree-folding");

const folds = () => [...tree.querySelectorAll("details")];
const foldOf = (item) => item.querySelector(":scope > details");
const stopOf = (item) => item.querySelector(":scope > .tree-row .name, :scope > .rest > summary");
const stops = () => [...tree.querySelectorAll("li")].filter((item) => !item.closest("details:not([open])")).map(stopOf);

// They are kept with the history's entry, so that Back finds the tree as it was left.
function rememberFolds() {
  history.replaceState({ open: folds().filter((fold) => fold.open).map((fold) => fold.id) }, "");
}

function restoreFolds() {
  const open = history.state?.open;
  if (open) for (const fold of folds()) fold.open = open.includes(fold.id);
}

let asking, typing;
async function filter() {
  clearTimeout(typing);
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const query = new URLSearchParams(new FormData(form)).toString();
  const address = location.pathname + (query && `?${query}`);
  try {
    const reply = await fetch(address, { signal, redirect: "manual" });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    tree.replaceChildren(...page.getElementById("tree").children);
    document.getElementById("tree-count").textContent = page.getElementById("tree-count").textContent;
    history.replaceState(null, "", address);
  } catch {
    // The server's own page says what is wrong, or asks to sign in.
    if (!signal.aborted) location.assign(address);
  }
}

function onTreeKey(event) {
  const item = event.target.closest("li");
  if (!item || event.ctrlKey || event.metaKey || event.altKey) return;
  const [fold, all] = [foldOf(item), stops()];
  const at = all.indexOf(stopOf(item));
  const moves = {
    ArrowDown: () => all[at + 1]?.focus(),
    ArrowUp: () => (all[at - 1] ?? form.elements.q).focus(),
    Home: () => all[0].focus(),
    End: () => all.at(-1).focus(),
    ArrowRight() {
      if (fold?.open) all[at + 1].focus();
      else if (fold) fold.open = true;
    },
    ArrowLeft() {
      const parent = item.parentElement.closest("li");
      if (fold?.open) fold.open = false;
      else if (parent) stopOf(parent).focus();
    },
  };
  if (!moves[event.key]) return;
  event.preventDefault();
  moves[event.key]();
}

if (tree) {
  restoreFolds();
  let remembering;
  tree.addEventListener("toggle", () => {
    clearTimeout(remembering);
    remembering = setTimeout(rememberFolds);
  }, true);
  tree.addEventListener("keydown", onTreeKey);
  tree.addEventListener("click", ({ target }) => {
    const fold = target.closest(".tree-row") && !target.closest("a") && foldOf(target.closest("li"));
    if (fold) fold.open = !fold.open;
  });

  folding.hidden = false;
  folding.addEventListener("click", ({ target }) => {
    if (target.matches("button")) for (const fold of folds()) fold.open = Boolean(target.value);
  });

  form.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(filter, 200);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    filter();
  });
  form.elements.q.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    stops()[0]?.focus();
  });
}
