// What an admin is shown of a decision: the scores, and the vessels that matched.

import { counted, element, idText, shape } from "./dom.js";

const WINDOW = { width: 768, height: 512 };
const SHOWN = "0 48 768 416"; // of the window, whose top and bottom hold no sclera

const figure = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });

export function candidatesOf({ candidates, threshold }) {
  const row = ({ id, score, match }) =>
    element("li", {}, idText(id), element("span", { class: "soft" }, `score ${figure(score)}`), match && element("span", { class: "badge" }, "Match"));
  return [
    element("h3", {}, "The likeliest IDs"),
    element("ol", { class: "rows" }, ...candidates.map(row)),
    element("p", { class: "soft" }, `A match needs ${figure(threshold)}.`),
  ];
}

export function scoreOf({ score, threshold }) {
  if (score === undefined) return null;
  const fact = (name, value) => element("div", {}, element("dt", {}, name), element("dd", {}, figure(value)));
  return element("dl", { class: "facts" }, fact("Score", score), fact("A match needs", threshold));
}

export function explanationOf({ match, explanation: { sclera, vessels, places } }) {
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
