// The results, and what every view of them shares.

const { devices, groups } = pageData;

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

const badge = (text) => html("span", { class: "badge", "data-kind": text }, text);
const groupsOf = (items, keyOf) => [...Map.groupBy(items, keyOf).values()];
const devicesOf = (shown) => devices.filter((device) => shown.some((result) => result.device === device));
const familyColour = (family) =>
  `--family: var(--${["vulkan", "hip", "user", "peer"].includes(family) ? family : "other"})`;

/** The fastest result of each family, for each case, device and precision. Results arrive fastest first. */
function familyLeaders(timed) {
  return groupsOf(timed, (result) => result.case).flatMap((ofCase) =>
    groupsOf(ofCase, (result) => `${result.family} ${result.precision}`).map((ofFamily) => ofFamily[0]),
  );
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
    ...(result.profile ?? []).map((fact) => [fact.label, fact.text]),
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

const tooltipOf = (result) => [html("h3", {}, `${result.case.id}/${result.kernel}`), factsOf(result)];
