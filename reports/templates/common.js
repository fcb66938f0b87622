// What every page shares. Users' text enters a page only as text nodes and attribute values.

const pageData = JSON.parse(document.getElementById("data").textContent);

/** Sets attributes and "on…" listeners, and appends the children. Whatever is absent or false is skipped. */
function fill(node, attributes, children) {
  const isGiven = (value) => value !== undefined && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isGiven(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (isGiven(child)) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const highest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const lowest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);

const formatNumber = (value) => (Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3));
const formatRatio = (ratio) => `${ratio >= 1 ? formatNumber(ratio) : ratio.toPrecision(2)}×`;
const formatShare = (share) => `${(share * 100).toFixed(share < 0.095 ? 1 : 0)}%`;
function formatTime(microseconds) {
  if (microseconds < 1e4) return `${formatNumber(microseconds)} µs`;
  return microseconds < 1e6
    ? `${formatNumber(microseconds / 1e3)} ms`
    : `${formatNumber(microseconds / 1e6)} s`;
}

/** Appends `items` a page at a time, which keeps a large report quick. Returns the button for the next page. */
function paginate(parent, items, pageSize, draw) {
  let count = 0;
  const button = html("button", { type: "button", class: "more", onclick: () => addPage(pageSize * 5) });
  function addPage(size) {
    parent.append(...items.slice(count, count + size).map(draw));
    count += size;
    button.textContent = `Show more (${items.length - count} left)`;
    button.hidden = count >= items.length;
  }
  addPage(pageSize);
  return button;
}

const tooltip = document.getElementById("tooltip");
const hideTooltip = () => (tooltip.hidden = true);
function showTooltip(event, contents) {
  tooltip.replaceChildren(...contents);
  tooltip.hidden = false;
  const gap = 14;
  const below = event.clientY + gap + tooltip.offsetHeight < innerHeight;
  const left = Math.min(event.clientX + gap, document.documentElement.clientWidth - tooltip.offsetWidth - 4);
  tooltip.style.left = `${Math.max(4, left)}px`;
  tooltip.style.top = `${Math.max(4, below ? event.clientY + gap : event.clientY - gap - tooltip.offsetHeight)}px`;
}
