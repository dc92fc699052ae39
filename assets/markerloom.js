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
    // Takes the three files of a review and then its menus. What was said of one file need not hold for the next.
    // It is done here and at once, as a slow review could clear what a later press of the button had to say.
    clearReview() {
      const { callback_context: context, no_update: unchanged } = dash_clientside;
      const hasChanged = (role) => context.triggered.some((each) => each.prop_id.endsWith(`-${role}.value`));
      const isStale = (id) => hasChanged("expression") || (hasChanged("samples") && /(sample_column|patient)$/.test(id));
      // A box is set to null when its copy is deleted, and the message that says why must stay.
      const problem = context.triggered.some(({ value }) => value === null) ? unchanged : null;
      return [problem, ...context.inputs_list.slice(3).map(({ id }) => (isStale(id) ? "(as found)" : unchanged))];
    },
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

// Cytoscape reports a resize after a delay, and dash-cytoscape fails on one that comes once the network has gone.
const watchedNetworks = new WeakSet();
new MutationObserver(() => {
  for (const container of document.getElementsByClassName("__________cytoscape_container")) {
    const cy = container._cyreg?.cy;
    if (cy && !watchedNetworks.has(cy)) watchedNetworks.add(cy.on("destroy", () => cy.removeListener("resize")));
  }
}).observe(document.body, { childList: true, subtree: true });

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

// The copies that Browse has made, by the id of their text box, and those that are still being made.
const copies = new Map();
const copying = new Set();
const fill = (id, props) => document.getElementById(id) && dash_clientside.set_props(id, props);
const isInUse = (id) => document.getElementById(id)?.value === copies.get(id).path;
const deleteCopy = (path) => fetch(`/upload?path=${encodeURIComponent(path)}`, { method: "DELETE", keepalive: true });

function forgetCopy(id) {
  deleteCopy(copies.get(id).path);
  copies.delete(id);
}

// The file goes to the local server as a stream; Dash's own upload would hold it in the page's memory.
function chooseFile(button) {
  const picker = Object.assign(document.createElement("input"), { type: "file" });
  picker.onchange = () => {
    const copied = copyFile(button.dataset.uploadTo, picker.files[0]).finally(() => copying.delete(copied));
    copying.add(copied);
  };
  picker.click();
}

async function copyFile(id, file) {
  const box = document.getElementById(id);
  // Outside a dialog, an earlier run may still need the earlier copy.
  if (copies.has(id) && isInUse(id) && box.closest(".modal")) forgetCopy(id);
  fill(id, { value: "", placeholder: `Copying ${file.name}…`, disabled: true, invalid: false });
  try {
    const reply = await fetch(`/upload?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
    const path = await reply.text();
    if (!reply.ok) throw new Error(path);
    if (!box.isConnected) {
      deleteCopy(path);
      dash_clientside.set_props(id, { placeholder: "", disabled: false });
      return false;
    }
    copies.set(id, { path, file, box });
    fill(id, { value: path, placeholder: "", disabled: false });
    return true;
  } catch (error) {
    fill(id, { placeholder: `Not copied: ${error.message}`, disabled: false });
    return false;
  }
}

// A browser refuses to read a file that has changed since it was chosen, which shows that the copy is out of date.
async function isCurrent(id) {
  const { path, file } = copies.get(id);
  try {
    await file.slice(0, 1).arrayBuffer();
    return true;
  } catch {
    deleteCopy(path);
    fill(id, { value: "", placeholder: `${file.name} has changed. Browse again.`, invalid: true });
    return false;
  }
}

// A button that reads files waits for their copies, and does nothing if one has failed or is out of date.
let released;
document.addEventListener(
  "click",
  async (event) => {
    const button = event.target.closest("[data-reads-files] .btn");
    const used = [...copies.keys()].filter(isInUse);
    if (!button || button === released || !(copying.size || used.length)) return;
    event.stopPropagation();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    const areReady = await Promise.all([...copying, ...used.map(isCurrent)]);
    // Dash needs a moment to take the new paths in.
    await new Promise((resolve) => setTimeout(resolve, 100));
    button.ariaBusy = null;
    released = button;
    if (areReady.every(Boolean)) button.click();
    released = null;
  },
  true,
);

// A path that is typed over no longer leads to its copy.
document.addEventListener("change", ({ target }) => {
  if (copies.get(target.id)?.box === target && !isInUse(target.id) && target.closest(".modal")) forgetCopy(target.id);
});

addEventListener("pagehide", () => {
  for (const [id, { path }] of copies) if (isInUse(id) && document.getElementById(id).closest(".modal")) deleteCopy(path);
});
