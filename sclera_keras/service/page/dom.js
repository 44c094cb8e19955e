// Building the page. Text always goes in as text, so an ID can never become markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) => shape("svg", { class: "icon", "aria-hidden": "true" }, shape("use", { href: `#icon-${name}` }));

/** Set apart, so that right-to-left text does not turn the sentence around it. */
export const idText = (id) => element("bdi", {}, id);

export const paragraph = (...parts) => element("p", {}, ...parts);

export const button = (label, onclick, attributes = {}) => element("button", { type: "button", onclick, ...attributes }, label);

/** An answer's coloured card. `tone` is good, bad or warning. */
export const card = (tone, heading, ...lines) =>
  element("div", { class: `verdict ${tone}` }, icon(tone), element("div", {}, element("h2", {}, heading), ...lines));

/** Show a line, or hide it if there is no text. A repeat is left alone, or it would be read out again. */
export function say(node, text) {
  node.hidden = !text;
  if (node.textContent !== text) node.textContent = text;
}

/** The server's messages have no capital and no full stop. */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
