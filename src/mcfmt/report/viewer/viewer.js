// The viewer's state, and what changes it. `zooms` has each slice's ranges, if it is zoomed.
const view = {
  scene: null, image: null, point: null, optode: null, zooms: [], least: 0, top: 1, outlined: true,
  camera: { eye: { x: 1.7, y: 1.7, z: 0.9 } },
};
const PLOTTING = {
  displayModeBar: false, responsive: true, scrollZoom: false, doubleClick: false, doubleClickDelay: 400, showTips: false,
};
const slice = (normal) => byId(`slice-${AXES[normal]}`);
const nameOf = ([role, name]) => `${role} ${name}`;
const placeOf = (point) => `(${point.map((mm) => signed(mm.toFixed(2))).join(", ")}) mm`;

// A voxel at the skin holds dye even if its centre lies outside, so its other parts are asked too.
function tissueAt(point) {
  const { scene, image: { values } } = view, steps = [0, -0.49, 0.49].map((share) => share * values.voxel);
  const parts = steps.flatMap((x) => steps.flatMap((y) => steps.map((z) => [x, y, z])));
  const labels = parts.map((step) => scene.labels.at(point.map((mm, axis) => mm + step[axis])));
  const tissue = scene.tissues[labels.find((label) => label > 0) - 1];
  return labels[0] > 0 ? `in ${tissue}` : tissue ? `in ${tissue}, at the skin` : values.at(point) ? "at the skin" : "";
}

function describe(point) {
  const { scene, optode } = view, tissue = tissueAt(point);
  const regions = scene.regions.filter((mask) => mask.at(point) > 0).map((mask) => `, region ${mask.name}`);
  byId("readout").textContent = (scene.failed ? "✕ Failed scan, do not use: " : "")
    + (optode && point === view.point ? `${nameOf(optode)} lies at ${placeOf(optode.slice(2))}`
      : tissue ? `${valueAt(view, point)} at ${placeOf(point)}, ${tissue}${regions.join("")}`
        : `${placeOf(point)} is outside the body`);
}

function drawSlices() {
  describe(view.point);
  return Promise.all([0, 1, 2].map((normal) => {
    const name = `at-${AXES[normal]}`, values = view.image.values;
    Object.assign(byId(name), { min: 0, max: values.shape[normal] - 1 });
    byId(name).value = values.index(normal, view.point[normal]);
    byId(`${name}-value`).textContent = `${signed(view.point[normal].toFixed(2))} mm`;
    return Plotly.react(slice(normal), ...slicePlot(view, normal), PLOTTING);
  }));
}

function moveTo(point) {
  Object.assign(view, { point, optode: null });
  byId("optode").value = "";
  drawSlices();
}

// Browsers print WebGL blank, so a picture is taken whenever the body has come to rest.
let resting;
function pictureBody() {
  clearTimeout(resting);
  resting = setTimeout(async () => {
    const { clientWidth: width, clientHeight: height } = byId("body");
    const [data, layout] = bodyPlot(view);
    if (width) byId("body-on-paper").src = await Plotly.toImage({ data, layout }, { width, height, scale: 2 });
  }, 500);
}

// Once it has been drawn again, the plot's own layout no longer follows its camera.
function turned(change) {
  view.camera = change["scene.camera"] ?? view.camera;
  pictureBody();
}

const HAS_WEBGL = Boolean(document.createElement("canvas").getContext("webgl"));
const drawBody = () => HAS_WEBGL && Plotly.react(byId("body"), ...bodyPlot(view), PLOTTING).then(pictureBody);

function readControls() {
  const { image, scene } = view, sound = packed.cases.filter((one) => !one.failed).flatMap((one) => one.images);
  const highest = Math.max(0, ...sound.filter((one) => one.name === image.name).map((one) => one.peak)) || image.peak;
  const top = byId("one-scale")?.checked ? highest : image.peak;
  Object.assign(view, { top: top || 1, written: notation(highest, top, image.unit), outlined: byId("regions").checked });
  view.least = view.top * byId("threshold").value / 100;
  byId("threshold-value").textContent = `${byId("threshold").value}%`;
  byId("scale").style.background = `linear-gradient(to right, ${scene.failed ? FAILED : HEAT})`;
  byId("scale-top").textContent = top ? view.written(top) : "(the image is empty)";
}

function showImage() {
  const { scene } = view, image = view.image = scene.images[byId("image").selectedIndex], { values } = image;
  // Place and zoom are kept from case to case, unless this body lies elsewhere.
  if (!view.point?.every((mm, axis) => values.ends(axis)[0] <= mm && mm < values.ends(axis)[1])) {
    Object.assign(view, { point: values.brightest(), zooms: [] });
  }
  byId("viewer-caption").textContent = `${packed.cases.length > 1 ? `Case ${scene.name}: ` : "This is "}${image.description}. `
    + (image.sd ? "± is one standard deviation, and does not count the image's blur. " : image.name.startsWith("mua") ? "" : "The error is known only with amounts or uncertain. ")
    + (values.step > 1 ? `To fit in this page, each value is the mean of ${values.step}³ voxels; the NIfTI file has them all. ` : "");
  readControls();
  return Promise.all([drawSlices(), drawBody()]);
}

