// Folds and unfolds all the changes of a plan.
document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-unfold]")) return;
  const open = target.dataset.unfold !== "done";
  for (const each of document.querySelectorAll(".difference")) each.open = open;
  target.dataset.unfold = open ? "done" : "";
  target.textContent = open ? "Collapse all" : "Expand all";
});
