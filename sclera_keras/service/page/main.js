// Signing in, the tabs, and losing and finding the server.

import { call, events, kept, token, untilBack } from "./api.js";
import * as attempt from "./attempt.js";
import { byId, say, sentence } from "./dom.js";
import * as importing from "./importing.js";
import * as kiosk from "./kiosk.js";
import * as news from "./news.js";
import * as people from "./people.js";

const NEWS_MS = 5000;
const ROLES = { admin: "Admin", verify: "Verify only" };
const FOR_MONITORS = "This page is not for a monitor's token, which only reads /metrics. Sign in with another.";

const tabs = [...byId("tabs").children];
const keptTask = kept("task");
let task = null;
let service = null; // what it says of itself and of our token, once we are signed in
let newsTimer = null;

function select(name, replacing) {
  task = name;
  keptTask.set(task);
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab.dataset.task === task);
    tab.tabIndex = tab.dataset.task === task ? 0 : -1;
  }
  byId("work").setAttribute("aria-labelledby", `tab-${task}`);
  byId("work").hidden = task === "people";
  byId("people").hidden = task !== "people";
  attempt.begin(task, replacing);
  people.clear();
  if (task === "people" && service) people.refresh();
}

function show(described) {
  service = described;
  const hasForms = Boolean(service) && service.role in ROLES;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  kiosk.stop();
  people.clear();
  attempt.describe(service);
  importing.describe(service);
  byId("sign-in").hidden = Boolean(service);
  byId("signed-in").hidden = byId("sign-out").hidden = !hasForms;
  byId("demo").hidden = !service?.samples.length;
  byId("tabs").hidden = service?.role !== "admin";
  say(byId("role"), hasForms ? ROLES[service.role] : "");
  if (service?.role === "kiosk") kiosk.start(service);
  if (service && service.role !== "admin") forgetAdminsWork();
  if (!hasForms) return;
  const wanted = (service.role === "admin" && keptTask.get()) || "verify";
  if (wanted !== task) select(wanted);
  else if (task === "people") people.refresh();
}

function forgetAdminsWork() {
  people.forgetSearch();
  importing.clear();
  news.clear();
}

/** What is in the form stays, for whoever signs in again. */
function askForToken(why = "") {
  token.forget();
  show(null);
  byId("sign-in-error").textContent = why;
  byId("token").focus();
}

function signOut() {
  askForToken();
  select("verify");
  byId("id").value = "";
  forgetAdminsWork();
}

async function signIn() {
  if (!token.get()) return askForToken();
  if (!/^[ -~]+$/.test(token.get())) return askForToken("That is not a token."); // and could not go in a header
  try {
    const described = await call("GET", "service");
    if (described.role === "monitor") askForToken(FOR_MONITORS);
    else show(described);
  } catch (problem) {
    if (problem.isOutage) untilBack().then(signIn);
    else if (problem.code === "forbidden") askForToken(FOR_MONITORS);
    else if (problem.code !== "unauthorized") askForToken(sentence(problem.message));
  }
}

/** A link's token is after the #, which no server sees. It is taken out of the address, and so of the history. */
function followLink() {
  const carried = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (carried) {
    token.set(carried);
    history.replaceState(null, "", location.pathname);
  }
  signIn();
}

function tellConnection(text, tone) {
  clearTimeout(newsTimer);
  byId("connection").className = `banner ${tone}`;
  say(byId("connection"), text);
}

events.addEventListener("signed-out", () => askForToken("That token is not accepted. If the server was started again, open its new link."));
events.addEventListener("offline", () => tellConnection("The server cannot be reached. Trying again…", "warning"));
events.addEventListener("online", () => {
  tellConnection("The server is back.", "good");
  newsTimer = setTimeout(() => say(byId("connection"), ""), NEWS_MS);
  if (service?.role === "admin" && task === "people") people.refresh();
});
people.events.addEventListener("replace", ({ detail }) => {
  select("enroll", detail);
  byId("open-camera").focus();
});

for (const tab of tabs) tab.onclick = () => tab.dataset.task !== task && select(tab.dataset.task);
byId("tabs").onkeydown = (event) => {
  const index = tabs.indexOf(event.target);
  const next = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  tabs.at(next).focus();
  tabs.at(next).click();
};
byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = "";
  await signIn();
  if (service) byId(task === "people" ? "search" : "id").focus();
};
byId("sign-out").onclick = signOut;
addEventListener("hashchange", followLink);
followLink();
