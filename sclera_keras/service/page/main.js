// Signing in, the tabs, and losing and finding the server.

import { call, events, token } from "./api.js";
import * as attempt from "./attempt.js";
import { byId, say, sentence } from "./dom.js";
import * as people from "./people.js";

const NEWS_MS = 5000;

const tabs = [...byId("tabs").children];
let service = null; // what it says of itself and of our token, once we are signed in
let newsTimer = null;

function select(tab) {
  const { task } = tab.dataset;
  for (const each of tabs) {
    each.setAttribute("aria-selected", each === tab);
    each.tabIndex = each === tab ? 0 : -1;
  }
  byId("work").setAttribute("aria-labelledby", tab.id);
  byId("work").hidden = task === "people";
  byId("people").hidden = task !== "people";
  attempt.begin(task, service);
  people.forget();
  if (task === "people") people.refresh();
}

function showSignedIn(described) {
  service = described;
  byId("sign-in").hidden = Boolean(service);
  byId("signed-in").hidden = byId("sign-out").hidden = !service;
  byId("demo").hidden = !service?.samples.length;
  byId("tabs").hidden = service?.role !== "admin";
  say(byId("role"), service ? { admin: "Admin", verify: "Verify only" }[service.role] : "");
}

function signOut(why = "") {
  token.forget();
  showSignedIn(null);
  attempt.begin("", null);
  people.forget();
  byId("id").value = "";
  byId("sign-in-error").textContent = why;
  byId("token").focus();
}

async function signIn() {
  if (!token.get()) return signOut();
  if (!/^[ -~]+$/.test(token.get())) return signOut("That is not a token."); // and could not go in a header
  try {
    showSignedIn(await call("GET", "v1/service"));
    select(tabs[0]);
  } catch (problem) {
    if (problem.code !== "offline" && problem.code !== "unauthorized") signOut(sentence(problem.message));
  }
}

/** A link's token is after the #, which no server sees. It is taken out of the address, and so of the history. */
function followLink() {
  const carried = new URLSearchParams(location.hash.slice(1)).get("token");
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

events.addEventListener("signed-out", () => signOut("That token is not accepted. If the server was started again, open its new link."));
events.addEventListener("offline", () => tellConnection("The server cannot be reached. Trying again…", "warning"));
events.addEventListener("online", () => {
  tellConnection("The server is back.", "good");
  newsTimer = setTimeout(() => say(byId("connection"), ""), NEWS_MS);
  if (!service) signIn();
  else if (!byId("people").hidden) people.refresh();
});

for (const tab of tabs) tab.onclick = () => tab.getAttribute("aria-selected") !== "true" && select(tab);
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
  if (service) byId("id").focus();
};
byId("sign-out").onclick = () => signOut();
addEventListener("hashchange", followLink);
followLink();