function findOptode() {
  const typed = byId("optode").value.trim().toLowerCase(), { scene, image: { values } } = view;
  view.optode = scene.optodes.find((one) => [nameOf(one), one[1]].some((name) => name.toLowerCase() === typed));
  if (view.optode) {
    view.point = values.nearest(view.optode.slice(2));
    view.zooms = [];
  }
  showImage();
  if (typed && !view.optode) byId("readout").textContent = `This scan has no optode named ${byId("optode").value}.`;
}

function showLegend() {
  const roles = Object.entries(OPTODES).filter(([role]) => view.scene.optodes.some((one) => one[0] === role));
  const keys = [
    ...roles.map(([role, [color, symbol]]) => [symbol === "diamond" ? "◆" : "●", color, `${role}s`]),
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
  const name = byId("case").value, form = packed.cases.find((one) => one.name === name);
  byId("viewer").hidden = !form;
  byId("viewer-notice").hidden = Boolean(form);
  byId("viewer-notice").textContent = `This page has no room for the image of ${name}; open its NIfTI file.`;
  if (!form || name === view.scene?.name) return;
  const scene = await unpackCase(form), earlier = byId("image").value, isFirst = !view.scene;
  if (name !== byId("case").value) return; // another was chosen meanwhile
  const optode = view.optode && scene.optodes.find((one) => nameOf(one) === nameOf(view.optode));
  Object.assign(view, { scene, optode });
  byId("image").replaceChildren(...scene.images.map((one) => new Option(one.name, one.name, false, one.name === earlier)));
  byId("image-choice").hidden = scene.images.length < 2;
  byId("optodes").replaceChildren(...scene.optodes.map((one) => new Option("", nameOf(one))));
  showLegend();
  await showImage();
  if (isFirst) listen();
  byId("viewer").dataset.drawn = name;
}

function listenToSlice(normal) {
  const pointed = ({ points: [{ x, y }] }) => {
    const [across, up] = plane(view.image.values, normal);
    return Object.assign([...view.point], { [across]: x, [up]: y });
  };
  // A click moves the slices only once it is known to be no part of a double-click.
  let waiting, doubled = -Infinity;
  slice(normal).on("plotly_hover", (event) => describe(pointed(event)));
  slice(normal).on("plotly_unhover", () => describe(view.point));
  slice(normal).on("plotly_click", (event) => {
    clearTimeout(waiting);
    if (performance.now() - doubled < PLOTTING.doubleClickDelay) return;
    waiting = setTimeout(moveTo, PLOTTING.doubleClickDelay, pointed(event));
  });
  slice(normal).on("plotly_doubleclick", () => {
    clearTimeout(waiting);
    doubled = performance.now();
    view.zooms[normal] = null;
    setTimeout(drawSlices);
  });
  slice(normal).on("plotly_relayout", (change) => {
    const { xaxis, yaxis } = slice(normal).layout;
    if (Object.keys(change).some((key) => key.includes("range["))) view.zooms[normal] = [[...xaxis.range], [...yaxis.range]];
  });
  byId(`at-${AXES[normal]}`).addEventListener("input", ({ target }) => {
    moveTo(Object.assign([...view.point], { [normal]: view.image.values.centre(normal, Number(target.value)) }));
  });
}

function fitToPaper() {
  const pane = slice(0).querySelector("svg").width.baseVal.value, width = pane * (pane < 400 ? 4 : 2) + 4;
  byId("panes").style.cssText = `--pane-width: ${pane}px; --drawn-width: ${width}px; --to-paper: ${PAPER_WIDTH / width}`;
}

function listen() {
  [0, 1, 2].forEach(listenToSlice);
  byId("controls").addEventListener("change", ({ target }) => (target.id === "optode" ? findOptode() : showImage()));
  byId("threshold").addEventListener("input", () => {
    readControls();
    drawSlices();
  });
  if (HAS_WEBGL) byId("body").on("plotly_relayout", turned);
  else byId("body").parentElement.textContent = "The body in 3-D needs WebGL, which this browser lacks.";
  addEventListener("beforeprint", fitToPaper);
}

async function startViewer() {
  const library = document.createElement("script");
  library.textContent = await inflateText(packed.plotly);
  document.head.append(library);
  const { shape } = packed.cases[0].images[0].values;
  byId("panes").classList.toggle("compact", Math.max(...shape) < 2 * Math.min(...shape));
  addEventListener("chosen", showCase);
  await showCase();
}

startViewer();
