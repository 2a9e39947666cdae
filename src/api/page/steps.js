// The profile: time by kernel, and every step with the nodes that it covers.

const bar = (share) => element("div", { className: "bar", style: `width: ${100 * share}%` });

function timeByKernel() {
  const times = new Map();
  for (const step of steps) {
    const name = step.kernels.length > 1 ? "chains of kernels" : kernelNames(step);
    times.set(name, (times.get(name) ?? 0) + step.microseconds);
  }
  const sorted = [...times].sort((a, b) => b[1] - a[1]);
  const line = ([name, time]) =>
    div(
      "total",
      div("", name),
      bar(time / sorted[0][1]),
      [timeText, shareText].map((text) => div("number", text(time))),
    );
  return div("card", sorted.slice(0, 8).map(line));
}

function kernelLine({ name, type, nodes: covered }) {
  const shown = covered.slice(0, 10).map((node) => node.operator);
  const more = covered.length > shown.length ? ` and ${covered.length - shown.length} more` : "";
  const parts = [element("b", {}, name), div("", shown.join(", ") + more)];
  return div("kernel", parts, element("code", {}, shortType(type)));
}

function showSteps(view) {
  const rate = (step) => (2 * step.multiply_adds) / (step.microseconds || Infinity) / 1000;
  const columns = [
    { title: "#", order: (step) => -step.index, cell: (step) => `${step.index}`, isNumber: true },
    { title: "Kernel, nodes and result", cell: (step) => step.kernels.map(kernelLine) },
    report.device !== "cpu" && { title: "Device", cell: (step) => step.device },
    {
      title: "GFLOP/s",
      order: rate,
      cell: (s) => rate(s) > 0 && rate(s).toFixed(0),
      isNumber: true,
    },
    {
      title: "Time",
      order: (s) => s.microseconds,
      cell: (s) => timeText(s.microseconds),
      isNumber: true,
    },
    { title: "", cell: (step) => bar(step.microseconds / slowestStep), style: "width: 14%" },
  ].filter(Boolean);

  const classOf = (column) => (column.isNumber ? "number" : "");
  const rows = steps.map((step) =>
    element(
      "tr",
      { onclick: () => select({ step }) },
      columns.map((column) => element("td", { className: classOf(column) }, column.cell(step))),
    ),
  );
  const body = element("tbody", {}, rows);
  const titles = columns.map((column) => {
    const title = element("th", { className: classOf(column), style: column.style }, column.title);
    if (!column.order) return title;
    title.classList.add("sorts");
    title.onclick = () => {
      for (const each of titles) each.ariaSort = each === title ? "other" : null;
      const sorted = [...steps].sort((a, b) => column.order(b) - column.order(a));
      body.replaceChildren();
      for (const step of sorted) body.append(rows[step.index]);
    };
    return title;
  });
  view.append(
    element("h2", {}, "Where the time goes"),
    timeByKernel(),
    element("h2", {}, "Steps"),
    faint("Median times. Click a heading to sort."),
    div("card", element("table", {}, element("thead", {}, element("tr", {}, titles)), body)),
  );
  return (chosen) =>
    rows.forEach((row, i) => row.classList.toggle("selected", chosen.has(steps[i])));
}
