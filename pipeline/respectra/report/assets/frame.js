// The page of one store: one chosen pixel, shared by every picture and plot.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const data = JSON.parse(one("#data").textContent);
const { wavelengths, light } = data;
const { rows, columns } = data.spots;
const slider = one("#slider");
const shape = clamp(data.width / data.height, 0.5, 5);
document.body.style.setProperty("--shape", shape);
document.body.classList.toggle("enlarged", Math.max(data.width, data.height) < 300);

const spots = await openSpots(data.spots, data.basis);
let [row, column] = [rows.length >> 1, columns.length >> 1];

function nearest(centres, place) {
  const distance = (index) => Math.abs(centres[index] - place);
  return centres.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
}

function chosen() {
  const spot = row * columns.length + column;
  const [x, y] = [columns[column], rows[row]];
  return {
    x,
    y,
    values: wavelengths.map((_, band) => spots.reflectance(spot, band)),
    uncertainty: spots.uncertainty(spot),
    flags: Object.keys(data.flags).filter((bit) => spots.quality(spot) & bit).map((bit) => data.flags[bit]),
    block: nearest(light.rows, y) * light.columns.length + nearest(light.columns, x),
  };
}

function describe({ x, y, values, uncertainty, flags }) {
  const band = slider.valueAsNumber;
  const parts = [`Pixel x ${x}, y ${y}`];
  if (values.some(Number.isFinite)) {
    parts.push(`${digits(values[band], 5) || "masked"} at ${digits(wavelengths[band], 6)} nm`);
  } else {
    parts.push("masked in every band");
  }
  if (Number.isFinite(uncertainty)) parts.push(`uncertainty\u00a0${digits(uncertainty, 5)}`);
  if (flags.length) parts.push(`flagged ${flags.join(", ").replaceAll("_", " ")}`);
  return parts.join(" · ");
}

function showLight(block) {
  const svg = one("#light-spectra svg");
  if (!svg) return;
  const lines = light.shots.length
    ? light.shots.map((values, shot) => ({ values, kind: shot % 2 ? "chosen" : "lamp" }))
    : [...light.spectra.map((values) => ({ values, kind: "other" })), { values: light.spectra[block], kind: "lamp" }];
  plot(svg, wavelengths, lines, { top: 1.5, label: "Relative power" });
  if (light.shots.length) {
    one("#block").textContent = "One line for each shot.";
  } else if (light.spectra.length > 1) {
    const x = Math.round(light.columns[block % light.columns.length]);
    const y = Math.round(light.rows[Math.floor(block / light.columns.length)]);
    one("#block").textContent =
      `In bold, the block centred on x ${x}, y ${y} (confidence ${digits(light.confidence[block], 2)}); in grey, the others.`;
  }
}

function showSpot() {
  const spot = chosen();
  document.body.style.setProperty("--x", `${(100 * (spot.x + 0.5)) / data.width}%`);
  document.body.style.setProperty("--y", `${(100 * (spot.y + 0.5)) / data.height}%`);
  const line = { values: spot.values, kind: "chosen", spread: spot.uncertainty || 0 };
  plot(one("#spectrum svg"), wavelengths, [line], {
    top: data.top,
    label: `Reflectance, ${data.scale}`,
    cursor: wavelengths[slider.valueAsNumber],
  });
  one("#spot").textContent = describe(spot);
  showLight(spot.block);
}

function showBand() {
  const band = slider.valueAsNumber;
  const canvas = one("#band canvas");
  [canvas.width, canvas.height] = [columns.length, rows.length];
  const image = new ImageData(canvas.width, canvas.height);
  for (let spot = 0; spot < canvas.width * canvas.height; spot++) {
    const value = spots.reflectance(spot, band);
    image.data.fill(255 * Math.sqrt(Math.max(value, 0) / data.top), 4 * spot, 4 * spot + 3);
    image.data[4 * spot + 3] = Number.isNaN(value) ? 0 : 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  const name = `${digits(wavelengths[band], 6)} nm`;
  one("#band output").textContent = name;
  slider.setAttribute("aria-valuetext", name);
}

function download() {
  const { x, y, values, uncertainty, flags, block } = chosen();
  const source = `"${data.source.replaceAll('"', '""')}"`;
  const lines = wavelengths.map((nm, band) => {
    const numbers = [values[band], uncertainty, light.spectra[block][band]].map((value) => digits(value));
    return [nm, ...numbers, x, y, data.scale, flags.join(" "), source].join(",");
  });
  const header = "wavelength,reflectance,uncertainty,illuminant,x,y,scale,flags,source";
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([[header, ...lines, ""].join("\r\n")], { type: "text/csv" }));
  link.download = `${data.source.split("/").at(-1).replace(/[^\p{L}\p{N}_-]+/gu, "_").slice(0, 60)}_x${x}_y${y}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function followPointerAndKeys(view) {
  const point = (event) => {
    const box = view.getBoundingClientRect();
    row = nearest(rows, ((event.clientY - box.top) / box.height) * data.height - 0.5);
    column = nearest(columns, ((event.clientX - box.left) / box.width) * data.width - 0.5);
    showSpot();
  };
  view.addEventListener("pointerdown", point);
  view.addEventListener("pointermove", (event) => event.buttons === 1 && point(event));
  view.addEventListener("keydown", (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    const stride = event.shiftKey ? 10 : 1;
    row = clamp(row + move[0] * stride, 0, rows.length - 1);
    column = clamp(column + move[1] * stride, 0, columns.length - 1);
    showSpot();
  });
}

async function copySceneUnderMaps() {
  const scene = one("#surface img");
  await scene.decode();
  for (const canvas of all("canvas.outline")) {
    [canvas.width, canvas.height] = [scene.naturalWidth, scene.naturalHeight];
    canvas.getContext("2d").drawImage(scene, 0, 0);
  }
}

for (const figure of all(".choice")) {
  const select = figure.querySelector("select");
  select.addEventListener("change", () => {
    figure.querySelectorAll("img").forEach((image, index) => (image.hidden = index !== select.selectedIndex));
  });
}
all(".view").forEach(followPointerAndKeys);
slider.addEventListener("input", () => (showBand(), showSpot()));
addEventListener("resize", showSpot);
one("#download").addEventListener("click", download);

const remarks = [];
if (rows.length < data.height || columns.length < data.width) {
  remarks.push(
    `This page holds ${columns.length} × ${rows.length} of the store's pixels, unaveraged, and picks the nearest; respectra export gives any other.`,
  );
}
if (shape !== data.width / data.height) remarks.push("The pictures are stretched to fit.");
one("#sampling").textContent = remarks.join(" ");
showBand();
showSpot();
await copySceneUnderMaps();
one("#download").disabled = false;
