// The memory plan: each buffer as a rectangle, over the steps in which it is needed.

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// About `count` round numbers from 0 to `limit`.
function ticks(limit, count) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, limit / count)));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power * count >= limit);
  return Array.from({ length: Math.floor(limit / gap) + 1 }, (_, index) => index * gap);
}

// Axes of bytes over steps.
function chart(height, bytes, tickCount) {
  const [width, left, right, top, bottom] = [1000, 64, 12, 14, 26];
  const x = (step) => left + ((width - left - right) * step) / steps.length;
  const y = (offset) => height - bottom - ((height - top - bottom) * offset) / (bytes || 1);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}` });
  for (const offset of ticks(bytes, tickCount)) {
    svg.append(
      shape("path", { class: "grid", d: `M${left},${y(offset)}H${width - right}` }),
      shape(
        "text",
        { x: left - 8, y: y(offset) + 4, "text-anchor": "end" },
        withPrefix(offset, "B"),
      ),
    );
  }
  for (const step of ticks(steps.length - 1, 14)) {
    svg.append(
      shape("text", { x: x(step + 0.5), y: height - 8, "text-anchor": "middle" }, `#${step}`),
    );
  }
  const area = (first, end, offset, size) => ({
    x: x(first),
    y: y(offset + size),
    width: Math.max(0.6, x(end) - x(first) - 0.8),
    height: Math.max(1, y(offset) - y(offset + size)),
  });
  return { svg, x, y, area };
}

function showMemory(view) {
  const workspace = most(stages, (stage) => stage.workspace_bytes);
  const map = chart(440, workspace, 8);
  const changes = new Array(steps.length + 1).fill(0);
  const drawn = [];
  stages.forEach((stage, index) => {
    const [first, end] = [stage.first_step, stages[index + 1]?.first_step ?? steps.length];
    const scratch = `The threads' scratch and bands: ${withPrefix(stage.scratch_bytes, "B")}`;
    const limit = `M${map.x(first)},${map.y(stage.workspace_bytes)}H${map.x(end)}`;
    map.svg.append(
      shape(
        "rect",
        { class: "scratch", ...map.area(first, end, 0, stage.scratch_bytes) },
        shape("title", {}, scratch),
      ),
      shape("path", { class: "limit", d: limit }),
    );
    for (const { offset, bytes, first_step, last_step } of stage.buffers) {
      changes[first_step] += bytes;
      changes[last_step + 1] -= bytes;
      const step = steps[first_step];
      const kind = KINDS.map(([name]) => name).find((name) =>
        nodesOf(step).some((n) => n.kind === name),
      );
      const words = `${withPrefix(bytes, "B")} at ${offset}, from #${first_step} ${kernelNames(step)} to #${last_step}`;
      const looks = { class: "buffer", style: `fill: var(--${kind ?? "arithmetic"})` };
      const box = shape(
        "rect",
        { ...looks, ...map.area(first_step, last_step + 1, offset, bytes) },
        shape("title", {}, words),
      );
      box.onclick = () => select({ step });
      map.svg.append(box);
      drawn.push([box, step]);
    }
  });

  let live = 0;
  const levels = steps.map((step) => (live += changes[step.index]));
  const peak = most(levels, (level) => level);
  const use = chart(150, peak, 3);
  const outline = levels.map((level, step) => `V${use.y(level)}H${use.x(step + 1)}`).join("");
  use.svg.append(
    shape("path", { class: "live", d: `M${use.x(0)},${use.y(0)}${outline}V${use.y(0)}Z` }),
  );

  const unshared = sum(stages, (stage) => sum(stage.buffers, (buffer) => buffer.bytes));
  view.append(
    element("h2", {}, "The workspace"),
    faint(
      `${drawn.length} buffers of ${withPrefix(unshared, "B")} in all take turns in ` +
        `${withPrefix(workspace, "B")} on ${report.device}. Each lies at its offset, over the steps that ` +
        "need it. Weights lie elsewhere. On a CPU so do inputs and outputs, and the grey band is " +
        "the threads' own.",
    ),
    div("card", map.svg),
    element("h2", {}, "Bytes in use"),
    faint(`At most ${withPrefix(peak, "B")} of buffers are needed at once.`),
    div("card", use.svg),
  );
  return (chosen) =>
    drawn.forEach(([box, step]) => box.classList.toggle("selected", chosen.has(step)));
}
