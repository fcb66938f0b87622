// The results, and what every view shares. Users' text enters the page only as text nodes and attribute values.

const { devices, groups } = JSON.parse(document.getElementById("data").textContent);

const numberKeys = ["time", "low", "high", "tflops", "gbps", "roofline", "speedup", "overTf32", "error"];
const results = groups.flatMap((group) =>
  group.results.map((result) => {
    for (const key of numberKeys) if (key in result) result[key] = Number(result[key]);
    result.case = group.case;
    result.device = devices[group.device];
    result.flags ??= [];
    result.family = result.isPeer ? "peer" : result.kernel.split(".")[0];
    result.searchText = [
      `${group.case.id}/${result.kernel}`,
      group.case.parameters,
      result.reason,
      ...result.flags,
    ]
      .join(" ")
      .toLowerCase();
    return result;
  }),
);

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

const badge = (text) => html("span", { class: "badge", "data-kind": text }, text);
const groupsOf = (items, keyOf) => [...Map.groupBy(items, keyOf).values()];
const highest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const lowest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const devicesOf = (shown) => devices.filter((device) => shown.some((result) => result.device === device));
const familyColour = (family) =>
  `--family: var(--${["vulkan", "hip", "user", "peer"].includes(family) ? family : "other"})`;

const formatNumber = (value) => (Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3));
const formatRatio = (ratio) => `${ratio >= 1 ? formatNumber(ratio) : ratio.toPrecision(2)}×`;
const formatShare = (share) => `${(share * 100).toFixed(share < 0.095 ? 1 : 0)}%`;
function formatTime(microseconds) {
  if (microseconds < 1e4) return `${formatNumber(microseconds)} µs`;
  return microseconds < 1e6
    ? `${formatNumber(microseconds / 1e3)} ms`
    : `${formatNumber(microseconds / 1e6)} s`;
}

/** The fastest result of each family, for each case, device and precision. Results arrive fastest first. */
function familyLeaders(timed) {
  return groupsOf(timed, (result) => result.case).flatMap((ofCase) =>
    groupsOf(ofCase, (result) => `${result.family} ${result.precision}`).map((ofFamily) => ofFamily[0]),
  );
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

function factsOf(result) {
  const timed = result.time !== undefined;
  const facts = [
    ["parameters", result.case.parameters],
    ["device", devices.length > 1 && result.device.name],
    [
      "time",
      timed && `${formatTime(result.time)} (${result.low} to ${result.high} µs, ${result.samples} samples)`,
    ],
    ["rate", timed && `${formatNumber(result.tflops)} TFLOPS, ${formatNumber(result.gbps)} GB/s`],
    ["roofline", result.roofline && formatShare(result.roofline)],
    ["over peer", result.speedup && `${formatRatio(result.speedup)} (${result.bestPeer})`],
    ["over tf32 peer", result.overTf32 && formatRatio(result.overTf32)],
    ["precision", result.precision],
    ["hazard", result.hazard],
    ["passed", result.checks],
    ["flags", result.flags.join(", ")],
    ["note", result.note],
    ["reason", result.reason],
    ...(result.diagnosis ?? []).map((fact) => [fact.label, html("code", {}, fact.text)]),
  ];
  const known = facts.filter(([, value]) => value);
  return html(
    "dl",
    {},
    known.map(([label, value]) => [html("dt", {}, label), html("dd", {}, value)]),
  );
}

const tooltip = document.getElementById("tooltip");
const hideTooltip = () => (tooltip.hidden = true);
function showTooltip(event, result) {
  tooltip.replaceChildren(html("h3", {}, `${result.case.id}/${result.kernel}`), factsOf(result));
  tooltip.hidden = false;
  const gap = 14;
  const below = event.clientY + gap + tooltip.offsetHeight < innerHeight;
  const left = Math.min(event.clientX + gap, document.documentElement.clientWidth - tooltip.offsetWidth - 4);
  tooltip.style.left = `${Math.max(4, left)}px`;
  tooltip.style.top = `${Math.max(4, below ? event.clientY + gap : event.clientY - gap - tooltip.offsetHeight)}px`;
}
