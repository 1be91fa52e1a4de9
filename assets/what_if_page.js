// Joins the What-if map, in its frame, to the page: hands it the page's state, takes its events to Python, and lists
// the units that change as links to their places. Everything from the server is set as text, never as HTML.
function start() {
  let component, events = [];
  const frame = () => document.querySelector(".st-key-what_if_map iframe");
  const map = () => frame()?.contentWindow?.slopewiseWhatIfMap;

  function listItem({ name, detail, place, colours }) {
    const item = document.createElement("li");
    const link = Object.assign(document.createElement("a"), { href: "#", textContent: name });
    link.onclick = (event) => {
      event.preventDefault();
      frame().scrollIntoView({ block: "nearest" });
      map().visit(place);
    };
    const swatch = document.createElement("i");
    swatch.style.background = `linear-gradient(to right, ${colours[0]} 50%, ${colours[1]} 50%)`;
    item.append(swatch, link, ` ${detail}`);
    return item;
  }

  return {
    state: null,
    isWaiting: () => events.length > 0,

    // An event is sent again with every later one until the page has handled it, so quick clicks are never lost.
    send(kind, points) {
      const id = Math.max(events.at(-1)?.id ?? 0, this.state.handled) + 1;
      events.push({ id, kind, points, session: this.state.session });
      component.setStateValue("events", [...events]);
    },

    update(latest) {
      if (latest.data.units) {
        latest.parentElement.querySelector("ul").replaceChildren(...latest.data.units.map(listItem));
        return;
      }
      [component, this.state] = [latest, latest.data];
      events = events.filter(({ id, session }) => session === this.state.session && id > this.state.handled);
      map()?.update();
      return () => component === latest && (this.state = null);
    },
  };
}

// Streamlit calls this with a component's data, and again whenever that changes.
export default (component) => (window.slopewiseWhatIf ??= start()).update(component);
