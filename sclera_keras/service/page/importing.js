// Importing a folder of people, one request each. An ID that is enrolled already is passed over, which is how it resumes.

import { call, fileAtFault, untilBack, upload } from "./api.js";
import { ask } from "./ask.js";
import { byId, counted, element, idText, paragraph, say, sentence } from "./dom.js";
import { peopleIn, withinLimits } from "./folders.js";
import { tracked } from "./news.js";

const NAMED = 5;
const MAX_OUTAGES = 3; // for one person, whose files may be what the server cannot take
const NOT_PEOPLE = "Nothing was imported. Choose the folder that has a sub-folder for each ID; or for one person, use Enrol.";

/** Tells of `ended`. */
export const events = new EventTarget();

let limits = null;
let job = null; // the people who are `left`, the `counts` so far, and whether it `isStopping`

export const describe = (service) => (limits = service?.limits);

export function clear() {
  if (job) job.isStopping = true;
  job = null;
  byId("import").hidden = true;
  for (const list of ["left-out", "import-notes"]) {
    byId(list).hidden = true;
    byId(list).lastElementChild.replaceChildren();
  }
}

function note(list, name, text) {
  byId(list).hidden = false;
  byId(list).lastElementChild.append(element("li", {}, idText(name), `: ${text}`));
}

/** Resolves to why a person was left out, or to nothing. `notes` gains each file that was. */
async function enrol(id, files, notes) {
  if (!files.length) return notes.pop() ?? "there is no photograph or video that can be sent";
  try {
    const answer = await tracked(`the import of ${id}`, upload("enroll", files, { id, strict: false }));
    if (!answer.enrolled) return `no photograph is usable: ${answer.advice}`;
    notes.push(...answer.refusals.map(({ photograph, advice }) => `${photograph}: ${advice}`), ...answer.warnings.map(({ message }) => message));
    return "";
  } catch (problem) {
    if (problem.isOutage || [401, 403, 429].includes(problem.status)) throw problem;
    const atFault = fileAtFault(problem, files);
    if (!atFault) return problem.warnings?.map(({ message }) => message).join("; ") ?? problem.message;
    notes.push(problem.message);
    return enrol(id, files.filter((file) => file !== atFault), notes);
  }
}

async function importOne({ id, files }, enrolled) {
  if (enrolled.has(id)) return { outcome: "already", notes: ["this ID was enrolled already, so its folder was not read"] };
  const sent = withinLimits(files, limits);
  const notes = sent.length < files.length ? [`${sent.length} of ${counted(files.length, "file")} fitted in one request`] : [];
  const cause = await enrol(id, sent, notes);
  return cause ? { outcome: "leftOut", notes: [cause] } : { outcome: "enrolled", notes };
}

function report(own, state) {
  if (own !== job) return;
  const { enrolled, already, leftOut } = own.counts;
  Object.assign(byId("import-progress"), { max: own.total, value: own.total - own.left.length, hidden: !own.left.length });
  say(byId("import-status"), `${state} ${enrolled} enrolled, ${already} enrolled already, ${leftOut} left out.`);
}

/** Sending a person twice does no harm, so after an outage it goes on with the one whose answer was lost. */
async function work(own) {
  const { eyes } = await call("GET", "ids");
  const enrolled = new Set(eyes.map(({ id }) => id.trim().normalize()));
  for (let outages = 0; own.left.length && !own.isStopping; ) {
    const [person] = own.left;
    report(own, `Importing ${own.total - own.left.length + 1} of ${own.total}:`);
    try {
      const { outcome, notes } = await importOne(person, enrolled);
      for (const text of own === job ? notes : []) note(outcome === "leftOut" ? "left-out" : "import-notes", person.id, `${text}.`);
      own.counts[outcome] += 1;
      own.left.shift();
      outages = 0;
    } catch (problem) {
      if (!problem.isOutage || (outages += 1) >= MAX_OUTAGES) throw problem;
      report(own, "Waiting for the server:");
      await untilBack();
    }
  }
}

function showRunning(isRunning) {
  byId("choose-folder").disabled = isRunning;
  byId("stop-import").hidden = !isRunning;
  byId("resume-import").hidden = isRunning || !job?.left.length;
}

async function run() {
  const own = Object.assign(job, { isStopping: false });
  showRunning(true);
  byId("stop-import").focus();
  try {
    await work(own);
    report(own, own.left.length ? "Stopped:" : "Done:");
  } catch (problem) {
    report(own, `Stopped at ${own.left[0].id}. ${sentence(problem.message)} So far:`);
  }
  const hadFocus = document.activeElement === byId("stop-import");
  showRunning(false);
  if (hadFocus) byId(own.left.length ? "resume-import" : "choose-folder").focus();
  events.dispatchEvent(new Event("ended"));
}

async function begin(files) {
  const { people, loose, isOnePerson } = peopleIn(files);
  if (!isOnePerson) {
    const names = people.slice(0, NAMED).flatMap(({ id }, index) => [index ? ", " : "", idText(id)]);
    const lines = [paragraph("Each sub-folder becomes an ID: ", ...names, people.length > NAMED ? ", and so on." : ".")];
    if (!(await ask({ title: [`Import ${counted(people.length, "person", "people")}?`], lines, yes: "Import", kind: "primary" }))) return;
  }
  clear();
  showRunning(false);
  byId("import").hidden = false;
  byId("import-progress").hidden = true;
  if (isOnePerson) return say(byId("import-status"), NOT_PEOPLE);
  job = { left: people, total: people.length, counts: { enrolled: 0, already: 0, leftOut: loose.length } };
  for (const name of loose) note("left-out", name, "it is in no person's sub-folder.");
  run();
}

byId("choose-folder").onclick = () => byId("folder").click();
byId("folder").onchange = ({ target }) => {
  begin([...target.files]);
  target.value = ""; // so that the same folder can be chosen again
};
byId("stop-import").onclick = () => {
  job.isStopping = true;
  report(job, "Stopping after this person:");
};
byId("resume-import").onclick = run;
