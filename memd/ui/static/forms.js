// Ticking rows, and guarding against a form that is lost or sent twice.

document.addEventListener("change", (event) => {
  const all = document.getElementById("pick-all");
  if (!all) return;
  const boxes = [...document.querySelectorAll("input[name=id]")];
  if (event.target === all) for (const box of boxes) box.checked = all.checked;
  const count = boxes.filter((box) => box.checked).length;
  all.checked = count === boxes.length;
  all.indeterminate = count > 0 && !all.checked;
  document.getElementById("picked").textContent = count ? `· ${count} selected` : "";
});

// An erasure can take a while. A download never leaves the page, so its form stays ready.
let sent = null;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || "downloads" in event.target.dataset) return;
  if (event.target === sent) event.preventDefault();
  sent = event.target;
  document.body.classList.add("working");
});
addEventListener("pageshow", () => {
  sent = null;
  document.body.classList.remove("working");
});

// Leaving the editor by a stray key or click would lose what was typed.
const editor = document.getElementById("editor");
const warn = (event) => event.preventDefault();
// An editor that answers a form holds a draft that could not be saved.
if (editor && document.body.dataset.method === "POST") addEventListener("beforeunload", warn);
editor?.addEventListener("input", () => addEventListener("beforeunload", warn));
editor?.addEventListener("submit", () => removeEventListener("beforeunload", warn));
