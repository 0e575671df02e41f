// Replaces the parts of a page that are marked data-live, and keeps what the user was doing in them.

const TICKED = "input[name=id]:checked";

// Returns false if a part had to wait for the user. Another call with the same page does what is left.
export function replaceRegions(freshPage, { isForced }) {
  let isComplete = true;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = freshPage.getElementById(region.id);
    if (!fresh || fresh.innerHTML === region.innerHTML) continue;
    if (!isForced && isInUse(region, fresh)) {
      isComplete = false;
    } else {
      replace(region, fresh);
      fresh.remove();
    }
  }
  return isComplete;
}

function isInUse(region, fresh) {
  const selection = getSelection();
  const holdsSelectedText = !selection.isCollapsed && selection.containsNode(region, true);
  const wouldLoseTicks = [...region.querySelectorAll(TICKED)].some((box) => !fresh.querySelector(`#${box.id}`));
  return holdsSelectedText || wouldLoseTicks || region.matches(":active, :has(select:focus)");
}

function replace(region, fresh) {
  const ticked = [...region.querySelectorAll(TICKED)];
  const opened = [...region.querySelectorAll("details[open]")];
  const focused = region.contains(document.activeElement) ? document.activeElement.closest("[id]") : null;
  region.replaceChildren(...fresh.childNodes);
  for (const box of ticked) document.getElementById(box.id)?.click();
  for (const details of opened) document.getElementById(details.id)?.setAttribute("open", "");
  if (focused) document.getElementById(focused.id)?.focus({ preventScroll: true });
}
