// Moves and zooms the graph, and shows a box's details on hover, focus or tap.
const EDGE = 24;
// Below this scale the text cannot be read.
const READABLE = 0.72;
const FAR = 0.65, TITLE_ROOM = 184;
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function animate(stage) {
  const svg = stage.querySelector("svg");
  const world = svg.querySelector(".world");
  const [width, height] = [Number(svg.dataset.width), Number(svg.dataset.height)];
  const view = { x: 0, y: 0, scale: 1 };
  const pointers = new Map();
  let shown = null, kept = false, dragged = 0, stageWidth = 0;

  const aboutOf = (node) => document.getElementById(`about-${node.dataset.node}`);
  const fitting = () => Math.min((stage.clientWidth - 2 * EDGE) / width, (stage.clientHeight - 2 * EDGE) / height, 1.1);
  function inStage(element) {
    const [box, outer] = [element.getBoundingClientRect(), stage.getBoundingClientRect()];
    return new DOMRect(box.x - outer.x, box.y - outer.y, box.width, box.height);
  }

  function placeAbout() {
    const [about, box] = [aboutOf(shown), inStage(shown)];
    const [right, bottom] = [stage.clientWidth - about.offsetWidth - 8, stage.clientHeight - about.offsetHeight - 8];
    // Below or above the box, so that the lines on both its sides stay in sight.
    const free = [box.bottom + 8, box.top - about.offsetHeight - 8].find((top) => top >= 8 && top <= bottom);
    const beside = [box.left - about.offsetWidth - 10, box.right + 10].find((left) => left >= 8 && left <= right);
    const top = free ?? (beside ? box.top : box.bottom + 8);
    about.style.left = `${clamp((free ? null : beside) ?? box.right - about.offsetWidth, 8, right)}px`;
    about.style.top = `${clamp(top, 8, bottom)}px`;
  }

  function move(dx, dy) {
    view.x = clamp(view.x + dx, 80 - width * view.scale, stage.clientWidth - 80);
    view.y = clamp(view.y + dy, 40 - height * view.scale, stage.clientHeight - 40);
    world.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
    world.classList.toggle("far", view.scale < FAR);
    if (shown) placeAbout();
  }

  function zoom(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
    const by = clamp(view.scale * factor, Math.min(fitting(), READABLE) / 2, 3) / view.scale;
    view.scale *= by;
    move((view.x - x) * (by - 1), (view.y - y) * (by - 1));
  }

  function fit() {
    view.scale = fitting();
    view.x = (stage.clientWidth - width * view.scale) / 2;
    view.y = (stage.clientHeight - height * view.scale) / 2;
    move(0, 0);
  }

  // Brings a box into sight, at a size that can be read.
  function reveal(node) {
    if (view.scale < READABLE) {
      const { x, y, width, height } = inStage(node);
      zoom(READABLE / view.scale, x + width / 2, y + height / 2);
    }
    const box = inStage(node);
    const into = (start, size, room) => clamp(start, EDGE, room - size - EDGE) - start;
    move(into(box.x, box.width, stage.clientWidth), into(box.y, box.height, stage.clientHeight));
  }

  function show(node, keep = false) {
    if (shown) aboutOf(shown).hidden = true;
    shown?.classList.remove("shown");
    [shown, kept] = [node, keep && node !== null];
    const id = node?.dataset.node;
    for (const line of world.querySelectorAll(".line")) line.classList.toggle("near", line.dataset.from === id || line.dataset.to === id);
    if (!node) return;
    node.classList.add("shown");
    aboutOf(node).hidden = false;
    aboutOf(node).classList.toggle("kept", kept);
    placeAbout();
  }

  const offset = ({ clientX, clientY }) => {
    const outer = stage.getBoundingClientRect();
    return [clientX - outer.x, clientY - outer.y];
  };
  svg.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pointers.set(event.pointerId, offset(event));
    dragged = 0;
  });
  addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [[fromX, fromY], [x, y]] = [pointers.get(event.pointerId), offset(event)];
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, [x, y]);
    dragged += Math.hypot(x - fromX, y - fromY);
    svg.classList.toggle("dragging", dragged > 5);
    if (other) zoom(Math.hypot(x - other[0], y - other[1]) / (Math.hypot(fromX - other[0], fromY - other[1]) || 1), ...other);
    else move(x - fromX, y - fromY);
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    addEventListener(ending, (event) => {
      pointers.delete(event.pointerId);
      svg.classList.remove("dragging");
    });
  }
  svg.addEventListener("dragstart", (event) => event.preventDefault());
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 16 : 1), -60, 60) * (event.ctrlKey ? 0.01 : 0.003)), ...offset(event));
  }, { passive: false });

  svg.addEventListener("pointerover", ({ target }) => kept || pointers.size || show(target.closest(".node")));
  svg.addEventListener("pointerleave", ({ pointerType }) => kept || pointerType === "touch" || show(null));
  svg.addEventListener("click", (event) => {
    if (dragged > 5 && event.detail) return event.preventDefault();
    const node = event.target.closest(".node");
    if (node?.matches(":not(.folded)")) reveal(node);
    show(node, true);
  });
  // An SVG element with a focus listener of its own would become a stop for the Tab key.
  stage.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".node:focus-visible")) return;
    reveal(target);
    show(target);
  });

  const moves = {
    ArrowLeft: () => move(60, 0), ArrowRight: () => move(-60, 0), ArrowUp: () => move(0, 60), ArrowDown: () => move(0, -60),
    "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), 0: () => fit(),
  };
  stage.addEventListener("click", ({ target }) => moves[target.dataset.zoom]?.());
  stage.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") {
      if (event.target.closest(".about")) shown.focus();
      show(null);
    } else if (event.key === "Enter" && event.target.matches("g.node")) {
      show(event.target, true);
      aboutOf(shown).querySelector("a")?.focus();
    } else if (moves[event.key]) moves[event.key]();
    else return;
    event.preventDefault();
  });

  // From far away a resource shows only its name, as large as its box allows.
  const titles = [...world.querySelectorAll(":is(.resource, .resources) .title")];
  const lengths = titles.map((title) => title.getComputedTextLength());
  titles.forEach((title, index) => title.style.setProperty("--far", clamp(TITLE_ROOM / lengths[index], 1, 1.9)));

  // A phone's height changes as its address bar comes and goes, which must not undo the reader's zoom.
  new ResizeObserver(() => {
    if (stageWidth === stage.clientWidth) return;
    stageWidth = stage.clientWidth;
    fit();
    // From the bottom up, so that the top of what was just unfolded stays in sight if not all of it fits.
    [...world.querySelectorAll(".fresh .node")].sort((a, b) => inStage(b).y - inStage(a).y).forEach(reveal);
  }).observe(stage);
}

document.querySelectorAll(".graph .stage").forEach(animate);
