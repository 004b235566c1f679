// Plotly's traces and layouts for a view: a case, its image, a point, a threshold and a scale.
const AXES = "xyz";
const HEAT = ["#420a68", "#932667", "#dd513a", "#fca50a", "#fcffa4"];
const FAILED = ["#27384a", "#b9cde0"];
const OUTLINES = ["#56b4e9", "#00d49b", "#f0e442", "#ff9ed2", "#ffffff", "#9d8cff"];
const OPTODES = { source: ["#d55e00", "diamond"], detector: ["#0072b2", "circle"] };
const MOST_OF_A_SURFACE = 30000;

const ramp = (colours) => colours.map((colour, k) => [k / (colours.length - 1), colour]);
const outlineColour = (k) => OUTLINES[k % OUTLINES.length];
// Plotly reads tags in its labels, and a user's names must stay text.
const asText = (name) => name.replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);

const signed = (text) => text.replace(/^-(?=[0.]*$)/, "").replace("-", "−");

// Writes a value and its error. All cases share the power of ten, and a scale's values their decimals.
function notation(highest, top, unit) {
  const order = (value) => Math.floor(Math.log10(value || 1));
  const power = highest < 1e-3 || highest >= 1e5 ? order(highest) : 0;
  const decimals = Math.min(20, Math.max(0, 2 + power - order(top)));
  const raised = String(power).replace(/./g, (letter) => "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"["-0123456789".indexOf(letter)]);
  return (...values) => {
    const text = values.map((value) => signed((value / 10 ** power).toFixed(decimals))).join(" ± ");
    return `${power ? `${values.length > 1 ? `(${text})` : text} × 10${raised}` : text} ${unit}`.trim();
  };
}

function valueAt({ image: { values, sd }, written }, point) {
  const value = values.at(point);
  return Number.isNaN(value) ? "no value" : written(value, ...(sd ? [sd.at(point)] : []));
}

// The longer side lies across the page.
function plane(block, normal) {
  const [first, second] = [0, 1, 2].filter((axis) => axis !== normal);
  return block.shape[first] >= block.shape[second] ? [first, second] : [second, first];
}

function heatmap(block, point, [across, up], shown) {
  return {
    type: "heatmap", showscale: false, hoverinfo: "skip",
    x0: block.centre(across, 0), dx: block.voxel, y0: block.centre(up, 0), dy: block.voxel,
    z: block.cut(point, across, up).map((row) => row.map(shown)),
  };
}

// Along the faces of the mask's voxels.
function outline(mask, point, [across, up], colour) {
  const rows = mask.cut(point, across, up), x = [], y = [];
  const inside = (column, row) => rows[row]?.[column] > 0;
  const add = (column, row, right, above) => {
    x.push(...[column, column + right].map((k) => mask.centre(across, k - 0.5)), null);
    y.push(...[row, row + above].map((k) => mask.centre(up, k - 0.5)), null);
  };
  for (let row = 0; row <= mask.shape[up]; row++) {
    for (let column = 0; column <= mask.shape[across]; column++) {
      if (inside(column, row) !== inside(column - 1, row)) add(column, row, 0, 1);
      if (inside(column, row) !== inside(column, row - 1)) add(column, row, 1, 0);
    }
  }
  return { type: "scatter", mode: "lines", x, y, hoverinfo: "skip", line: { color: colour, width: 1.5 } };
}

// The optode that was asked for by name, in the coordinates `axes`.
function marked(optode, type, axes) {
  if (!optode) return [];
  const [color, symbol] = OPTODES[optode[0]], place = axes.map((axis, k) => [AXES[k], [optode[2 + axis]]]);
  return [{
    type, ...Object.fromEntries(place), mode: "markers+text", text: [asText(optode[1])], textposition: "top center",
    textfont: { color: type === "scatter" ? "#fff" : "#000", shadow: "auto" }, cliponaxis: false, hoverinfo: "skip",
    marker: { color, symbol, size: 10, line: { color: "#fff", width: 2 } },
  }];
}

