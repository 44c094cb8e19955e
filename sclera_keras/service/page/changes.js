// Changing one person's record. Each change is confirmed first, and resolves to the parts of a sentence on its outcome.

import { call, untilBack } from "./api.js";
import { ask } from "./ask.js";
import { counted, idText, paragraph, sentence } from "./dom.js";
import { tracked } from "./news.js";

/** An ID's `templates` and `locked_for`, or null if nobody has it. */
export const recordOf = (id, signal) =>
  call("GET", "templates", { query: { id }, signal }).catch((problem) => (problem.code === "unknown_id" ? null : Promise.reject(problem)));

/**
 * Await a `request`. If its answer is lost, `tell` says so, and `wasDone` judges by the ID's record once the server is
 * back. `subject` and `verb` make the sentence. It throws the problems that have one of the `expected` codes.
 */
async function change({ id, subject, verb, request, wasDone, tell, expected = [] }) {
  tell("Working…");
  try {
    await tracked(`a change to ${id}`, request);
    return [...subject, ` was ${verb}.`];
  } catch (problem) {
    if (expected.includes(problem.code)) throw problem;
    if (!problem.isOutage) return [...subject, ` was not ${verb}: ${problem.message}.`];
  }
  const unknown = ["It is not known whether ", ...subject, ` was ${verb}, until the server answers.`];
  tell(...unknown);
  for (;;) {
    await untilBack();
    try {
      return [...subject, wasDone(await recordOf(id)) ? ` was ${verb}.` : ` was not ${verb}. Try again.`];
    } catch (problem) {
      if (!problem.isOutage) return unknown;
    }
  }
}

const isGone = (record) => !record;

export async function remove(id, tell) {
  const lines = [paragraph("Their templates are erased for good. To be recognised again, they must enrol again.")];
  if (!(await ask({ title: ["Remove ", idText(id), "?"], lines, yes: "Remove", no: "Keep" }))) return null;
  return change({ id, subject: [idText(id)], verb: "removed", request: call("DELETE", "ids", { query: { id } }), wasDone: isGone, tell });
}

export async function removeTemplate({ id, templates }, number, tell) {
  if (templates.length === 1) return remove(id, tell);
  const lines = [paragraph("It is erased for good. ", idText(id), ` keeps ${counted(templates.length - 1, "other")}.`)];
  if (!(await ask({ title: [`Remove template ${number}?`], lines, yes: "Remove", no: "Keep" }))) return null;
  const request = call("DELETE", "ids", { query: { id, template: number } });
  const wasDone = (record) => !record || record.templates.length < templates.length;
  return change({ id, subject: [`Template ${number} of `, idText(id)], verb: "removed", request, wasDone, tell });
}

export function unlock(id, tell) {
  const request = call("POST", "unlock", { json: { id } });
  return change({ id, subject: [idText(id)], verb: "unlocked", request, wasDone: (record) => !record?.locked_for, tell });
}

/** It asks before a merge, and again if the two do not seem to be one person. */
export async function rename(id, newId, tell, { merge = false, force = false } = {}) {
  const request = call("POST", "rename", { json: { id, new_id: newId, merge, force } });
  const verb = `${merge ? "merged into" : "renamed to"} \u2068${newId.trim()}\u2069`;
  try {
    return await change({ id, subject: [idText(id)], verb, request, wasDone: isGone, tell, expected: ["id_exists", "doubtful_enrolment"] });
  } catch ({ code, warnings }) {
    tell();
    const title = ["Merge ", idText(id), " into ", idText(newId), "?"];
    if (code === "id_exists") {
      const lines = [paragraph(idText(newId), " is enrolled already. The two become one person, and cannot be parted again.")];
      return (await ask({ title, lines, yes: "Merge" })) ? rename(id, newId, tell, { merge: true }) : null;
    }
    const risk = paragraph("Nothing has changed yet. If they are two people, each would get in as ", idText(newId), ".");
    const lines = [...warnings.map(({ message }) => paragraph(sentence(message))), risk];
    return (await ask({ title, lines, yes: "Yes, it is the same person" })) ? rename(id, newId, tell, { merge, force: true }) : null;
  }
}
