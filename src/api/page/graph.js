// The graph's view: panning, zooming, picking and searching.

function setUpGraph() {
  const [canvas, overview, search] = ["canvas", "overview", "search"].map(byId);
  const scene = makeScene();
  const view = { x: 0, y: 0, scale: 1 };
  const looks = { marked: new Set(), showsHeat: false };
  let pendingFocus = scene.boxes.find((box) => box.y === 0);
  let isFirstSight = true;

  const extent = () => [canvas.clientWidth / view.scale, canvas.clientHeight / view.scale];
  const fitScale = () =>
    Math.min(
      1,
      canvas.clientWidth / (scene.width + 220),
      canvas.clientHeight / (scene.height + 150),
    );
  function centreOn(x, y) {
    const [width, height] = extent();
    Object.assign(view, { x: x - width / 2, y: y - height / 2 });
  }
  function fit() {
    view.scale = fitScale();
    centreOn(scene.width / 2 + 40 / view.scale, scene.height / 2 - 25 / view.scale);
  }
  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const scale = Math.min(3, Math.max(fitScale() / 2, view.scale * factor));
    view.x += x / view.scale - x / scale;
    view.y += y / view.scale - y / scale;
    view.scale = scale;
  }
  function pan(dx, dy) {
    view.x += dx / view.scale;
    view.y += dy / view.scale;
  }

  // The canvas has no size while another view is shown, so moves wait for the next painting.
  function settleView() {
    if (isFirstSight && fitScale() > 0.6) {
      fit();
    } else if (pendingFocus) {
      const widthScale = Math.min(1, canvas.clientWidth / (scene.width + 220));
      view.scale = Math.max(isFirstSight ? widthScale : view.scale, 0.7);
      const x = widthScale >= view.scale ? scene.width / 2 + 40 : pendingFocus.x;
      centreOn(x, pendingFocus.y);
      view.y = Math.max(view.y, -70 / view.scale);
    }
    [isFirstSight, pendingFocus] = [false, null];
  }
  let isQueued = false;
  function paint() {
    isQueued = false;
    if (canvas.clientWidth === 0) return;
    settleView();
    paintScene(canvas, scene, view, looks);
    const [width, height] = extent();
    paintOverview(overview, scene, { left: view.x, y: view.y, width, height }, looks);
  }
  function repaint() {
    if (!isQueued) requestAnimationFrame(paint);
    isQueued = true;
  }
  const on = (target, name, handler) =>
    target.addEventListener(name, (event) => (handler(event), repaint()), { passive: false });

  let isPicking = false;
  function pick({ offsetX, offsetY }) {
    const [x, y] = [view.x + offsetX / view.scale, view.y + offsetY / view.scale];
    const isHit = (b) => x >= b.left && x <= b.left + b.width && y >= b.y && y <= b.y + b.height;
    const box = scene.boxes.findLast(isHit);
    const frame = box?.frames?.find((each) => isHit({ ...each, height: FRAME.title }));
    if (frame) {
      frame.graph.isOpen = !frame.graph.isOpen;
      Object.assign(scene, makeScene());
      // The title stays under the pointer.
      const moved = box.node.box.frames[box.frames.indexOf(frame)];
      view.x += moved.left + moved.width / 2 - (frame.left + frame.width / 2);
      view.y += moved.y - frame.y;
    }
    isPicking = true;
    select({ node: box?.node, tensor: box?.tensor });
    isPicking = false;
  }
  selectionListeners.push(({ node, step, tensor }) => {
    const chosen = node ? [node] : step ? nodesOf(step) : [];
    const closed = new Set();
    for (const each of chosen) {
      for (let graph = each.outer; graph; graph = graph.outer) if (!graph.isOpen) closed.add(graph);
    }
    for (const graph of closed) graph.isOpen = true;
    if (closed.size > 0) Object.assign(scene, makeScene());
    const ports = scene.boxes.filter((box) => tensor && box.tensor === tensor);
    looks.marked = new Set([...chosen.map((each) => each.box), ...ports]);
    if (!isPicking) pendingFocus = [...looks.marked][0] ?? pendingFocus;
    repaint();
  });

  let drag = null;
  on(canvas, "pointerdown", (event) => (drag = { last: event, distance: 0 }));
  on(window, "pointermove", (event) => {
    if (!drag) return;
    const [dx, dy] = [drag.last.clientX - event.clientX, drag.last.clientY - event.clientY];
    drag = { last: event, distance: drag.distance + Math.hypot(dx, dy) };
    pan(dx, dy);
  });
  on(window, "pointerup", (event) => {
    if (drag?.distance < 4) pick(event);
    drag = null;
  });
  on(canvas, "wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes with ctrlKey.
    if (!event.ctrlKey && !event.metaKey) return pan(event.deltaX, event.deltaY);
    const amount = Math.max(-25, Math.min(25, event.deltaY));
    zoom(Math.exp(-amount / 100), event.offsetX, event.offsetY);
  });
  on(canvas, "keydown", ({ key }) => {
    const move = {
      ArrowLeft: [-80, 0],
      ArrowRight: [80, 0],
      ArrowUp: [0, -80],
      ArrowDown: [0, 80],
    };
    if (key in move) pan(...move[key]);
    if (key === "+" || key === "-") zoom(key === "+" ? 1.4 : 1 / 1.4);
  });
  for (const name of ["pointerdown", "pointermove"]) {
    on(overview, name, ({ buttons, offsetX, offsetY }) => {
      if (!buttons || drag) return;
      const across = scene.width < extent()[0] ? 0.5 : offsetX / overview.clientWidth;
      centreOn(across * scene.width, (offsetY / overview.clientHeight) * scene.height);
    });
  }
  on(byId("zoom-in"), "click", () => zoom(1.4));
  on(byId("zoom-out"), "click", () => zoom(1 / 1.4));
  on(byId("fit"), "click", fit);
  on(byId("heat"), "change", (event) => (looks.showsHeat = event.target.checked));
  on(matchMedia("(prefers-color-scheme: dark)"), "change", repaint);
  byId("heat").disabled = !hasSteps;
  new ResizeObserver(paint).observe(canvas);

  let [matches, current] = [[], 0];
  function showMatch(move) {
    current = (current + move + matches.length) % (matches.length || 1);
    const count = matches.length > 0 ? `${current + 1} of ${matches.length}` : "none";
    byId("matches").textContent = search.value ? count : "";
    select(matches[current] ?? {});
  }
  const ports = [...graphs[0].inputs, ...graphs[0].outputs].map((index) => tensors[index]);
  const searchable = [
    ...nodes.map((node) => {
      const own = [...node.outputs, ...node.inputs.filter((tensor) => tensor.is_constant)];
      return { node, names: [node.name, node.operator, ...own.map((tensor) => tensor.name)] };
    }),
    ...ports.filter((tensor) => !tensor.writer).map((tensor) => ({ tensor, names: [tensor.name] })),
  ];
  on(search, "input", () => {
    const words = search.value.toLowerCase();
    const isMatch = ({ names }) => names.some((name) => name.toLowerCase().includes(words));
    [matches, current] = [words ? searchable.filter(isMatch) : [], 0];
    showMatch(0);
  });
  on(search, "keydown", ({ key, shiftKey }) => key === "Enter" && showMatch(shiftKey ? -1 : 1));
  on(window, "keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.select();
  });
  return { scene, view, paint };
}
