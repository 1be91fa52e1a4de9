// The What-if map: its tools for choosing ground, its layers before and after, and the swipe between them.
// This runs in the map's frame. assets/what_if_page.js brings it the page's state, and takes its events to Python.
window.slopewiseExtension = (map) => {
  const { PEN, element } = slopewise, container = map.getContainer(), page = window.parent;
  const MIN_LASSO_STEP_PX = 5, MARGIN_PX = 25, SWIPE_START = 0.22, SWIPE_STEP = 0.05, CLOSEST_ZOOM = 15;
  const send = (kind, places = []) => page.slopewiseWhatIf.send(kind, places.map((place) => place.wrap()).map(({ lat, lng }) => [lng, lat]));
  let state = null, tool = null, swipe = SWIPE_START;

  // The tools and the legend lie outside the map, so that they never cover the chosen ground.
  const tools = element("div", null, "", "tools"), legend = document.querySelector(".legend");
  container.before(tools);
  container.after(legend);
  const hint = element("div", container, "", "panel hint");
  map.doubleClickZoom.disable();

  // Tools

  const TOOLS = {
    pick: { name: "Pick", hint: "Click a unit to choose it, and again to leave it out", when: () => state.hasUnits },
    lasso: { name: "Lasso", hint: "Drag around the ground to change" },
    area: { name: "Draw an area", shape: "polygon" },
    line: { name: "Draw the line", shape: "line", when: () => state.wantsLine },
    look: { name: "Inspect", hint: "Click a place to see it before and after" },
  };
  const usualTool = () => (state.hasUnits ? "pick" : "look");
  const button = (name, onclick) => Object.assign(element("button", tools, name), { onclick });
  const everywhere = button("Everywhere", () => send("everywhere"));
  for (const [name, one] of Object.entries(TOOLS)) one.button = button(one.name, () => use(name));
  const zoom = button("Zoom to it", () => fit(state.bounds));
  const undo = button("Undo", () => send("undo"));
  zoom.className = "apart";

  function use(name) {
    tool = name;
    for (const [other, { button }] of Object.entries(TOOLS)) button.ariaPressed = other === name;
    hint.textContent = TOOLS[name].hint ?? "";
    container.dataset.tool = name;
    map.closePopup();
    map.dragging[name === "lasso" ? "disable" : "enable"]();
    slopewise.onClick({ pick, lasso() {} }[name]);
    slopewise.draw(TOOLS[name].shape, (points, finished) => finished && finish(points));
  }

  // What was just drawn stays on the map until the page answers with the ground that it chose.
  const awaited = L.layerGroup().addTo(map);

  // The second click of a double click would undo the first, or pick the unit under the end of a drawing.
  let isSecondClick = false;
  container.addEventListener("click", (event) => (isSecondClick = event.detail > 1), { capture: true });

  function pick(place) {
    if (isSecondClick) return;
    L.circleMarker(place, { ...PEN, radius: 5 }).addTo(awaited);
    send("pick", [place]);
  }

  function finish(points) {
    (tool === "line" ? L.polyline : L.polygon)(points, PEN).addTo(awaited);
    send(tool, points);
    use(usualTool());
  }

  container.addEventListener("pointerdown", (down) => {
    if (tool !== "lasso" || !down.isPrimary || down.button || down.target.closest(".leaflet-control, .swipe")) return;
    const trace = L.polygon([], { ...PEN, dashArray: "6 6" }).addTo(map), pixels = [], dragging = new AbortController();
    const listen = (type, handler) => container.addEventListener(type, handler, { signal: dragging.signal });
    const extend = (event) => {
      const pixel = map.mouseEventToContainerPoint(event);
      if (pixels.length && pixel.distanceTo(pixels.at(-1)) < MIN_LASSO_STEP_PX) return;
      pixels.push(pixel);
      trace.addLatLng(map.containerPointToLatLng(pixel));
    };
    const stop = () => (dragging.abort(), trace.remove());
    container.setPointerCapture(down.pointerId);
    extend(down);
    listen("pointermove", extend);
    listen("pointercancel", stop);
    listen("pointerup", () => {
      stop();
      const points = L.LineUtil.simplify(pixels, 1).map((pixel) => map.containerPointToLatLng(pixel));
      if (points.length < 3) return;
      L.polygon(points, PEN).addTo(awaited);
      send("lasso", points);
      setTimeout(() => use(usualTool())); // after the click that ends the drag
    });
  });

  document.addEventListener("keydown", (event) => {
    if (event.target.matches("input")) return;
    if (event.key === "Escape") use(usualTool());
    if (event.key === "z" && (event.ctrlKey || event.metaKey) && !undo.disabled) send("undo");
  });

  // Show the bounds whole, on the side of the swipe that shows the answer.
  function fit(bounds) {
    moveSwipe(Math.min(swipe, SWIPE_START));
    const paddingTopLeft = [swipe * map.getSize().x + MARGIN_PX, MARGIN_PX], paddingBottomRight = [MARGIN_PX, MARGIN_PX];
    map.fitBounds(bounds, { paddingTopLeft, paddingBottomRight, maxZoom: CLOSEST_ZOOM, animate: false });
  }

  // The swipe

  ["before", "after", "both"].forEach((side, level) => (map.createPane(side).style.zIndex = 210 + level));
  const divider = element("div", container, "", "swipe");
  Object.assign(divider, { role: "slider", tabIndex: 0, ariaLabel: "Swipe between before and after", hidden: true });
  element("span", divider, "Before");
  element("i", divider, "‹ ›");
  element("span", divider, "After");
  L.DomEvent.disableClickPropagation(divider);

  function moveSwipe(share = swipe) {
    swipe = Math.min(Math.max(share, 0), 1);
    divider.style.left = `${100 * swipe}%`;
    divider.ariaValueNow = Math.round(100 * swipe);
    // The panes move with the map, so they are clipped in its coordinates.
    const size = map.getSize(), corner = map.containerPointToLayerPoint([0, 0]);
    const middle = Math.round(corner.x + size.x * swipe), bottom = corner.y + size.y;
    map.getPane("before").style.clip = `rect(${corner.y}px, ${middle}px, ${bottom}px, ${corner.x}px)`;
    map.getPane("after").style.clip = `rect(${corner.y}px, ${corner.x + size.x}px, ${bottom}px, ${middle}px)`;
  }

  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) =>
    divider.hasPointerCapture(event.pointerId) && moveSwipe(map.mouseEventToContainerPoint(event).x / map.getSize().x);
  divider.onkeydown = (event) => {
    const share = { ArrowLeft: swipe - SWIPE_STEP, ArrowRight: swipe + SWIPE_STEP, Home: 0, End: 1 }[event.key];
    if (share === undefined) return;
    L.DomEvent.stop(event);
    moveSwipe(share);
  };
  map.on("move resize viewreset", () => moveSwipe());

  // Layers

  // A layer that differs from another only `within` some bounds takes its other tiles from that one, at the address
  // `elsewhere`. The browser has those already, so a local change redraws only the tiles that it touches.
  const PatchedLayer = L.TileLayer.extend({
    getTileUrl(tile) {
      const { url, within, elsewhere } = this.options;
      return L.Util.template(elsewhere && !this._tileCoordsToBounds(tile).intersects(within) ? elsewhere : url, tile);
    },
  });
  const layers = new Map();

  // New layers load unseen, and all take the place of the old ones at once, so the map never flickers.
  async function showLayers(shown) {
    const wanted = new Map(shown.layers.map((options) => [JSON.stringify(options), options]));
    for (const [key, options] of wanted) {
      if (!layers.has(key)) layers.set(key, new PatchedLayer(options.url, { ...options, opacity: 0 }).addTo(map));
    }
    const loaded = (layer) => layer.isLoading() && new Promise((resolve) => layer.once("load remove", resolve));
    const drop = (isDropped) => layers.forEach((layer, key) => isDropped(layer, key) && layers.delete(key) && layer.remove());
    drop((layer, key) => !wanted.has(key) && !layer.options.opacity);
    await Promise.all([...wanted.keys()].map((key) => loaded(layers.get(key))));
    if (shown !== state) return;
    drop((_, key) => !wanted.has(key));
    wanted.forEach(({ opacity }, key) => layers.get(key).setOpacity(opacity));
    divider.hidden = !shown.hasAnswer;
    container.dataset.drawn = shown.version;
  }

  // The page's state

  function show(next) {
    const last = state;
    state = next;
    if (!last && next.bounds) fit(next.bounds);
    for (const { button, when } of Object.values(TOOLS)) button.hidden = when ? !when() : false;
    everywhere.ariaPressed = !next.hasArea;
    zoom.disabled = !next.bounds;
    undo.disabled = !next.canUndo;
    if (next.wantsLine && next.wantsLine !== last?.wantsLine) use("line");
    else if (next.hasUnits !== last?.hasUnits || TOOLS[tool].button.hidden) use(usualTool());
    if (!page.slopewiseWhatIf.isWaiting()) awaited.clearLayers();
    moveSwipe();
    showLayers(next);
    if (next.view !== last?.view) slopewise.show(next.view, next.version);
  }

  window.slopewiseWhatIfMap = {
    update: () => slopewise.row() && page.slopewiseWhatIf?.state && show(page.slopewiseWhatIf.state),

    // Centre the map on a place, on the side of the swipe that shows the answer, and open its popup.
    visit(place) {
      map.setView(place, Math.max(map.getZoom(), CLOSEST_ZOOM - 1), { animate: false });
      moveSwipe(Math.min(swipe, SWIPE_START));
      slopewise.describe(L.latLng(place));
    },
  };

  // The map has no view until its frame has been laid out.
  new ResizeObserver(() => state || slopewiseWhatIfMap.update()).observe(container);
};
