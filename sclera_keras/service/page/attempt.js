// The form that verifies, enrols and identifies.

import { upload } from "./api.js";
import { closeCamera, openCamera } from "./camera.js";
import { byId, element } from "./dom.js";
import * as pictures from "./pictures.js";
import * as results from "./results.js";

const TASKS = {
  verify: {
    title: "Is this the person?",
    purpose: "Check an eye against one enrolled ID.",
    action: "Verify",
    fields: (id) => ({ id, explain: true }),
    show: results.verified,
  },
  enroll: {
    title: "Enrol a person",
    purpose: "Three pictures are enough. Only templates are kept.",
    action: "Enrol",
    fields: (id) => ({ id }),
    show: results.enrolled,
  },
  identify: {
    title: "Who is this?",
    purpose: "Search everyone who is enrolled.",
    action: "Identify",
    fields: () => ({}),
    show: results.identified,
  },
};
const PICTURES_TO_ENROL = 3;

let task = null;
let service = null;
let sending = null; // stops the request that is under way
let wereSent = false; // so the next picture begins a new attempt

/** Show the form for a task, or put it away for any other name. */
export function begin(name, described) {
  task = name in TASKS ? name : null;
  service = described;
  sending?.abort();
  closeCamera();
  pictures.clear();
  results.clear();
  complain("");
  if (!task) return;
  byId("title").textContent = TASKS[task].title;
  byId("purpose").textContent = TASKS[task].purpose;
  byId("submit").textContent = TASKS[task].action;
  byId("id-field").hidden = task === "identify";
  const samples = service.samples.filter(({ use }) => (use === "enroll") === (task === "enroll"));
  byId("samples").hidden = !samples.length;
  byId("sample-list").replaceChildren(...samples.map(sampleButton));
}

function sampleButton({ name, label, id }) {
  const src = `samples/${name}.jpg`;
  const onclick = async () => {
    const own = task;
    const jpeg = await fetch(src).then((answer) => answer.blob(), () => null);
    if (task !== own) return;
    if (!jpeg) return complain("The sample cannot be fetched. Is the server running?");
    closeCamera();
    pictures.clear();
    receive([new File([jpeg], `${name}.jpg`, { type: "image/jpeg" })]);
    byId("id").value = id;
    send();
  };
  return element("button", { type: "button", onclick }, element("img", { src, alt: "" }), label);
}

function receive(files) {
  if (!task) return;
  sending?.abort();
  if (wereSent) pictures.clear();
  wereSent = false;
  pictures.add(files);
  results.clear();
  complain("");
}

function complain(text, field) {
  byId("form-error").textContent = text;
  byId("id").setAttribute("aria-invalid", field === "id");
  if (field) byId(field).focus();
}

function faultIn(id, files) {
  const { files: most, megabytes } = service.limits;
  if (task !== "identify" && !id.trim()) return ["Enter an ID first.", "id"];
  if (!files.length) return ["Add a photograph first.", "choose"];
  if (files.length > most) return [`Send ${most} files at most.`];
  if (files.reduce((sum, { size }) => sum + size, 0) > megabytes * 1e6) return [`Send ${megabytes} MB at most.`];
  return [""];
}

async function send(extra = {}) {
  const id = byId("id").value;
  const files = pictures.files();
  const [fault, field] = faultIn(id, files);
  complain(fault, field);
  if (fault || (sending && !sending.signal.aborted)) return;
  const { fields, show } = TASKS[task];
  const own = (sending = new AbortController());
  closeCamera();
  results.progress(0);
  wereSent = true;
  try {
    const options = { signal: own.signal, onProgress: results.progress };
    show(await upload(task, files, { ...fields(id), ...extra }, options), id);
  } catch (problem) {
    const enrolAnyway = (insisting) => {
      byId("id").value = id;
      byId("submit").focus();
      send(insisting);
    };
    if (problem.code !== "cancelled") results.failed(problem, id, enrolAnyway);
  } finally {
    own.abort();
  }
}

byId("attempt").onsubmit = (event) => {
  event.preventDefault();
  send();
};
byId("open-camera").onclick = () => {
  const isEnrolling = task === "enroll";
  const onPicture = (file) => receive([file]);
  openCamera({ wanted: isEnrolling ? PICTURES_TO_ENROL : 1, alone: isEnrolling, onPicture, onDone: send });
};
pictures.listen((files) => {
  closeCamera();
  receive(files);
});
