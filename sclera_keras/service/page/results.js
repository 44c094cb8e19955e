// Answers, as plain sentences. What was `sent` has the `id`, the `files`, and perhaps the `checks` of each.

import { button, byId, card, counted, element, idText, paragraph, sentence } from "./dom.js";
import { candidatesOf, explanationOf, scoreOf } from "./evidence.js";
import { countDown, duration } from "./time.js";

let waiting = null; // stops the countdown

/** The heading and the lines are read out; the details are not. */
function show(tone, heading, lines, ...details) {
  clear();
  byId("verdict").replaceChildren(card(tone, heading, ...lines));
  byId("details").replaceChildren(...details.filter(Boolean));
  byId("tips").hidden = true;
  byId("result").scrollIntoView({ block: "nearest" });
}

export function clear() {
  waiting?.abort();
  byId("verdict").replaceChildren();
  byId("details").replaceChildren();
  byId("progress").hidden = true;
  byId("tips").hidden = false;
}

/** `share` is how much of the upload has gone. */
export function progress(share) {
  const text = share < 1 ? "Sending…" : "Reading the eye…";
  if (byId("verdict").textContent !== text) byId("verdict").replaceChildren(element("p", { class: "working" }, text));
  byId("tips").hidden = true;
  byId("progress").hidden = false;
  if (share < 1) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
}

const about = (name, advice) => paragraph(idText(name), `: ${advice}.`);
const leftOut = ({ refusals }) => refusals.map(({ photograph, advice }) => paragraph(idText(photograph), ` was left out, since ${advice}.`));
const liveness = ({ live }) => paragraph(live ? "The eye followed the dot." : "From files, so nothing shows that the person is here.");

/** `faults` has each file's `name` and `advice`. */
function refused({ reason, advice }, files, faults) {
  if (reason === "not_live" || reason === "look_again") return show("bad", "No living eye was seen", [paragraph(sentence(advice))]);
  if (files.length === 1) return show("warning", "This picture cannot be used", [about(files[0].name, advice)]);
  const isOwnFault = faults.length === files.length && faults.some((fault) => fault.advice !== advice || reason !== "several_people");
  const lines = isOwnFault ? faults.map((fault) => about(fault.name, fault.advice)) : [paragraph(sentence(advice))];
  show("warning", "These pictures cannot be used", lines);
}

/** Where no file was a good one, a failure says little about who it shows. */
function shortcomings({ checks = [] }) {
  if (!checks.length || !checks.every(({ advice }) => advice)) return null;
  return [paragraph("This may be the picture's fault, as it is only just usable."), ...checks.map(({ name, advice }) => about(name, advice))];
}

const unusable = ({ checks = [] }) => checks.filter(({ usable }) => !usable);

export function verify(answer, sent) {
  if (answer.reason) return refused(answer, sent.files, unusable(sent));
  const evidence = [scoreOf(answer), answer.explanation && explanationOf(answer)];
  if (answer.match) return show("good", "It is a match", [paragraph("This is ", idText(sent.id), "."), liveness(answer)], ...evidence);
  const line = paragraph("This eye was not recognised as ", idText(sent.id), ". If it should be, check the ID, and use the eye that was enrolled.");
  show("bad", "Not a match", shortcomings(sent) ?? [line], ...evidence);
}

export function identify(answer, sent) {
  if (answer.reason) return refused(answer, sent.files, unusable(sent));
  if (!answer.candidates.length) return show("warning", "Nobody was found", [paragraph("Enrol someone, and try again.")]);
  const details = candidatesOf(answer);
  if (answer.match) show("good", "Recognised", [paragraph("This is ", idText(answer.candidates[0].id), "."), liveness(answer)], ...details);
  else show("bad", "Not recognised", shortcomings(sent) ?? [paragraph("This eye matches nobody who is enrolled.")], ...details);
}

