// Draws the figures and networks of a saved report from the data in their placeholders.

for (const box of document.querySelectorAll("[data-figure]")) {
  const { data, layout, config } = JSON.parse(box.dataset.figure);
  Plotly.newPlot(box, data, layout, config);
}

for (const container of document.querySelectorAll("[data-network]")) {
  const { elements, style } = JSON.parse(container.dataset.network);
  const faded = { selector: ".faded", style: { opacity: 0.15 } };
  const layout = { name: "preset", padding: 14 };
  const network = cytoscape({ container, elements, style: [...style, faded], layout, userZoomingEnabled: false });
  network.on("tap", ({ target }) => {
    network.elements().removeClass("faded");
    if (target !== network && target.isNode()) network.elements().not(target.closedNeighborhood()).addClass("faded");
  });
}
