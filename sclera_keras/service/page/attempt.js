// The form that verifies, enrols and identifies.

import { check, fileAtFault, upload } from "./api.js";
import { capture } from "./capture.js";
import { byId, idText, say, sentence } from "./dom.js";
import * as news from "./news.js";
import * as pictures from "./pictures.js";
import * as results from "./results.js";
import * as samples from "./samples.js";

const TASKS = {
  verify: { title: "Is this the person?", purpose: "Check an eye against one enrolled ID.", action: "Verify" },
  enroll: { title: "Enrol a person", purpose: "Three pictures are enough. Only templates are kept.", action: "Enrol" },
  identify: { title: "Who is this?", purpose: "Search everyone who is enrolled.", action: "Identify" },
};
const REPLACING = { title: "Replace a person's templates", purpose: "All that this ID holds is replaced, in one step.", action: "Replace" };
const CLEAR_MS = { answer: 30_000, pictures: 120_000 };

let task = null;
let service = null;
let isReplacing = false;
let underWay = null; // stops the attempt, until it has its answer
let isDecided = false; // the pictures have had their answer, which must not be taken for the next person's
let areSpent = false; // they were sent, so new ones take their place
let clearing = null;

const wording = () => (isReplacing ? REPLACING : TASKS[task]);

/** Show an empty form for a task, or put it away for any other name. With `replacing`, it replaces that ID's templates. */
export function begin(name, replacing = null) {
  task = name in TASKS ? name : null;
  isReplacing = replacing !== null;
  if (isReplacing) byId("id").value = replacing;
  startAfresh();
  draw();
}

/** Take what the service says of itself. What is in the form stays. */
export function describe(described) {
  service = described;
  if (underWay) results.clear();
  stop();
  draw();
}

function draw() {
  if (!task || !service) return;
  byId("title").textContent = wording().title;
  byId("purpose").textContent = wording().purpose;
  byId("submit").textContent = wording().action;
  byId("id-field").hidden = task === "identify";
  samples.offer(service.samples, task, { onPhotograph: sendSample, onStream: filmSample });
}

function stop() {
  underWay?.abort();
  underWay = null;
}

function withdrawAnswer() {
  stop();
  clearTimeout(clearing);
  results.clear();
  complain("");
}

function startAfresh() {
  withdrawAnswer();
  pictures.clear();
  isDecided = areSpent = false;
}

/** Each message stands beside what it is about, so that the two are in view together. */
function complain(text, about = "form") {
  for (const each of ["id", "camera", "form"]) say(byId(`${each}-error`), each === about ? text : "");
  byId("id").setAttribute("aria-invalid", about === "id");
  if (!text) return;
  byId(about === "id" ? "id" : "choose").focus();
  byId(`${about}-error`).scrollIntoView({ block: "nearest" });
}

function hasId() {
  const isMissing = task !== "identify" && !byId("id").value.trim();
  if (isMissing) complain("Enter an ID first.", "id");
  return !isMissing;
}

function faultIn(files) {
  const { files: most, megabytes } = service.limits;
  if (!files.length) return "Add a photograph first.";
  if (files.length > most) return `Send ${most} files at most.`;
  return files.reduce((sum, { size }) => sum + size, 0) > megabytes * 1e6 ? `Send ${megabytes} MB at most.` : "";
}

/** An enrolment cannot be called back, so it runs on after the `signal`, and its outcome then comes as news. */
function request(id, files, fields, signal) {
  const onProgress = (share) => signal.aborted || results.progress(share);
  if (task === "identify") return upload(task, files, fields, { signal, onProgress });
  if (task === "verify") return upload(task, files, { id, explain: true, ...fields }, { signal, onProgress });
  const enrolling = upload(task, files, { id, replace: isReplacing, ...fields }, { onProgress });
  const tell = (outcome) => signal.aborted && outcome.status !== 401 && news.tell(...results.enrolmentInBrief(outcome, id));
  enrolling.then(tell, tell);
  return news.tracked(`the enrolment of ${id}`, enrolling);
}

