// Keeps an open tab working. The server forgets a tab's tokens and callbacks when it restarts, and refuses tokens
// whose files have changed, so the page is redrawn whenever the tab reconnects or a request is refused.
function start() {
  const MESSAGE_MS = 10000;
  const app = document.querySelector('[data-testid="stApp"]');
  const isConnected = () => app.dataset.testConnectionState === "CONNECTED";
  const isIdle = () => isConnected() && app.dataset.testScriptState === "notRunning";
  const otherTabs = new BroadcastChannel("slopewise");
  const changes = new EventTarget(), announce = () => changes.dispatchEvent(new Event("change"));
  let component, echo, message, wasCutOff = false;

  async function until(condition) {
    while (!condition()) await new Promise((resolve) => changes.addEventListener("change", resolve, { once: true }));
  }

  function say(text) {
    message?.remove();
    const shown = (message = Object.assign(document.createElement("div"), { className: "page-message", role: "alert", textContent: text }));
    document.body.append(shown);
    setTimeout(() => shown.remove(), MESSAGE_MS);
  }

  // A server that cannot be reached counts as one that has restarted.
  const get = (url, options) => fetch(url, options).catch(() => new Response("The server cannot be reached.", { status: 503 }));
  const isOutdated = ({ status }) => [404, 410, 502, 503].includes(status);

  // Our refusals come as plain text. A proxy's are whole pages.
  async function report(response) {
    const isOurs = response.status !== 500 && response.headers.get("content-type")?.startsWith("text/plain");
    say(isOurs ? await response.text() : `The server could not answer (HTTP ${response.status}). Reload the page.`);
  }

  // Resolves once the page has run again under a new tab id. It waits for work that the page is doing.
  async function redraw() {
    const { tab } = component.data, isDone = () => component.data.tab !== tab;
    await until(isIdle);
    if (!isDone()) component.setStateValue("asked", Date.now());
    await until(() => isDone() && isIdle());
  }

  // Resolves once the page shows every edit made so far. The page looks idle while an edit is still on its way, so
  // this sends a message after it. The server answers messages in order.
  async function catchUp() {
    await new Promise((resolve) => setTimeout(resolve)); // a box that a click has left sends its value from a timer
    await until(() => echo && !wasCutOff && isIdle());
    const sent = Math.max(Date.now(), echo.data.echo + 1);
    echo.setStateValue("sent", sent);
    await until(() => echo.data.echo >= sent && isIdle());
  }

  const save = (href, name) => Object.assign(document.createElement("a"), { href, download: name }).click();

  const SAVERS = {
    // The browser fetches a stored file by itself, so that a large one is never held in memory.
    async file(response, link) {
      await response.body.cancel();
      save(link.href, link.download);
    },
    async bytes(response, link) {
      const url = URL.createObjectURL(await response.blob());
      save(url, link.download);
      setTimeout(() => URL.revokeObjectURL(url), 60000);
    },
    // The server sends a chart's version for paper, and the page's own Plotly draws that off screen.
    async chart(response, link) {
      const chart = await response.json(), { width, height } = chart.layout;
      await Plotly.downloadImage(chart, { format: "svg", filename: link.download.replace(/\.json$/, ""), width, height });
    },
  };

  // A download waits for the page to be drawn, so that it holds what the page shows.
  async function download(id, mayRetry = true) {
    const find = () => document.querySelector(`a.download[data-id="${id}"]`);
    if (!isConnected()) say("The server cannot be reached. The download will start when it is back.");
    await catchUp();
    const link = find();
    if (!link) return say("The page has changed, and no longer has that download.");
    const response = await get(link.href);
    if (response.ok) return SAVERS[link.dataset.kind](response, link);
    if (!mayRetry || !isOutdated(response)) return report(response);
    await redraw();
    await download(id, false);
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest?.("a.download");
    if (!link) return;
    event.preventDefault();
    download(link.dataset.id);
  });

  // A double click on a button counts as one click. The page may be redrawn between the two, and the second would
  // then repeat the action or land on another button.
  document.addEventListener("click", (event) => {
    const button = event.target.closest?.('[data-testid="stButton"], [data-testid="stFormSubmitButton"]');
    if (button && event.detail > 1) event.stopPropagation();
  }, { capture: true });

  const watch = (attribute, callback) => new MutationObserver(callback).observe(app, { attributeFilter: [attribute] });
  watch("data-test-script-state", announce);
  watch("data-test-connection-state", announce);
  watch("data-test-connection-state", async () => {
    wasCutOff = true;
    if (!isConnected()) return;
    await redraw();
    wasCutOff = false;
    announce();
  });

  otherTabs.onmessage = () => component.data.isTeacher && redraw();

  return {
    get,
    isOutdated,
    report,
    say,
    redraw,

    update(latest) {
      if ("echo" in latest.data) {
        echo = latest;
      } else {
        if (component?.data.isTeacher && !latest.data.isTeacher) otherTabs.postMessage("signed out");
        component = latest;
      }
      announce();
    },
  };
}

// Streamlit calls this with the component's data, and again whenever that changes.
export default function (component) {
  (window.slopewisePage ??= start()).update(component);
}
