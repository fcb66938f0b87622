// A chart for each result. It is drawn in a box of 1000 by 100, and stretched to its card.

const { revisions, trends } = pageData;
const across = (revision) => (revisions.length > 1 ? (1000 * revision) / (revisions.length - 1) : 500);
const direction = (change) => (change.isSlower ? "slower" : "faster");

function drawMark(change) {
  const kind = `${change.kind} ${direction(change)}`;
  const [from, to] = [across(change.first), across(change.last)];
  if (change.kind === "drift") return svg("rect", { class: kind, x: from, width: to - from, height: 100 });
  return svg("line", { class: kind, x1: (from + to) / 2, x2: (from + to) / 2, y2: 100 });
}

function describeRevision(trend, revision) {
  const { label, date } = revisions[revision];
  const time = trend.nanoseconds[revision] ? formatTime(trend.nanoseconds[revision] / 1000) : "no time";
  return [html("h3", {}, label), `${date}: ${time}${trend.failures.includes(revision) ? ", failed" : ""}`];
}

function drawTrend(trend) {
  const timed = trend.nanoseconds.flatMap((time, revision) => (time > 0 ? [{ time, revision }] : []));
  const times = timed.map(({ time }) => time);
  // At least a tenth, so that the noise of a steady kernel does not look like change.
  const margin = Math.max(0, 0.1 * lowest(times) - (highest(times) - lowest(times))) / 2;
  const [bottom, top] = [lowest(times) - margin, highest(times) + margin];
  const places = timed.map(({ time, revision }) =>
    [across(revision), 95 - (90 * (time - bottom)) / (top - bottom)].map((value) => value.toFixed(1)).join(" "),
  );
  function point(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const share = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
    showTooltip(event, describeRevision(trend, Math.round(share * (revisions.length - 1))));
  }
  const plot = svg(
    "svg",
    { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `The times of ${trend.id}` },
    trend.changes.map(drawMark),
    places.length > 0 && [
      svg("path", { class: "times-line", d: `M${places.join("L")}` }),
      svg("path", { class: "points", d: places.map((place) => `M${place}h0`).join("") }),
    ],
    trend.failures.map((revision) => svg("path", { class: "failure", d: `M${across(revision) - 9} 92l18 8m0-8l-18 8` })),
  );
  fill(plot, { onpointermove: point, onpointerdown: point, onpointerleave: hideTooltip }, []);
  const axis = (kind, texts) => html("div", { class: `axis ${kind}` }, texts.map((text) => html("span", {}, text)));
  const lastFailure = revisions[trend.failures.at(-1)];
  return html(
    "article",
    { class: "card trend" },
    html("h3", {}, trend.id),
    html("small", {}, [trend.device, trend.remark].filter(Boolean).join(", ")),
    html(
      "div",
      { class: "plot-area" },
      axis("times", timed.length > 0 ? [top, bottom].map((time) => formatTime(time / 1000)) : []),
      plot,
      axis("labels", [revisions[0].name, revisions.at(-1).name]),
    ),
    html(
      "ul",
      {},
      trend.changes.map((change) => html("li", { class: direction(change) }, change.text)),
      lastFailure && html("li", { class: "slower" }, `last failed at ${lastFailure.name}`),
    ),
  );
}

const filters = document.getElementById("filters");
function drawTrends() {
  const words = filters.elements.text.value.toLowerCase().split(/\s+/);
  const shown = trends.filter(
    (trend) =>
      words.every((word) => `${trend.id} ${trend.device}`.toLowerCase().includes(word)) &&
      (!filters.elements.onlyMarked.checked || trend.changes.length + trend.failures.length > 0),
  );
  const grid = html("div", { class: "trends" });
  const more = paginate(grid, shown, 24, drawTrend);
  document.getElementById("trends").replaceChildren(shown.length > 0 ? grid : html("p", {}, "Nothing matches."), more);
}
filters.addEventListener("input", drawTrends);
filters.addEventListener("submit", (event) => event.preventDefault());
drawTrends();
