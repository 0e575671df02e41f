// Keeps the page current: as the filters change, and as the memories do.
import { replaceRegions } from "./regions.js";

const TYPING_PAUSE_MS = 180;
const REFRESH_GAP_MS = 1000;
const ALIVE_GAP_MS = 60_000;
const filters = document.getElementById("filters");
const gone = document.getElementById("gone");
let shownChanges = Number(document.body.dataset.changes);
let knownChanges = shownChanges;
let request = null;
let typing = null;
let stream = null;

async function refresh({ isForced }) {
  // An answer to an earlier search must never replace a later one.
  request?.abort();
  const mine = (request = new AbortController());
  try {
    const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, signal: mine.signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine.signal.aborted) return;
    // A page that began as an error has no filters, so it is loaded anew.
    if (response.ok && document.querySelector("[data-problem]")) location.reload();
    else if (replaceRegions(fresh, { isForced })) shownChanges = Number(fresh.body.dataset.changes ?? knownChanges);
  } catch {
    // Overtaken, or the server has gone, which the stream reports.
  } finally {
    if (request === mine) request = null;
  }
}

function search() {
  clearTimeout(typing);
  typing = null;
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value)).toString();
  history.replaceState(null, "", location.pathname + (query && `?${query}`));
  document.getElementById("notice")?.remove();
  refresh({ isForced: true });
}

// Browsers allow six connections to a server, so a hidden tab gives its own up.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("/changes");
  stream.onmessage = (event) => {
    gone.hidden = true;
    knownChanges = Number(event.data);
  };
  // Leaving the page also breaks the stream, and that should not flash a warning.
  stream.onerror = () => fetch("/alive").catch(() => setTimeout(() => (gone.hidden = false), REFRESH_GAP_MS));
}

filters?.addEventListener("input", () => {
  request?.abort();
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
});
filters?.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
document.addEventListener("visibilitychange", listen);
listen();
setInterval(() => document.hidden && fetch("/alive").catch(() => {}), ALIVE_GAP_MS);

// The answer to a form, such as a preview, stays as it was shown.
if (document.body.dataset.method === "GET") {
  setInterval(() => {
    if (knownChanges > shownChanges && !request && !typing && gone.hidden) refresh({ isForced: false });
  }, REFRESH_GAP_MS);
  // A reload should not repeat the notice.
  const address = new URL(location.href);
  for (const name of ["done", "count"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
}
