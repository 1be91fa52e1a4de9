// The map's legend, popup, search box and drawing, and keeping a row of maps in step.
// Everything from the server is set as text, never as HTML.
window.slopewise = (() => {
  const PEN = { color: "#0b57d0", weight: 3, fillOpacity: 0.12, interactive: false };
  const TOOLS = {
    polygon: { fewest: 3, hint: "Click the corners of the area" },
    line: { fewest: 2, hint: "Click along the line" },
  };
  let map, row, viewUrl, viewVersion, title, legend, search, toolbar, shapes, sketch;
  let placed = false, explains = false, following = false, latestRequest = 0;
  let drawMode = null, points = [], finished = false, onEdit = null, onClick = open;
  let unanswered = null, repairing = null;

  // Each map has a frame of its own. The page around them remembers the views, so they outlive a frame.
  const views = (window.parent.slopewiseViews ??= {});
  const page = () => window.parent.slopewisePage;
  const others = () =>
    Array.from(window.parent.document.querySelectorAll("iframe"), (frame) => frame.contentDocument?.defaultView?.slopewise)
      .filter((other) => other && other !== window.slopewise && other.row() === row);

  const element = (tag, parent, text = "", className = "") => {
    const node = L.DomUtil.create(tag, className, parent);
    node.textContent = text;
    return node;
  };

  // Add a box in a corner of the map, whose clicks and scrolling do not reach the map.
  function panel(position, className, tag = "div") {
    const node = element(tag, null, "", `panel ${className}`);
    L.DomEvent.disableClickPropagation(node).disableScrollPropagation(node);
    Object.assign(L.control({ position }), { onAdd: () => node }).addTo(map);
    return node;
  }

  function drawLegends(legends) {
    const listed = new Set();
    legend.replaceChildren();
    for (const { title, ramp, ends, swatches } of legends) {
      const section = element("div", null, "", "section");
      if (title) element("strong", section, title);
      if (ramp) {
        element("div", section, "", "ramp").style.background = `linear-gradient(to right, ${ramp.join()})`;
        const labels = element("div", section, "", "ends");
        ends.forEach((end) => element("span", labels, end));
      }
      for (const [name, fill] of swatches ?? []) {
        if (!title && listed.has(name + fill)) continue;
        listed.add(name + fill);
        const line = element("div", section, "", "swatch");
        element("i", line).style.background = fill;
        element("span", line, name).title = name;
      }
      if (section.hasChildNodes()) legend.append(section);
    }
  }

  const tableRows = (rows) =>
    rows.map(([name, value]) => {
      const line = element("tr", null, "", value ? "" : "heading");
      element("th", line, name).colSpan = value ? 1 : 2;
      element("td", line, value);
      return line;
    });

  // Fetch the server's answer, or null. If it no longer has the view, the page is redrawn and `show` calls `retry`.
  async function ask(path, retry) {
    const url = viewUrl, response = await page().get(url + path);
    if (response.ok) return response.json();
    if (!retry || !page().isOutdated(response)) page().report(response);
    else if (url !== viewUrl) retry();
    else {
      unanswered = retry;
      page().redraw();
    }
    return null;
  }

  // Open the popup at a place. The rasters' values come at once; the attribution needs the run's models, and follows.
  async function describe({ lat, lng }, mayRetry = true) {
    const request = ++latestRequest, place = L.latLng(lat, lng), path = `/at?lat=${lat}&lon=${place.wrap().lng}`;
    const retry = mayRetry && (() => describe(place, false));
    const rows = await ask(path, retry);
    if (request !== latestRequest || !rows?.length) return;
    const table = element("table", null, "", "place");
    table.append(...tableRows(rows));
    const size = map.getSize();
    const maxWidth = Math.min(410, size.x - 70), minWidth = explains ? maxWidth : 50;
    const popup = L.popup({ minWidth, maxWidth, maxHeight: size.y / 2 + 20, autoPanPaddingTopLeft: [5, 46] });
    popup.setLatLng(place).setContent(table).openOn(map);
    if (!explains) return;
    const waiting = element("tr", null, "", "waiting");
    element("th", waiting, "Working out why…").colSpan = 2;
    (table.querySelector(".heading") ?? table.lastChild).before(waiting);
    waiting.replaceWith(...tableRows((await ask(`${path}&why`, retry)) ?? []));
    if (popup.isOpen()) popup.update();
  }

  // Open the popup on this map and on the others in its row.
  function open(place) {
    describe(place);
    others().forEach((other) => other.describe(place));
  }

  function addSearch() {
    const form = panel("topright", "search", "form");
    search = element("input", form);
    search.setAttribute("aria-label", "Go to coordinates");
    const fault = element("div", form, "", "fault");
    search.oninput = () => (fault.textContent = "");
    const find = async (mayRetry = true) => {
      const answer = await ask(`/find?text=${encodeURIComponent(search.value)}`, mayRetry && (() => find(false)));
      fault.textContent = answer?.fault ?? "";
      if (!answer?.place) return;
      map.setView(answer.place, Math.max(map.getZoom(), 14), { animate: false });
      if (!drawMode) open(L.latLng(answer.place));
    };
    // The frame's sandbox may forbid forms, so Enter is taken from the keyboard.
    search.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      find();
    };
  }

  // A missing part has the page redrawn, but only once until the map moves, so that a lasting fault cannot loop.
  const repair = () => (repairing ??= page().redraw());

  // The second try has another address, or the browser would answer it with the first one's refusal.
  async function retryTile({ tile }) {
    if (!tile.isConnected || new URL(tile.src).origin !== window.parent.origin) return;
    if (tile.src.endsWith("?again")) return page().say("Part of the map could not be drawn. Reload the page.");
    await repair();
    if (tile.isConnected) tile.src += "?again";
  }

  // Send the drawing to Python. streamlit-folium hands `drawnItems` to Python on Leaflet.draw's events.
  function send(points, finished) {
    const geometry = { type: "MultiPoint", coordinates: points.map(({ lat, lng }) => [lng, lat]) };
    const features = finished ? [{ type: "Feature", properties: {}, geometry }] : [];
    window.drawnItems = { toGeoJSON: () => ({ features }) };
    map.fire("draw:edited");
  }

  // Replace the points of the drawing, and redraw it and its toolbar.
  function edit(newPoints, done = false) {
    [points, finished] = [newPoints, done];
    sketch.clearLayers();
    toolbar.replaceChildren();
    if (!drawMode) return;
    const style = { ...PEN, dashArray: done ? null : "6 6" };
    if (points.length) (drawMode === "polygon" ? L.polygon : L.polyline)(points, style).addTo(sketch);
    points.forEach((point) => L.circleMarker(point, { ...PEN, radius: 4, fillColor: "#fff", fillOpacity: 1 }).addTo(sketch));
    element("span", toolbar, done ? "Drawn" : TOOLS[drawMode].hint);
    const button = (name, enabled, onclick) =>
      Object.assign(element("button", toolbar, name), { disabled: !enabled, onclick: (event) => { event.stopPropagation(); onclick(); } });
    button("Finish", !done && points.length >= TOOLS[drawMode].fewest, () => edit(points, true));
    button("Undo", points.length, () => edit(points.slice(0, -1)));
    button("Clear", points.length, () => edit([]));
    onEdit(points, finished);
  }

  // Start an empty drawing of a "polygon" or a "line", or with null stop drawing. `report` is told of every edit.
  function draw(mode, report) {
    [drawMode, onEdit] = [mode, report];
    map.getContainer().classList.toggle("drawing", Boolean(mode));
    edit([]);
  }

  // A second click on the last corner, as in a double click, finishes; so does one on a polygon's first.
  function addPoint({ latlng, containerPoint }) {
    const near = (point) => point && map.latLngToContainerPoint(point).distanceTo(containerPoint) < 7;
    if (finished) return;
    if (near(points.at(-1)) || (drawMode === "polygon" && near(points[0]))) edit(points, points.length >= TOOLS[drawMode].fewest);
    else edit([...points, latlng]);
  }

  // Move to a view without passing it on to the other maps.
  function follow({ centre, zoom }) {
    following = true;
    map.options.zoomSnap = 0;
    map.setView(centre, zoom, { animate: false });
    map.options.zoomSnap = 1;
    following = false;
  }

  // Remember this map's view, and move the others in its row to it.
  function lead() {
    if (following || !placed) return;
    const { lat, lng } = map.getCenter();
    views[row] = { centre: [lat, lng], zoom: map.getZoom() };
    others().forEach((other) => other.follow(views[row]));
  }

  // Between two zoom levels, tiles meet without a seam only if their edges fall on whole pixels. So a tile gets
  // a whole width, and Leaflet must not round the corner of a level, which is no tile's corner.
  const seamless = (zoom) => Math.round(zoom) + Math.log2(Math.floor(64 * 2 ** (zoom - Math.round(zoom))) / 64);

  function _setZoomTransform(level, centre, zoom) {
    const scale = this._map.getZoomScale(zoom, level.zoom);
    L.DomUtil.setTransform(level.el, level.origin.multiplyBy(scale).subtract(this._map._getNewPixelOrigin(centre, zoom)), scale);
  }

  // Fit the map to its bounds, or to its remembered view, once it has a size. The frame has none until
  // its page has laid it out.
  function resize(bounds) {
    const wasPlaced = placed;
    following = true;
    map.invalidateSize();
    placed = map.getSize().x > 0;
    if (placed && !wasPlaced) {
      map.options.zoomSnap = 0.25;
      follow(views[row] ?? { centre: L.latLngBounds(bounds).getCenter(), zoom: seamless(map.getBoundsZoom(bounds)) });
    }
    following = false;
  }

  return {
    row: () => placed && row,
    follow,
    describe,

    // These are for assets/what_if.js, which adds its own tools to a map.
    PEN,
    element,
    draw,
    onClick: (handler) => (onClick = handler ?? open),

    // Set up the map's controls and handlers, once. `name` is shared by the maps of one row.
    start(leafletMap, bounds, name) {
      [map, row] = [leafletMap, name];
      L.GridLayer.include({ _setZoomTransform });
      map.setView(L.latLngBounds(bounds).getCenter(), 10);
      L.control.scale({ imperial: false }).addTo(map);
      map.attributionControl.setPrefix("Leaflet");
      title = element("div", map.getContainer(), "", "panel title");
      legend = panel("bottomright", "legend");
      toolbar = panel("bottomleft", "toolbar");
      addSearch();
      shapes = L.geoJSON(null, { ...PEN, style: PEN, pointToLayer: (_, at) => L.circleMarker(at, { ...PEN, radius: 4 }) }).addTo(map);
      sketch = L.layerGroup().addTo(map);
      map.on("click", (event) => (drawMode ? addPoint(event) : onClick(event.latlng)));
      map.on("move", lead);
      map.on("moveend", () => (repairing = null));
      const watchTiles = (layer) => layer.off("tileerror", retryTile).on("tileerror", retryTile);
      map.eachLayer(watchTiles).on("layeradd", ({ layer }) => watchTiles(layer));
      new ResizeObserver(() => resize(bounds)).observe(map.getContainer());
    },

    // Load the title, legends and shapes of a view. A redrawn page gives the same view a new address; its popup is
    // then still true, and stays.
    async show(url, version) {
      if (version !== viewVersion) {
        latestRequest++;
        map.closePopup();
      }
      [viewUrl, viewVersion] = [url, version];
      const view = await fetch(url).then((response) => response.ok && response.json()).catch(() => null);
      if (url !== viewUrl) return;
      if (!view) return repair();
      title.textContent = view.title;
      explains = view.explains;
      search.placeholder = `Go to ${view.hint}`;
      drawLegends(view.legends);
      shapes.clearLayers().addData(view.shapes);
      unanswered?.();
      unanswered = null;
      if (!view.draws || drawMode) return;
      map.doubleClickZoom.disable();
      draw("polygon", send);
    },
  };
})();
