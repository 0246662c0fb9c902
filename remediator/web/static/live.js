// Keeps a page up to date by fetching it again and changing only what differs, so that the focus,
// typed text, choices, open folds and the scroll position all stay. Every page works without it.
"use strict";

const EVERY = 2000;
const PATIENCE = 10000;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) old.nodeValue = fresh.nodeValue;
  else if (old.nodeName === "SELECT") patchSelect(old, fresh);
  else patchElement(old, fresh);
}

// A choice is a value, and not a place in the list. One that is no longer offered stays chosen, for
// the server to refuse: any other would be something that the person did not ask for.
function patchSelect(old, fresh) {
  // Its list may be open, and must not shift under a finger.
  if (old === document.activeElement) return;
  const chosen = [...old.selectedOptions].map((option) => option.value);
  const offered = [...fresh.options].map((option) => option.value);
  for (const value of chosen) {
    if (!offered.includes(value)) fresh.append(new Option(`${value} (no longer exists)`, value));
  }
  patchElement(old, fresh);
  for (const option of old.options) option.selected = chosen.includes(option.value);
}

function patchElement(old, fresh) {
  const owned = (name) => !(name === "open" && old.nodeName === "DETAILS");
  for (const name of old.getAttributeNames().filter(owned)) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames().filter(owned)) {
    const value = fresh.getAttribute(name);
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // A node with an id is only ever patched into itself, so a link or a button never turns into
  // another under a finger. Nothing is moved, as moving a node takes its focus.
  const byId = new Map([...old.children].map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  let next = old.firstChild;
  const drop = () => {
    const gone = next;
    next = next.nextSibling;
    byId.delete(gone.id);
    gone.remove();
  };
  for (const child of [...fresh.childNodes]) {
    while (next?.id && !wanted.has(next.id)) drop();
    const match = child.id ? byId.get(child.id) : !next?.id && next;
    if (match && match.nodeName === child.nodeName) {
      while (next !== match) drop();
      patch(match, child);
      byId.delete(match.id);
      next = match.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) drop();
}

async function refresh(main) {
  const options = { redirect: "error", signal: AbortSignal.timeout(PATIENCE) };
  const response = await fetch(location.href, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status === 401) return "You are signed out.";
  if (!response.ok) return page.querySelector("[role=alert]")?.textContent ?? "The console refused.";
  document.title = page.title;
  patch(main, page.querySelector("main"));
  return "";
}

async function follow(main) {
  const stale = document.getElementById("stale");
  let heard = new Date();
  for (;;) {
    await new Promise((wake) => {
      setTimeout(wake, document.hidden ? 15 * EVERY : EVERY);
      document.onvisibilitychange = wake;
    });
    const trouble = await refresh(main).catch(() => "The console does not answer.");
    if (!trouble) heard = new Date();
    const text = trouble && `${trouble} This page is from ${heard.toISOString().slice(11, 19)} UTC.`;
    if (stale.textContent !== text) stale.textContent = text;
  }
}

// On a phone the menu scrolls sideways.
const here = document.querySelector(".bar [aria-current]");
here?.parentElement.scrollTo(here.offsetLeft - innerWidth / 2 + here.offsetWidth / 2, 0);

const live = document.querySelector("main[data-live]");
if (live) follow(live);
