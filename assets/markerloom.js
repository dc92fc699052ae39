// What has to happen in the browser: the theme, figure export, streamed uploads, slide keys and printing.

const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
document.documentElement.dataset.bsTheme = localStorage.getItem("theme") || systemTheme;

const shownNetwork = () => document.querySelector(".__________cytoscape_container")?._cyreg?.cy;

window.dash_clientside = {
  ...window.dash_clientside,
  markerloom: {
    theme(clicks) {
      const root = document.documentElement.dataset;
      if (clicks) {
        root.bsTheme = root.bsTheme === "dark" ? "light" : "dark";
        localStorage.setItem("theme", root.bsTheme);
      }
      return root.bsTheme;
    },
    nothing: () => null,
    focusGene(name) {
      const cy = shownNetwork();
      const gene = cy.nodes().filter((node) => node.data("label") === name);
      cy.$(".focus").removeClass("focus");
      gene.union(gene.connectedEdges()).addClass("focus");
      if (gene.empty()) cy.fit(14);
      else cy.zoom(0.8).center(gene);
    },
    keepPanelLegible() {
      const cy = shownNetwork();
      if (!cy) return;
      // While the view is dragged or zoomed, a picture of it moves in place of six thousand shapes.
      cy.renderer().textureOnViewport = true;
      const panel = cy.$(".panel");
      const far = Math.max(1, (panel.length > 30 ? 0.4 : 0.85) / cy.zoom());
      const size = Math.max(34, 20 * far);
      const lines = { "border-width": 2.5 * far, "text-outline-width": 2.5 * far };
      panel.style({ width: size, height: size, "font-size": 14.5 * far, ...lines });
    },
  },
};

document.addEventListener("click", ({ target }) => {
  const exporter = target.closest("[data-figure-format]");
  const uploader = target.closest("[data-upload-to]");
  if (exporter) exportFigure(exporter);
  if (uploader) chooseFile(uploader);
  if (target.closest("#skip")) document.querySelector("main").focus();
  if (target.closest("[data-print]")) print();
  if (target.closest("#slides-start")) document.documentElement.requestFullscreen().catch(() => {});
  if (target.closest("#slides-leave") && document.fullscreenElement) document.exitFullscreen();
});

// Dash's dropdown takes the Tab key on an input that is hidden from screen readers. Its named button should take it.
new MutationObserver(() => {
  for (const input of document.querySelectorAll(".dash-dropdown-focus-target[tabindex='0']")) {
    input.tabIndex = -1;
    input.nextElementSibling.tabIndex = 0;
  }
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["tabindex"] });

const SLIDE_KEYS = { ArrowRight: "on", PageDown: "on", ArrowLeft: "back", PageUp: "back", Escape: "leave" };
const pressSlideButton = (name) => document.querySelector(`.stage:not([hidden]) #slides-${name}`)?.click();

document.addEventListener("keydown", (event) => {
  if (!(event.key in SLIDE_KEYS) || !document.querySelector(".stage:not([hidden])")) return;
  if (event.target.matches("input[type=search], input[type=text]")) return;
  event.preventDefault();
  pressSlideButton(SLIDE_KEYS[event.key]);
});
// In full screen, the browser keeps Escape for itself.
document.addEventListener("fullscreenchange", () => document.fullscreenElement || pressSlideButton("leave"));

// Paper is white, and narrower than the window.
const PAPER_WIDTH = 690;
let themeOnScreen;
addEventListener("beforeprint", () => {
  const root = document.documentElement;
  const width = document.querySelector(".content .page-header").offsetWidth;
  root.style.setProperty("--drawn-width", `${width}px`);
  root.style.setProperty("--print-zoom", PAPER_WIDTH / width);
  [themeOnScreen, root.dataset.bsTheme] = [root.dataset.bsTheme, "light"];
});
addEventListener("afterprint", () => (document.documentElement.dataset.bsTheme = themeOnScreen));

function exportFigure(button) {
  const plot = button.closest(".panel-card").querySelector(".js-plotly-plot");
  const { figureFormat: format, figureName: filename } = button.dataset;
  const onWhite = { data: plot.data, layout: { ...plot.layout, paper_bgcolor: "white" } };
  const scale = format === "png" ? 3 : 1;
  Plotly.downloadImage(onWhite, { format, filename, scale, width: plot.clientWidth, height: plot.clientHeight });
}

// The file goes to the local server as a stream; Dash's own upload would hold it in the page's memory.
function chooseFile(button) {
  const picker = Object.assign(document.createElement("input"), { type: "file" });
  const fill = (props) => dash_clientside.set_props(button.dataset.uploadTo, props);
  picker.onchange = async () => {
    const [file] = picker.files;
    fill({ value: "", placeholder: `Copying ${file.name}…`, disabled: true });
    try {
      const reply = await fetch(`/upload?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
      if (!reply.ok) throw new Error(await reply.text());
      fill({ value: await reply.text(), placeholder: "", disabled: false });
    } catch (error) {
      fill({ placeholder: `Not copied: ${error.message}`, disabled: false });
    }
  };
  picker.click();
}