function slicePlot(view, normal) {
  const { scene, image, point, optode, zooms, least, top, outlined } = view;
  const values = image.values, sides = plane(values, normal), [across, up] = sides;
  const under = scene.scan
    ? { ...heatmap(scene.scan, point, sides, (grey) => grey), zmin: 0, zmax: 1, colorscale: ramp(["#000", "#fff"]) }
    : {
      ...heatmap(scene.labels, point, sides, (label) => (label ? Math.sqrt(label) : null)),
      zmin: 1, zmax: Math.sqrt(scene.tissues.length + 1), colorscale: ramp(["#4a4a4a", "#c8c8c8"]),
    };
  const dye = {
    ...heatmap(values, point, sides, (value) => (value > least ? value : null)),
    zmin: 0, zmax: top, colorscale: ramp(scene.failed ? FAILED : HEAT), opacity: 0.9, hoverongaps: true, hoverinfo: "text",
    text: values.centres(up).map((y) => values.centres(across).map((x) =>
      valueAt(view, Object.assign([...point], { [across]: x, [up]: y })))),
  };
  const regions = outlined ? scene.regions.map((mask, k) => outline(mask, point, sides, outlineColour(k))) : [];
  const axis = (k) => {
    const [low, high] = values.ends(k), margin = 0.08 * (high - low);
    return {
      title: { text: `${AXES[k]} (mm)`, standoff: 4 }, range: [...zooms[normal]?.[sides.indexOf(k)] ?? [low - margin, high + margin]],
      constrain: "domain", showgrid: false, zeroline: false, ticks: "outside",
    };
  };
  const line = { type: "line", line: { color: "#ffffff80", width: 1, dash: "dot" } };
  return [[under, dye, ...regions, ...marked(optode, "scatter", sides)], {
    margin: { l: 45, r: 5, t: 5, b: 38 }, plot_bgcolor: "#111", showlegend: false,
    hoverlabel: { bgcolor: "#fff" }, xaxis: axis(across), yaxis: { ...axis(up), scaleanchor: "x" },
    shapes: [
      { ...line, x0: point[across], x1: point[across], yref: "y domain", y0: 0, y1: 1 },
      { ...line, y0: point[up], y1: point[up], xref: "x domain", x0: 0, x1: 1 },
    ],
  }];
}

// Around what exceeds the level, and closed at the grid's edge.
function surface(block, level, colour, opacity) {
  const low = [...block.shape], high = [-1, -1, -1];
  block.values.forEach((value, flat) => {
    if (value > level) {
      block.indices(flat).forEach((k, axis) => {
        low[axis] = Math.min(low[axis], k);
        high[axis] = Math.max(high[axis], k);
      });
    }
  });
  if (high[0] < 0) return [];
  const size = high.reduce((product, k, axis) => product * (k - low[axis] + 1), 1);
  const step = Math.ceil(Math.cbrt(size / MOST_OF_A_SURFACE)), x = [], y = [], z = [], value = [];
  for (let i = low[0] - step; i < high[0] + 2 * step; i += step) {
    for (let j = low[1] - step; j < high[1] + 2 * step; j += step) {
      for (let k = low[2] - step; k < high[2] + 2 * step; k += step) {
        x.push(block.centre(0, i));
        y.push(block.centre(1, j));
        z.push(block.centre(2, k));
        value.push((block.get([i, j, k]) || 0) / level);
      }
    }
  }
  const hidden = { show: false };
  return [{
    type: "isosurface", x, y, z, value, opacity, isomin: 1, isomax: 1e30, surface: { count: 2 },
    caps: { x: hidden, y: hidden, z: hidden }, colorscale: ramp([colour, colour]), showscale: false,
    hoverinfo: "skip", flatshading: false,
  }];
}

function bodyPlot({ scene, image, optode, camera, least, top }) {
  const optodes = Object.entries(OPTODES).map(([role, [color, symbol]]) => {
    const own = scene.optodes.filter((row) => row[0] === role), column = (k) => own.map((row) => row[k]);
    return {
      type: "scatter3d", mode: "markers", name: role, x: column(2), y: column(3), z: column(4),
      text: column(1).map(asText), hoverinfo: "text+name", marker: { color, symbol, size: 3 },
    };
  });
  const axis = (name) => ({ title: { text: name }, showspikes: false, tickfont: { size: 10 } });
  const traces = [
    ...surface(scene.fill, 0.5, "#b9b2a8", 0.2),
    ...surface(image.values, Math.max(least, top / 100), scene.failed ? FAILED[1] : HEAT[3], 1),
    ...optodes,
    ...marked(optode, "scatter3d", [0, 1, 2]),
  ];
  return [traces, {
    margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false,
    scene: { aspectmode: "data", xaxis: axis("x"), yaxis: axis("y"), zaxis: axis("z"), camera: structuredClone(camera) },
  }];
}
