// Tables that sort. A column has a title, the value that it sorts by and, if that is not what it shows, `show`.

const collator = new Intl.Collator("en", { numeric: true });
/** Each view's chosen order, which outlasts a change of filter. */
const sortOrders = new Map();

/** Rows with no value come last in both directions. */
function sortedRows(rows, column, sign) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) }));
  const hasKey = ({ key }) => key !== undefined && key !== "" && !Number.isNaN(key);
  const order = (first, second) =>
    typeof first === "string" ? collator.compare(first, second) : (first > second) - (first < second);
  const sorted = keyed.filter(hasKey).sort((first, second) => sign * order(first.key, second.key));
  return [...sorted, ...keyed.filter((entry) => !hasKey(entry))].map(({ row }) => row);
}

function makeExpandable(line, details) {
  function toggle() {
    const isOpen = line.getAttribute("aria-expanded") === "true";
    line.setAttribute("aria-expanded", !isOpen);
    if (isOpen) line.nextSibling.remove();
    else line.after(html("tr", { class: "details" }, html("td", { colspan: line.cells.length }, details())));
  }
  const onkeydown = (event) => event.key === "Enter" && toggle();
  return fill(line, { tabindex: 0, "aria-expanded": "false", onclick: toggle, onkeydown }, []);
}

function drawTable(view, columns, rows, detailsOf) {
  const { title, sign } = sortOrders.get(view) ?? {};
  const sortColumn = columns.find((column) => column.title === title);
  function drawHeading(column, index) {
    function sort() {
      sortOrders.set(view, { title: column.title, sign: column === sortColumn ? -sign : 1 });
      const { scrollLeft } = view.querySelector(".scroll");
      drawTable(view, columns, rows, detailsOf);
      view.querySelector(".scroll").scrollLeft = scrollLeft;
      view.querySelectorAll("th button")[index].focus();
    }
    const direction = column === sortColumn && (sign > 0 ? "ascending" : "descending");
    return html(
      "th",
      { class: column.class, "aria-sort": direction },
      html("button", { type: "button", onclick: sort }, column.title),
    );
  }
  function drawRow(row) {
    const cell = (column) =>
      html("td", { class: column.class, "data-title": column.title }, (column.show ?? column.value)(row));
    const line = html("tr", {}, columns.map(cell));
    return detailsOf ? makeExpandable(line, () => detailsOf(row)) : line;
  }
  const body = html("tbody");
  const more = paginate(body, sortColumn ? sortedRows(rows, sortColumn, sign) : rows, 50, drawRow);
  const table = html("table", {}, html("thead", {}, html("tr", {}, columns.map(drawHeading))), body);
  const count = html("small", { role: "status" }, rows.length === 1 ? "1 row" : `${rows.length} rows`);
  view.replaceChildren(html("div", { class: "card" }, count, html("div", { class: "scroll" }, table), more));
}

function numberColumn(title, value, format) {
  return { title, class: "number", value, show: (row) => value(row) !== undefined && format(value(row)) };
}

function drawResults(view, shown) {
  const notesOf = (result) => [
    ...(result.precision === "f32" ? [] : [`${result.precision} precision`]),
    ...result.flags,
  ];
  const columns = [
    { title: "Case", class: "name", value: (result) => result.case.id },
    {
      title: "Kernel",
      class: "name",
      value: (result) => result.kernel,
      show: (result) => (result.isBest ? html("b", {}, result.kernel, " ★") : result.kernel),
    },
    devices.length > 1 && { title: "Device", class: "name", value: (result) => result.device.name },
    { title: "Verdict", value: (result) => result.verdict, show: (result) => badge(result.verdict) },
    numberColumn("Time", (result) => result.time, formatTime),
    numberColumn(
      "Interval",
      (result) => result.time && Math.max(result.high - result.time, result.time - result.low) / result.time,
      (share) => `±${formatShare(share)}`,
    ),
    numberColumn("TFLOPS", (result) => result.tflops, formatNumber),
    numberColumn("GB/s", (result) => result.gbps, formatNumber),
    numberColumn("Roofline", (result) => result.roofline, formatShare),
    results.some((result) => result.speedup) &&
      numberColumn("Over peer", (result) => result.speedup, formatRatio),
    results.some((result) => result.overTf32) &&
      numberColumn("Over tf32 peer", (result) => result.overTf32, formatRatio),
    numberColumn(
      "Error",
      (result) => result.error,
      (ratio) => String(Number(ratio.toPrecision(2))),
    ),
    {
      title: "Notes",
      class: "notes",
      value: (result) => notesOf(result).join(" ") + (result.reason ?? ""),
      show: (result) => [notesOf(result).map(badge), result.reason],
    },
  ];
  drawTable(view, columns.filter(Boolean), shown, factsOf);
}

/** A row is the results that one id has on several devices. */
function drawSideBySide(view, rows) {
  const shownDevices = devicesOf(rows.flat());
  const on = (row, device) => row.find((result) => result.device === device);
  const timeColumn = (device) => ({
    title: device.name,
    class: "number",
    value: (row) => on(row, device)?.time,
    show(row) {
      const result = on(row, device);
      return result && (result.time ? formatTime(result.time) : badge(result.verdict));
    },
  });
  const ratioColumn = (device, index) =>
    numberColumn(
      shownDevices.length > 2 ? `Ratio ${index + 1}` : "Ratio",
      (row) => on(row, device)?.time / on(row, shownDevices[0])?.time || undefined,
      (ratio) =>
        html("span", { class: ratio > 1.05 ? "loss" : ratio < 1 / 1.05 && "gain" }, formatRatio(ratio)),
    );
  const columns = [
    { title: "Case", class: "name", value: (row) => row[0].case.id },
    { title: "Kernel", class: "name", value: (row) => row[0].kernel },
    timeColumn(shownDevices[0]),
    ...shownDevices.slice(1).flatMap((device, index) => [timeColumn(device), ratioColumn(device, index)]),
  ];
  drawTable(view, columns, rows);
}
