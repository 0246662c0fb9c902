// Keeps a page up to date by fetching it again. Every page works without it.
import { update } from "./patch.js";
import { released, steadily, warn } from "./steady.js";

const EVERY = 2000;
const PATIENCE = 10000;
const YEAR = 365 * 86400;

const main = document.querySelector("main");
const { follows, live, zone } = main.dataset;

// A log keeps its last line in view, unless the reader has scrolled away from it.
const tails = () => [...document.querySelectorAll("[data-tail]")];
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;
const toEnd = (box) => box.scrollTo(0, box.scrollHeight);

async function refresh() {
  const options = { redirect: "error", signal: AbortSignal.timeout(PATIENCE) };
  const response = await fetch(location.href, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status === 401) return "You are signed out.";
  if (!response.ok) return page.querySelector("[role=alert]")?.textContent ?? "The console refused.";
  await released();
  document.title = page.title;
  const followed = tails().filter(isAtEnd);
  steadily(() => {
    for (const part of document.querySelectorAll("#top, main, footer")) {
      update(part, page.getElementById(part.id));
    }
  });
  followed.forEach(toEnd);
  return "";
}

// The console may send a page before its slow part, such as a long report, is ready.
const isPartial = () => document.getElementById("not-ready") !== null;

async function follow() {
  let heard = new Date();
  while (live !== undefined || isPartial()) {
    await new Promise((wake) => {
      setTimeout(wake, document.hidden ? 15 * EVERY : EVERY);
      document.onvisibilitychange = wake;
    });
    const trouble = await refresh().catch(() => "The console does not answer.");
    if (!trouble) heard = new Date();
    await released();
    warn(trouble && `${trouble} This page is from ${heard.toTimeString().slice(0, 8)}.`);
  }
}

tails().forEach(toEnd);

// On a phone the menu scrolls sideways.
const here = document.querySelector(".bar [aria-current]");
here?.parentElement.scrollTo(here.offsetLeft - innerWidth / 2 + here.offsetWidth / 2, 0);

const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `zone=${ownZone}; path=/; max-age=${YEAR}; samesite=lax`;

if (follows) {
  // Reloading must not send a form again, or show its answer again.
  history.replaceState(null, "", follows + location.hash);
  if (zone !== ownZone || isPartial()) await refresh().catch(() => {});
  follow();
}
