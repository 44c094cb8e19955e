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

/** Show a line, or hide it if there is no text. */
export function say(node, text) {
  node.hidden = !text;
  node.textContent = text;
}

/** The server's messages have no capital and no full stop. */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
