// Bar charts: a row for each case, and a column for each device.

/** `from` and `to` are shares of the track. */
function drawBar(result, { from = 0, to, text, isBest = false, parity }) {
  const place = `left: ${Math.min(from, to) * 100}%; width: ${Math.abs(to - from) * 100}%`;
  const name = result.precision === "f32" ? result.kernel : `(${result.precision}) ${result.kernel}`;
  return html(
    "div",
    {
      class: isBest ? "bar best" : "bar",
      style: familyColour(result.family),
      onpointermove: (event) => showTooltip(event, tooltipOf(result)),
      onpointerleave: hideTooltip,
    },
    html("span", {}, isBest && "★ ", name),
    html(
      "span",
      { class: "track" },
      html("span", { style: place }),
      parity !== undefined && html("span", { class: "parity", style: `left: ${parity * 100}%` }),
    ),
    text,
  );
}

function drawChart(shown, { heading, pageSize, rowClass = "", nameOf, barOf }) {
  const columns = devicesOf(shown);
  const row = (name, cellOf) =>
    html(
      "div",
      { class: `chart-row ${rowClass}` },
      html("code", {}, name),
      columns.map((device) => html("div", {}, cellOf(device))),
    );
  const chart = html(
    "div",
    { class: "chart", style: `--devices: ${columns.length}` },
    devices.length > 1 && row("", (device) => html("h3", {}, device.name)),
  );
  const more = paginate(
    chart,
    groupsOf(shown, (result) => result.case.id),
    pageSize,
    (ofCase) =>
      row(nameOf(ofCase[0].case), (device) => ofCase.filter((result) => result.device === device).map(barOf)),
  );
  return html("div", { class: "card" }, heading, chart, more);
}

function drawOperation(charted) {
  const { operation, isMatrixWork } = charted[0].case;
  const [key, unit] = isMatrixWork ? ["tflops", "TFLOPS"] : ["gbps", "GB/s"];
  // One scale for each type, or f16 on matrix units would flatten every f32 bar.
  const scales = new Map(
    groupsOf(charted, (result) => result.case.dtype).map((ofType) => [
      ofType[0].case.dtype,
      highest(ofType.map((result) => result[key])),
    ]),
  );
  return drawChart(charted, {
    heading: html(
      "h3",
      {},
      operation,
      html("small", {}, unit, scales.size > 1 && ", each type on its own scale"),
    ),
    pageSize: 8,
    nameOf: ({ id }) => (id.startsWith(`${operation}/`) ? id.slice(operation.length + 1) : id),
    barOf: (result) =>
      drawBar(result, {
        to: result[key] / scales.get(result.case.dtype),
        text: html(
          "span",
          { class: result.flags.includes("impossible rate") && "loss" },
          formatNumber(result[key]),
        ),
        isBest: result.isBest,
      }),
  });
}

function drawOperations(view, charted) {
  view.replaceChildren(...groupsOf(charted, (result) => result.case.operation).map(drawOperation));
}

/** Our fastest full-precision result for each case and device that has a peer. */
function challengers(timed) {
  const ours = timed.filter((result) => result.speedup && !result.isPeer && result.precision === "f32");
  return groupsOf(ours, (result) => result.case).map((ofCase) => ofCase[0]);
}

function drawSpeedups(view, shown) {
  const logarithms = shown.map((result) => Math.log(result.speedup));
  const [from, to] = [Math.min(lowest(logarithms), -0.1), Math.max(highest(logarithms), 0.1)];
  const place = (speedup) => (Math.log(speedup) - from) / (to - from);
  const chart = drawChart(
    shown.toSorted((first, second) => second.speedup - first.speedup),
    {
      pageSize: 100,
      rowClass: "thin",
      nameOf: ({ id }) => id,
      barOf: (result) =>
        drawBar(result, {
          from: place(1),
          to: place(result.speedup),
          parity: place(1),
          text: html("b", { class: result.speedup >= 1 ? "gain" : "loss" }, formatRatio(result.speedup)),
        }),
    },
  );
  view.replaceChildren(chart);
}
