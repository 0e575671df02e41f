// Keeps the page current: as the filters change, and as the memories do.
import { replaceRegions } from "./regions.js";

const TYPING_PAUSE_MS = 180;
const TICK_MS = 250;
// Agents may write without a break, and the page must not keep the daemon from them.
const LEAST_REST_MS = 700;
const RESTS_PER_REFRESH = 3;
const GONE_DELAY_MS = 1000;
const ALIVE_GAP_MS = 60_000;
const filters = document.getElementById("filters");
const gone = document.getElementById("gone");
const showsRecalls = document.querySelector("[data-shows-recalls]") !== null;
const total = (counts) => Number(counts.changes) + (showsRecalls ? Number(counts.recalls) : 0);
let fetched = total(document.body.dataset);
let announced = fetched;
let restUntil = 0;
let waitingPage = null;
let request = null;
let typing = null;
let stream = null;

function show(page, { isForced }) {
  waitingPage = replaceRegions(page, { isForced }) ? null : page;
}

async function refresh({ isForced }) {
  // An answer to an earlier search must never replace a later one.
  request?.abort();
  const mine = (request = new AbortController());
  const start = performance.now();
  try {
    const headers = { "X-Refresh": isForced ? "results" : "page" };
    const response = await fetch(location.href, { headers, signal: mine.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine.signal.aborted) return;
    fetched = total(page.body.dataset) || announced;
    // A page that began as an error has no filters, so it is loaded anew.
    if (response.ok && document.querySelector("[data-problem]")) location.reload();
    else show(page, { isForced });
  } catch {
    // Overtaken, or the server has gone, which the stream reports.
  } finally {
    const end = performance.now();
    restUntil = end + Math.max(LEAST_REST_MS, RESTS_PER_REFRESH * (end - start));
    if (request === mine) {
      request = null;
      if (!typing) document.body.classList.remove("searching");
    }
  }
}

function catchUp() {
  if (request || typing || !gone.hidden) return;
  if (announced > fetched && performance.now() > restUntil) refresh({ isForced: false });
  else if (waitingPage) show(waitingPage, { isForced: false });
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
    announced = total(JSON.parse(event.data));
  };
  // Leaving the page also breaks the stream, and that should not flash a warning.
  stream.onerror = () => fetch("/alive").catch(() => setTimeout(() => (gone.hidden = false), GONE_DELAY_MS));
}

filters?.addEventListener("input", () => {
  request?.abort();
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
  document.body.classList.add("searching");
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
  setInterval(catchUp, TICK_MS);
  // A reload should not repeat the notice.
  const address = new URL(location.href);
  for (const name of ["done", "count"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
}
