// The roofline: TFLOPS against FLOPs per byte, both logarithmic, with one plot for each device.

const intensityOf = (result) => (result.tflops * 1000) / result.gbps;

/** The powers of ten that hold `values`, with a little room at each end. */
function logRange(values) {
  const exponents = values.map(Math.log10);
  return [lowest(exponents) - 0.2, highest(exponents) + 0.25];
}

function decades([from, to], most) {
  const step = Math.ceil((to - from) / most);
  const ticks = [];
  for (let exponent = Math.ceil(from); exponent <= to; exponent += step) ticks.push(Number(`1e${exponent}`));
  return ticks;
}

/** Highest first. Each starts at its ridge, where the copy rate stops being the limit. */
function roofsOf(device) {
  return [
    ["f16 matrix", device.matrix],
    ["f32", device.f32],
  ]
    .filter(([, tflops]) => tflops > 0 && device.copy > 0)
    .map(([name, tflops]) => ({ name, tflops, ridge: (tflops * 1000) / device.copy }))
    .sort((first, second) => second.tflops - first.tflops);
}

function drawAxes({ x, y, xRange, yRange, left, right, top, bottom }) {
  const label = (at, anchor, text) => svg("text", { transform: at, "text-anchor": anchor }, text);
  const tickText = (tick) => (tick < 1e-3 || tick > 1e4 ? tick.toExponential() : String(tick));
  return [
    decades(xRange, (right - left) / 55).map((tick) => [
      svg("path", { class: "grid", d: `M${x(tick)} ${top}V${bottom}` }),
      label(`translate(${x(tick)} ${bottom + 16})`, "middle", tickText(tick)),
    ]),
    decades(yRange, 10).map((tick) => [
      svg("path", { class: "grid", d: `M${left} ${y(tick)}H${right}` }),
      label(`translate(${left - 6} ${y(tick) + 4})`, "end", tickText(tick)),
    ]),
    label(`translate(${(left + right) / 2} ${bottom + 34})`, "middle", "FLOPs per byte"),
    label(`translate(11 ${(top + bottom) / 2}) rotate(-90)`, "middle", "TFLOPS"),
  ];
}

/** The shaded area under the roof, and the lines and labels that go over the grid. */
function drawRoofs(device, { x, y, xRange, yRange, right, bottom }) {
  const roofs = roofsOf(device);
  if (roofs.length === 0) return {};
  const start = Math.max(10 ** xRange[0], (10 ** yRange[0] * 1000) / device.copy);
  const [startX, startY] = [x(start), y((start * device.copy) / 1000)];
  const [ridgeX, ridgeY] = [x(roofs[0].ridge), y(roofs[0].tflops)];
  const outline = `M${startX} ${startY}L${ridgeX} ${ridgeY}H${right}`;
  const slope = (Math.atan2(ridgeY - startY, ridgeX - startX) * 180) / Math.PI;
  const middle = `translate(${(startX + ridgeX) / 2} ${(startY + ridgeY) / 2}) rotate(${slope})`;
  const label = (attributes, text) => svg("text", { class: "roof-label", ...attributes }, text);
  const isCrowded = (roof) => roof !== roofs[0] && y(roof.tflops) - ridgeY < 20;
  return {
    area: svg("path", { class: "reachable", d: `${outline}V${bottom}H${startX}Z` }),
    lines: [
      svg("path", { class: "roof", d: outline }),
      roofs
        .slice(1)
        .map((roof) =>
          svg("path", { class: "roof lower", d: `M${x(roof.ridge)} ${y(roof.tflops)}H${right}` }),
        ),
    ],
    labels: [
      label({ transform: middle, y: -8, "text-anchor": "middle" }, `copy ${formatNumber(device.copy)} GB/s`),
      roofs.map((roof) =>
        label(
          { x: right - 4, y: y(roof.tflops) + (isCrowded(roof) ? 15 : -7), "text-anchor": "end" },
          `${roof.name} ${formatNumber(roof.tflops)} TFLOPS`,
        ),
      ),
    ],
  };
}

/** One path for each family, since ten thousand elements would be slow. Peers are open diamonds. */
function drawPoints(points) {
  return groupsOf(points, (point) => point.result.family).map((ofFamily) => {
    const { family, isPeer } = ofFamily[0].result;
    const shape = isPeer ? "m-5 0l5-5 5 5-5 5z" : "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0";
    const d = ofFamily.map((point) => `M${point.x.toFixed(1)} ${point.y.toFixed(1)}${shape}`).join("");
    return svg("path", { class: isPeer ? "points peer" : "points", style: familyColour(family), d });
  });
}

function drawPlot(device, plotted, xRange, yRange, width) {
  const height = Math.max(300, Math.min(400, width * 0.7));
  const [left, right, top, bottom] = [56, width - 4, 10, height - 40];
  const scale =
    ([from, to], start, end) =>
    (value) =>
      start + ((Math.log10(value) - from) / (to - from)) * (end - start);
  const frame = {
    x: scale(xRange, left, right),
    y: scale(yRange, bottom, top),
    xRange,
    yRange,
    left,
    right,
    top,
    bottom,
  };
  const points = plotted.map((result) => ({
    result,
    x: frame.x(intensityOf(result)),
    y: frame.y(result.tflops),
  }));
  const cursor = svg("circle", { class: "cursor", r: 0 });
  function leave() {
    cursor.setAttribute("r", 0);
    hideTooltip();
  }
  function point(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top].map(
      (offset) => (offset * width) / box.width,
    );
    const distance = (each) => Math.hypot(each.x - x, each.y - y);
    const nearest = points.reduce((best, each) => (distance(each) < distance(best) ? each : best));
    if (distance(nearest) > 24) return leave();
    fill(cursor, { cx: nearest.x, cy: nearest.y, r: 7 }, []);
    showTooltip(event, tooltipOf(nearest.result));
  }
  const { area, lines, labels } = drawRoofs(device, frame);
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `Roofline of ${device.name}`,
      onpointermove: point,
      onpointerleave: leave,
    },
    area,
    drawAxes(frame),
    lines,
    drawPoints(points),
    labels,
    cursor,
  );
}

function drawLegend(shown) {
  const families = [...new Set(shown.map((result) => result.family))].sort();
  const entry = (family) =>
    html("li", { class: family === "peer" && "peer", style: familyColour(family) }, family);
  return html("ul", { class: "legend" }, families.map(entry));
}

/** The plots share their axes, so that devices can be compared by eye. */
function drawRoofline(view, charted) {
  const plotted = charted.filter((result) => result.tflops > 0 && result.gbps > 0);
  const shownDevices = devicesOf(plotted);
  const roofs = shownDevices.flatMap(roofsOf);
  const xRange = logRange([
    ...plotted.map(intensityOf),
    ...roofs.flatMap((roof) => [roof.ridge / 10, roof.ridge * 10]),
  ]);
  const yRange = logRange([
    ...plotted.map((result) => result.tflops),
    ...roofs.flatMap((roof) => [roof.tflops / 10, roof.tflops * 1.3]),
  ]);
  const cards = shownDevices.map((device) =>
    html("div", { class: "card" }, devices.length > 1 && html("h3", {}, device.name)),
  );
  // A plot is drawn at its card's width, which is known only once the cards are in the page.
  view.replaceChildren(html("div", { class: "plots" }, cards));
  shownDevices.forEach((device, index) => {
    const ofDevice = plotted.filter((result) => result.device === device);
    const legend = cards[index].appendChild(drawLegend(ofDevice));
    legend.after(drawPlot(device, ofDevice, xRange, yRange, Math.max(legend.clientWidth, 260)));
  });
}
