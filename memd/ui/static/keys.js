// The keyboard.

const TEXT_FIELDS = "textarea, select, input:not([type=checkbox])";

function move(row, step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[row ? rows.indexOf(row) + step : 0]?.focus();
}

function keyInField(event) {
  if (event.key === "Escape") event.target.blur();
  else if (event.target.id === "search" && event.key === "ArrowDown") move(null, 1);
  else return false;
  return true;
}

function keyOnPage(event) {
  const row = event.target.closest("[data-row]");
  const search = document.getElementById("search");
  const key = CSS.escape(event.key);
  if (event.key === "j" || event.key === "k") move(row, event.key === "j" ? 1 : -1);
  else if (row && event.key === "ArrowDown") move(row, 1);
  else if (row && event.key === "ArrowUp") move(row, -1);
  else if (event.key === "/" && search) search.select();
  else if (event.key === "/") location.assign("/#search");
  else if (event.key === "x") row?.querySelector("input[type=checkbox]")?.click();
  else if (event.key === "w") row?.querySelector("summary")?.click();
  else if (event.key === "Enter" && event.target === row) row.querySelector("[data-open]")?.click();
  else {
    const control = row?.querySelector(`[data-row-key="${key}"]`) ?? document.querySelector(`[data-key="${key}"]`);
    // A key that is held down must not settle one conflict after another.
    if (!control || event.repeat) return false;
    if (control.matches(".for-selected") && !document.querySelector("input[name=id]:checked")) {
      row?.querySelector("input[type=checkbox]")?.click();
    }
    control.click();
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (event.key === "Enter") event.target.closest("#editor")?.requestSubmit();
  } else if (event.target.matches(TEXT_FIELDS) ? keyInField(event) : keyOnPage(event)) {
    event.preventDefault();
  }
});