/** Make one attempt. `work` takes a function that sends files and fields, and a signal, and resolves to the answer. */
async function attempt(work) {
  withdrawAnswer();
  const id = byId("id").value;
  const { signal } = (underWay = new AbortController());
  const sent = { id, files: [], isEnrolment: task === "enroll", wasReplacing: isReplacing };
  const send = (files, fields) => request(id, (sent.files = files), fields, signal);
  try {
    const answer = await work(send, signal);
    if (!answer.live && !answer.match && task !== "enroll") sent.checks = await checksOf(answer, pictures.files(), signal);
    if (!signal.aborted) conclude(answer, sent);
  } catch (problem) {
    if (!signal.aborted) fail(problem, sent);
  }
  if (!signal.aborted) underWay = null;
}

/** What is wrong with each of the files that did not match, as far as the service will say. */
function checksOf(answer, files, signal) {
  if (answer.reason && files.length < 2) return [];
  return Promise.all(files.map(async (file) => ({ ...(await check([file], signal)), name: file.name }))).catch(() => []);
}

function conclude(answer, sent) {
  results[task](answer, sent);
  isDecided = areSpent = true;
  if (answer.match || answer.enrolled) pictures.clear();
  if (answer.enrolled) endReplacing();
  if (task !== "enroll") clearing = setTimeout(startAfresh, CLEAR_MS.answer);
}

function fail(problem, sent) {
  if (problem.code === "camera") return complain(`${sentence(problem.message)} You can choose a file instead.`, "camera");
  // What the camera saw may be confirmed, or enrolled under another ID. It is never tried twice.
  if (task === "enroll" && !pictures.files().length && (problem.status || problem.isOutage)) pictures.add(sent.files);
  const atFault = fileAtFault(problem, pictures.files());
  pictures.mark(atFault);
  isDecided = false;
  areSpent = !atFault && task !== "enroll";
  if (task !== "enroll") clearing = setTimeout(pictures.clear, CLEAR_MS.pictures);
  // A doubt was about the ID that was sent, so another ID is judged afresh.
  const insist = ({ force, ...fields }) => {
    byId("submit").focus();
    sendPictures(force && byId("id").value === sent.id ? { ...fields, force } : fields);
  };
  results.failed(problem, sent, insist);
}

function endReplacing() {
  if (!isReplacing) return;
  isReplacing = false;
  draw();
}

function sendPictures(fields = {}) {
  const files = pictures.files();
  if (underWay || !hasId()) return;
  if (faultIn(files)) return complain(faultIn(files));
  attempt((send) => {
    results.progress(0);
    return send(files, fields);
  });
}

function film(sample) {
  if (!hasId()) return;
  startAfresh();
  const id = byId("id").value;
  const { title, action } = wording();
  const question = isReplacing ? ["Replace all that ", idText(id), " holds?"] : ["Enrol this person as ", idText(id), "?"];
  const turn = {
    title: task === "identify" ? [title] : [`${action}: `, idText(id)],
    question: task === "enroll" ? question : null,
    action,
    readsVessels: service.reads_vessels,
    alone: task === "enroll",
    sample,
    stop: startAfresh,
    restart: () => film(),
  };
  attempt((send, signal) => capture({ ...turn, send, signal }));
}

function filmSample(id, stream) {
  byId("id").value = id;
  film(stream);
}

function sendSample(id, fetchFile) {
  startAfresh();
  endReplacing();
  byId("id").value = id;
  attempt(async (send, signal) => {
    const file = await fetchFile();
    signal.throwIfAborted();
    pictures.add([file]);
    return send([file], {});
  });
}

byId("attempt").onsubmit = (event) => {
  event.preventDefault();
  sendPictures();
};
byId("open-camera").onclick = () => film();
byId("id").oninput = () => {
  if (isDecided) startAfresh();
  else if (underWay || isReplacing) withdrawAnswer();
  complain("");
  endReplacing();
};
pictures.listen({
  onFiles(files) {
    if (!task || !service || byId("page").inert) return;
    if (areSpent || underWay) startAfresh();
    withdrawAnswer();
    pictures.add(files);
  },
  onLeftOut() {
    withdrawAnswer(); // it was about other pictures
    isDecided = areSpent = false;
  },
});
