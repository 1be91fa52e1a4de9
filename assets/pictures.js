// Saves a chart as SVG. The server sends its version for paper, and the page's own Plotly draws that off screen.
window.savePicture ??= async (event) => {
  const link = event.target.closest?.("a.picture");
  if (!link) return;
  event.preventDefault();
  const answer = await fetch(link.href);
  if (!answer.ok) return alert("This chart has changed since the page showed it. Reload the page.");
  const chart = await answer.json();
  const { width, height } = chart.layout;
  await Plotly.downloadImage(chart, { format: "svg", filename: link.dataset.name, width, height });
};
document.addEventListener("click", window.savePicture);
