// Lets a test wait until the browser has done what a page has put off. Runs in every frame, before its scripts.
(() => {
  // Streamlit sends a widget's value from a timer: at once for most, after 200 ms for a slider and 250 ms for a map.
  const LONGEST_DEBOUNCE_MS = 250;
  const { setTimeout: set, clearTimeout: clear } = window;
  const timers = (window.shortTimers = new Set());

  window.setTimeout = (work, delay = 0, ...given) => {
    if (typeof work !== "function" || delay > LONGEST_DEBOUNCE_MS) return set(work, delay, ...given);
    const id = set(() => (timers.delete(id), work(...given)), delay);
    timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => (timers.delete(id), clear(id));

  // A task of the lowest priority runs after all that is queued, such as React's renders and effects.
  const queueEmptied = () => scheduler.postTask(() => {}, { priority: "background" });
  const drawn = () => new Promise(requestAnimationFrame).then(queueEmptied);

  // Only the timers that are set now count, since a live page never stops setting more.
  async function timersFired() {
    const frames = Array.from(document.querySelectorAll("iframe"), (frame) => frame.contentDocument?.defaultView);
    for (const one of [window, ...frames]) {
      for (const id of [...(one?.shortTimers ?? [])]) {
        while (!one.closed && one.shortTimers?.has(id)) await new Promise((resume) => set(resume, 10));
      }
    }
    await queueEmptied();
  }

  // A debounced value passes through two timers: the widget's own, and the one that gathers all changes.
  window.rest = () => drawn().then(timersFired).then(timersFired);
})();
