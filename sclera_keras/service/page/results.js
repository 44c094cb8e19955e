// Answers, as plain sentences.

import { byId, counted, element, icon, idText, sentence, shape } from "./dom.js";

const WINDOW = { width: 768, height: 512 };
const SHOWN = "0 48 768 416"; // of the window, whose top and bottom hold no sclera

const paragraph = (...parts) => element("p", {}, ...parts);
const figure = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });

/** `tone` is good, bad or warning. The heading and the lines are read out; the details are not. */
function show(tone, heading, lines, ...details) {
  const words = element("div", {}, element("h2", {}, heading), ...lines);
  byId("verdict").replaceChildren(element("div", { class: `verdict ${tone}` }, icon(tone), words));
  byId("details").replaceChildren(...details.filter(Boolean));
  byId("tips").hidden = byId("progress").hidden = true;
  byId("result").scrollIntoView({ block: "nearest" });
}

export function clear() {
  byId("verdict").replaceChildren();
  byId("details").replaceChildren();
  byId("progress").hidden = true;
  byId("tips").hidden = false;
}

/** `share` is how much of the upload has gone. */
export function progress(share) {
  const text = share < 1 ? "Sending…" : "Reading the eye…";
  if (byId("verdict").textContent !== text) byId("verdict").replaceChildren(element("p", { class: "working" }, text));
  byId("details").replaceChildren();
  byId("tips").hidden = true;
  byId("progress").hidden = false;
  if (share < 1) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
}

function refused({ advice }) {
  show("warning", "This picture cannot be used", [paragraph(sentence(advice))]);
}

export function verified(answer, id) {
  if (answer.reason) return refused(answer);
  const evidence = [scoreOf(answer), answer.explanation && explanationOf(answer)];
  if (answer.match) return show("good", "It is a match", [paragraph("This is ", idText(id), ".")], ...evidence);
  const line = paragraph("This eye was not recognised as ", idText(id), ". If it should be, check the ID, and try a closer picture.");
  show("bad", "Not a match", [line], ...evidence);
}

export function enrolled(answer) {
  if (!answer.enrolled) return refused(answer);
  const lines = [
    paragraph(idText(answer.id), ` is enrolled, and now has ${counted(answer.photographs_held, "picture")}.`),
    answer.advice && paragraph(sentence(answer.advice)),
    ...answer.warnings.filter(({ code }) => code === "unchecked").map(({ message }) => paragraph(sentence(message))),
    ...leftOut(answer),
  ];
  show("good", "Enrolled", lines);
}

export function identified(answer) {
  if (answer.reason) return refused(answer);
  if (!answer.candidates.length) return show("warning", "Nobody was found", [paragraph("Enrol someone, and try again.")]);
  const row = ({ id, score, match }) =>
    element("li", {}, idText(id), element("span", { class: "soft" }, `score ${figure(score)}`), match && element("span", { class: "badge" }, "Match"));
  const details = [
    element("h3", {}, "The likeliest IDs"),
    element("ol", { class: "rows" }, ...answer.candidates.map(row)),
    element("p", { class: "soft" }, `A match needs ${figure(answer.threshold)}.`),
  ];
  if (answer.match) show("good", "Recognised", [paragraph("This is ", idText(answer.candidates[0].id), ".")], ...details);
  else show("bad", "Not recognised", [paragraph("This eye matches nobody who is enrolled.")], ...details);
}

/** What to ask about a doubtful enrolment, and the fields with which `enrolAnyway` repeats it. */
function doubted(problem, id, enrolAnyway) {
  const has = (code) => problem.warnings.some((warning) => warning.code === code);
  const lines = [...problem.warnings.map(({ message }) => paragraph(sentence(message))), ...leftOut(problem)];
  let [label, fields] = ["Enrol anyway", { strict: false }];
  if (has("already_enrolled")) {
    lines.push(paragraph("Is this really someone else? If not, use that ID."));
    [label, fields] = ["Yes, it is someone else", { strict: false, force: true }];
  } else if (has("different_people")) {
    lines.push(paragraph("Is this ", idText(id), "'s other eye? A different gaze is fine too, but anyone else would get in as ", idText(id), "."));
    [label, fields] = ["Yes, it is the same person", { strict: false, force: true }];
  }
  const button = element("button", { type: "button", onclick: () => enrolAnyway(fields) }, label);
  show("warning", "Nothing was enrolled yet", lines, element("div", { class: "buttons end" }, button));
}

export function failed(problem, id, enrolAnyway) {
  const warn = (heading, ...parts) => show("warning", heading, [paragraph(...parts)]);
  switch (problem.code) {
    case "doubtful_enrolment":
      return doubted(problem, id, enrolAnyway);
    case "unknown_id":
      return warn("No such ID", "Nobody is enrolled as ", idText(id), ". Check the spelling, or enrol them first.");
    case "too_many_failures":
      return warn("Too many failed attempts", `Wait ${duration(problem.retryAfter)}, and try again.`);
    case "unreadable":
      return warn("This file cannot be read", `${problem.message}. Choose a photograph or a short video.`);
    case "too_large":
    case "too_many_files":
      return warn("That is too much to send", `${problem.message}. Choose fewer files, or smaller ones.`);
    case "offline":
      return warn("No answer came", "Your photographs are still here. Try again when the server is back.");
    default:
      return warn("That did not work", sentence(problem.message));
  }
}

const duration = (seconds) => (seconds < 90 ? counted(seconds, "second") : counted(Math.ceil(seconds / 60), "minute"));

const leftOut = ({ refusals }) => refusals.map(({ photograph, advice }) => paragraph(idText(photograph), ` was left out, since ${advice}.`));

function scoreOf({ score, threshold }) {
  if (score === undefined) return null;
  const fact = (name, value) => element("div", {}, element("dt", {}, name), element("dd", {}, figure(value)));
  return element("dl", { class: "facts" }, fact("Score", score), fact("A match needs", threshold));
}

function explanationOf({ match, explanation: { sclera, vessels, places } }) {
  const traced = shape("image", { href: `data:image/png;base64,${vessels}`, ...WINDOW });
  const marks = shape("g", { class: "places" }, ...places.map(([cx, cy]) => shape("circle", { cx, cy, r: 5 })));
  const description = `The eye, with its traced vessels and ${counted(places.length, "place")} marked`;
  const picture = shape(
    "svg",
    { viewBox: SHOWN, role: "img", "aria-label": description },
    shape("image", { href: `data:image/jpeg;base64,${sclera}`, ...WINDOW }),
    traced,
    marks,
  );
  const toggle = (layer, kind, text) => {
    const onchange = (event) => layer.setAttribute("visibility", event.target.checked ? "visible" : "hidden");
    return element("label", { class: kind }, element("input", { type: "checkbox", checked: "", onchange }), text);
  };
  const agreed = `${counted(places.length, "place")} ${match ? "matched" : "agreed, too few to count"}`;
  const legend = [toggle(traced, "of-vessels", "Traced vessels"), places.length > 0 && toggle(marks, "of-places", agreed)];
  return element("figure", {}, picture, element("figcaption", {}, ...legend));
}
