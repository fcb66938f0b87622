// The filters, and drawing every view from the results that pass them.

const filters = document.getElementById("filters");
const choices = Object.entries({
  operation: (result) => result.case.operation,
  dtype: (result) => result.case.dtype,
  layout: (result) => result.case.layout,
  device: (result) => result.device.name,
  verdict: (result) => result.verdict,
}).map(([name, valueOf]) => ({ select: filters.elements[name], valueOf }));

function filteredResults() {
  const words = filters.elements.text.value.toLowerCase().split(/\s+/);
  const chosen = choices
    .map(({ select, valueOf }) => ({ value: select.value, valueOf }))
    .filter(({ value }) => value);
  return results.filter(
    (result) =>
      chosen.every(({ value, valueOf }) => valueOf(result) === value) &&
      words.every((word) => result.searchText.includes(word)),
  );
}

/** A section with nothing to show is hidden. */
function drawSection(id, items, draw) {
  const section = document.getElementById(id);
  section.hidden = items.length === 0;
  if (!section.hidden) draw(section.querySelector(".view"), items);
}

function drawPage() {
  const shown = filteredResults();
  const timed = shown.filter((result) => result.time !== undefined);
  const charted = filters.elements.everyKernel.checked ? timed : familyLeaders(timed);
  const shared = groupsOf(shown, (result) => `${result.case.id}/${result.kernel}`).filter(
    (row) => row.length > 1 && row.some((result) => result.verdict !== "unsupported"),
  );
  hideTooltip();
  drawSection("roofline", charted, drawRoofline);
  drawSection("speedup", challengers(timed), drawSpeedups);
  drawSection("operations", charted, drawOperations);
  drawSection("side-by-side", shared, drawSideBySide);
  drawResults(document.querySelector("#results .view"), shown);
}

for (const { select, valueOf } of choices) {
  const values = [...new Set(results.map(valueOf))].filter(Boolean);
  select.append(...values.map((value) => html("option", { value }, value)));
  select.hidden = values.length < 2;
}
filters.addEventListener("input", drawPage);
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("scroll", hideTooltip);
// Only the plots depend on the width. A phone also resizes in height whenever it scrolls.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (drawnWidth !== innerWidth) drawPage();
  drawnWidth = innerWidth;
});
drawPage();
