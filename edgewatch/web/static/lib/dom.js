// Builds elements. Strings only ever become text nodes, so nobody's text can turn into markup.

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  fill(element, rest);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || (value === false && !name.startsWith("aria-"))) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "class") element.classList.add(...value.split(" ").filter(Boolean));
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (name === "value") element.value = value;
    else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
  return element;
}

/** h("a.button", { href, onclick }, "text", child, [more], condition && child) */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);
export const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

/** Replaces an element's children, leaving out null, undefined and false. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Like `fill`, for redrawing controls: the keyboard's focus stays on the one in the same position, and tables stay scrolled. */
export function redraw(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button, input, select")];
  const position = controls().indexOf(document.activeElement);
  const scrolled = [...element.querySelectorAll(".scrolls")].map((one) => one.scrollLeft);
  fill(element, children);
  element.querySelectorAll(".scrolls").forEach((one, i) => (one.scrollLeft = scrolled[i] ?? 0));
  controls()[position]?.focus({ preventScroll: true });
}
