// The viewer's state, and what changes it.
const view = { scene: null, image: null, point: null, least: 0, top: 1, outlined: true };
const PLOTTING = { displayModeBar: false, responsive: true, scrollZoom: false, doubleClick: "reset", showTips: false };
const PAPER_WIDTH = 680; // pixels, between the margins of A4
const slice = (normal) => byId(`slice-${AXES[normal]}`);

function describe(point) {
  const { scene, image } = view, tissue = scene.tissues[scene.labels.at(point) - 1];
  const regions = scene.regions.filter((mask) => mask.at(point) > 0).map((mask) => `, region ${mask.name}`);
  const place = point.map((mm) => mm.toFixed(2)).join(", ");
  byId("readout").textContent = `${valueAt(image, point)} at (${place}) mm, `
    + (tissue === undefined ? "outside the body" : `in ${tissue}`) + regions.join("");
}

function drawSlices() {
  describe(view.point);
  return Promise.all([0, 1, 2].map((normal) => {
    const name = `at-${AXES[normal]}`, values = view.image.values;
    Object.assign(byId(name), { min: 0, max: values.shape[normal] - 1 });
    byId(name).value = values.index(normal, view.point[normal]);
    byId(`${name}-value`).textContent = `${view.point[normal].toFixed(2)} mm`;
    return Plotly.react(slice(normal), ...slicePlot(view, normal), PLOTTING);
  }));
}

// Browsers print WebGL blank, so a picture is taken whenever the body has come to rest.
let resting;
function pictureBody() {
  clearTimeout(resting);
  resting = setTimeout(async () => {
    const { clientWidth: width, clientHeight: height } = byId("body");
    if (width) byId("body-on-paper").src = await Plotly.toImage(byId("body"), { width, height, scale: 2 });
  }, 500);
}

const drawBody = () => Plotly.react(byId("body"), ...bodyPlot(view), PLOTTING).then(pictureBody);

function readControls() {
  const peers = byId("one-scale")?.checked ? packed.cases.flatMap((each) => each.images) : [view.image];
  view.top = Math.max(...peers.filter((each) => each.name === view.image.name).map((each) => each.peak)) || 1;
  view.least = view.top * byId("threshold").value / 100;
  view.outlined = byId("regions").checked;
  byId("threshold-value").textContent = `${byId("threshold").value}%`;
  byId("scale-top").textContent = `${digits(view.top, 3)}: ${view.image.description}`;
}

function showImage() {
  const { scene } = view, image = view.image = scene.images[byId("image").selectedIndex];
  view.point ??= image.values.brightest();
  const step = image.values.step;
  byId("viewer-caption").textContent = `${packed.cases.length > 1 ? `Case ${scene.name}. ` : ""}`
    + (image.sd ? "± is one standard deviation, and does not count the image's blur. " : image.name.startsWith("mua") ? "" : "The error is known only with amounts or uncertain. ")
    + (step > 1 ? `To fit in this page, each value is the mean of ${step}³ voxels; the NIfTI file has them all. ` : "");
  readControls();
  return Promise.all([drawSlices(), drawBody()]);
}

function showLegend() {
  const keys = [
    ["◆", OPTODES.source[0], "sources"], ["●", OPTODES.detector[0], "detectors"],
    ...view.scene.regions.map((mask, k) => ["▢", outlineColour(k), mask.name]),
  ];
  byId("legend").replaceChildren(...keys.map(([sign, color, name]) => {
    const key = document.createElement("span"), mark = document.createElement("b");
    Object.assign(mark.style, { color, background: sign === "▢" ? "#333" : "", padding: "0 .2rem" });
    mark.textContent = sign;
    key.append(mark, ` ${name}`);
    return key;
  }));
}

async function showCase() {
  const name = byId("case").value, form = packed.cases.find((each) => each.name === name);
  byId("viewer").hidden = !form;
  byId("viewer-notice").hidden = Boolean(form);
  byId("viewer-notice").textContent = `This page has no room for the image of ${name}; open its NIfTI file.`;
  if (!form) return;
  const scene = await unpackCase(form), earlier = byId("image").value;
  if (name !== byId("case").value) return; // another was chosen meanwhile
  Object.assign(view, { scene, point: null });
  byId("image").replaceChildren(...scene.images.map((each) => new Option(each.name, each.name, false, each.name === earlier)));
  byId("image-choice").hidden = scene.images.length < 2;
  showLegend();
  await showImage();
  byId("viewer").dataset.drawn = name;
}

function listenToSlice(normal) {
  const pointed = ({ points: [{ x, y }] }) => {
    const [across, up] = plane(view.image.values, normal);
    return Object.assign([...view.point], { [across]: x, [up]: y });
  };
  slice(normal).on("plotly_hover", (event) => describe(pointed(event)));
  slice(normal).on("plotly_unhover", () => describe(view.point));
  slice(normal).on("plotly_click", (event) => {
    view.point = pointed(event);
    drawSlices();
  });
  byId(`at-${AXES[normal]}`).addEventListener("input", ({ target }) => {
    view.point[normal] = view.image.values.centre(normal, Number(target.value));
    drawSlices();
  });
}

function fitToPaper() {
  const pane = slice(0).querySelector("svg").width.baseVal.value, width = pane * (pane < 400 ? 4 : 2) + 4;
  byId("panes").style.cssText = `--pane-width: ${pane}px; --drawn-width: ${width}px; --to-paper: ${PAPER_WIDTH / width}`;
}

async function startViewer() {
  const library = document.createElement("script");
  library.textContent = await inflateText(packed.plotly);
  document.head.append(library);
  byId("scale").style.background = `linear-gradient(to right, ${HEAT})`;
  const { shape } = packed.cases[0].images[0].values;
  byId("panes").classList.toggle("compact", Math.max(...shape) < 2 * Math.min(...shape));
  await showCase();
  [0, 1, 2].forEach(listenToSlice);
  byId("case").addEventListener("change", showCase);
  byId("controls").addEventListener("change", showImage);
  byId("threshold").addEventListener("input", () => {
    readControls();
    drawSlices();
  });
  byId("body").on("plotly_relayout", pictureBody);
  addEventListener("beforeprint", fitToPaper);
}

startViewer();
