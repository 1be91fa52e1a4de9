// The map's legend and click popup. Everything from the server is set as text, never as HTML.
window.slopewise = (() => {
  let map, legend, viewUrl;

  const element = (tag, parent, text = "", className = "") => {
    const node = L.DomUtil.create(tag, className, parent);
    node.textContent = text;
    return node;
  };

  function drawLegends(legends) {
    const box = legend.getContainer();
    box.replaceChildren();
    for (const { title, ramp, ends, swatches } of legends) {
      if (title) element("strong", box, title);
      if (ramp) {
        element("div", box, "", "ramp").style.background = `linear-gradient(to right, ${ramp.join()})`;
        const labels = element("div", box, "", "ends");
        ends.forEach((end) => element("span", labels, end));
      }
      for (const [name, colour] of swatches ?? []) {
        const row = element("div", box, "", "swatch");
        element("i", row).style.background = colour;
        element("span", row, name).title = name;
      }
    }
  }

  async function describe({ latlng }) {
    const response = await fetch(`${viewUrl}/at?lat=${latlng.lat}&lon=${latlng.wrap().lng}`);
    const rows = response.ok ? await response.json() : [];
    if (!rows.length) return;
    const table = element("table", null, "", "place");
    for (const [name, value] of rows) {
      const row = element("tr", table);
      element("th", row, name);
      element("td", row, value);
    }
    L.popup({ maxWidth: 380, maxHeight: 300 }).setLatLng(latlng).setContent(table).openOn(map);
  }

  return {
    start(leafletMap, bounds) {
      map = leafletMap;
      legend = L.control({ position: "bottomright" });
      legend.onAdd = () => element("div", null, "", "legend");
      legend.addTo(map);
      map.on("click", describe);
      map.setView(L.latLngBounds(bounds).getCenter(), 10);
      // The frame has no size until its page has laid it out.
      let fitted = false;
      new ResizeObserver(() => {
        map.invalidateSize();
        if (fitted || !map.getSize().x) return;
        fitted = true;
        map.options.zoomSnap = 0.25;
        map.fitBounds(bounds, { animate: false });
        map.options.zoomSnap = 1;
      }).observe(map.getContainer());
    },

    async show(url) {
      viewUrl = url;
      map.closePopup();
      const response = await fetch(url);
      if (response.ok && url === viewUrl) drawLegends(await response.json());
    },
  };
})();