export function enroll(answer, { files, wasReplacing }) {
  if (!answer.enrolled) return refused(answer, files, answer.refusals.map(({ photograph, advice }) => ({ name: photograph, advice })));
  const lines = [
    paragraph(...enrolmentInBrief(answer)),
    answer.advice && paragraph(sentence(answer.advice)),
    ...answer.warnings.filter(({ code }) => code === "unchecked").map(({ message }) => paragraph(sentence(message))),
    ...leftOut(answer),
  ];
  show("good", wasReplacing ? "Replaced" : "Enrolled", lines);
}

/** The parts of a sentence on an enrolment's `outcome`, which is an answer or a problem. */
export function enrolmentInBrief(outcome, id) {
  if (outcome.enrolled) return [idText(outcome.id), ` is enrolled, and now has ${counted(outcome.photographs_held, "picture")}.`];
  if (outcome.isOutage) return ["It is not known whether ", idText(id), " was enrolled. Look under People when the server answers."];
  const cause = outcome.advice || outcome.warnings?.[0]?.message || outcome.message;
  return [idText(id), ` was not enrolled: ${cause}.`];
}

/** What to ask about a doubtful enrolment, and the fields with which to `insist`. */
function doubted(problem, { id, files }, insist) {
  const has = (code) => problem.warnings.some((warning) => warning.code === code);
  const judged = files.map(({ name }) => name).filter((name) => !problem.refusals.some(({ photograph }) => photograph === name));
  const line = ({ code, message }) => (code === "different_people" ? paragraph(sentence(message)) : about(judged.join(", "), message));
  const lines = [...problem.warnings.map(line), ...leftOut(problem)];
  let [label, fields] = ["Enrol anyway", { strict: false }];
  if (has("already_enrolled")) {
    lines.push(paragraph("Is this really someone else? If not, use that ID."));
    [label, fields] = ["Yes, it is someone else", { strict: false, force: true }];
  } else if (has("different_people")) {
    lines.push(paragraph("Is this ", idText(id), "'s other eye? A different gaze is fine too, but anyone else would get in as ", idText(id), "."));
    [label, fields] = ["Yes, it is the same person", { strict: false, force: true }];
  }
  show("warning", "Nothing was enrolled yet", lines, element("div", { class: "buttons end" }, button(label, () => insist(fields))));
}

/** Only its start and its end are read out. */
function wait(seconds) {
  const timer = element("p", { role: "timer", class: "timer" });
  show("warning", "Too many failed attempts", [paragraph(`Wait ${duration(seconds)}, and try again.`)], timer);
  waiting = new AbortController();
  countDown(timer, seconds, waiting.signal).then(() => show("warning", "The wait is over", [paragraph("You can try again now.")]), () => {});
}

export function failed(problem, sent, insist) {
  const warn = (heading, ...parts) => show("warning", heading, [paragraph(...parts)]);
  if (problem.status === 429) return wait(problem.retryAfter);
  if (problem.isOutage && sent.isEnrolment && sent.files.length) {
    return warn("No answer came", ...enrolmentInBrief(problem, sent.id), " Sending the same pictures again does no harm.");
  }
  switch (problem.code) {
    case "doubtful_enrolment":
      return doubted(problem, sent, insist);
    case "unknown_id":
      return warn("No such ID", "Nobody is enrolled as ", idText(sent.id), ". Check the spelling, or enrol them first.");
    case "unreadable":
      return warn("This file cannot be read", `${problem.message}. Choose a photograph or a short video in its place.`);
    case "too_large":
    case "too_many_files":
      return warn("That is too much to send", `${problem.message}. Choose fewer files, or smaller ones.`);
    case "offline":
      return warn("No answer came", "Try again when the server is back.");
    case "gave_up":
    case "lost":
    case "too_slow":
      return warn("Please try again", `${sentence(problem.message)} Nothing was ${sent.isEnrolment ? "stored" : "compared"}.`);
    default:
      return warn("That did not work", sentence(problem.message));
  }
}
