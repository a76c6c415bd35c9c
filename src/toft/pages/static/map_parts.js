// What the pages' maps and the app's share. A classic script, since a page that is one file cannot import a module.
const mapParts = {
  streetsCredit: '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors',

  // `plane` says that the coordinates are not degrees.
  map(frame, plane, options) {
    const map = L.map(frame, { crs: plane ? L.CRS.Simple : L.CRS.EPSG3857, maxZoom: plane ? 2 : 19, fadeAnimation: false, ...options });
    map.attributionControl.setPrefix('<a href="https://leafletjs.com">Leaflet</a>');
    if (!plane) L.control.scale().addTo(map);
    return map;
  },

  streets: () => L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", { attribution: mapParts.streetsCredit, maxZoom: 19, referrerPolicy: "origin" }),

  text: (tag, text = "") => Object.assign(document.createElement(tag), { textContent: text }),

  legend(place, { colours, labels }) {
    place.replaceChildren(...colours.map((colour, band) => {
      const swatch = mapParts.text("div");
      swatch.style.background = colour;
      swatch.append(mapParts.text("span", labels[band]));
      return swatch;
    }));
  },

  // A layer of `[name, spot]`, most important first. Each is drawn if it is in view and leaves `room` pixels around those before it.
  names(map, places, plane, room) {
    const layer = L.layerGroup([], { attribution: plane ? "" : 'Names: <a href="https://www.geonames.org">GeoNames</a>' });
    function draw() {
      layer.clearLayers();
      const taken = [], view = map.getBounds();
      for (const [name, spot] of places.filter(([, spot]) => view.contains(spot))) {
        const middle = map.project(spot), half = L.point(3.4 * name.length, 0).add(room);
        const box = L.bounds(middle.subtract(half), middle.add(half));
        if (taken.some((other) => other.intersects(box))) continue;
        taken.push(box);
        const icon = L.divIcon({ html: mapParts.text("span", name), className: "map-place", iconSize: [0, 0] });
        layer.addLayer(L.marker(spot, { icon, interactive: false, keyboard: false, zIndexOffset: -1000 }));
      }
    }
    map.on("moveend", draw);
    draw();
    return layer.addTo(map);
  },
};
