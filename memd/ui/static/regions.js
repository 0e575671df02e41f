// Replaces the parts of a page that are marked data-live, and keeps what the user was doing in them.

// Returns false if a part had to wait, because text in it is selected.
export function replaceRegions(freshPage, { isForced }) {
  let isComplete = true;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = freshPage.getElementById(region.id);
    if (!fresh || fresh.innerHTML === region.innerHTML) continue;
    if (!isForced && holdsSelectedText(region)) isComplete = false;
    else replace(region, fresh, isForced);
  }
  return isComplete;
}

function holdsSelectedText(region) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(region, true);
}

function replace(region, fresh, isForced) {
  const ticked = [...region.querySelectorAll("input[name=id]:checked")];
  // New memories may push a ticked one off the page, so that waits until the ticks are used or cleared.
  if (!isForced && ticked.some((box) => !fresh.querySelector(`#${box.id}`))) return;
  const opened = [...region.querySelectorAll("details[open]")];
  const focused = region.contains(document.activeElement) ? document.activeElement.closest("[id]") : null;
  region.replaceChildren(...fresh.childNodes);
  for (const box of ticked) Object.assign(document.getElementById(box.id) ?? {}, { checked: true });
  for (const details of opened) document.getElementById(details.id)?.setAttribute("open", "");
  if (focused) document.getElementById(focused.id)?.focus({ preventScroll: true });
}
