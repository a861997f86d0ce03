// A line plot against wavelength. A masked value leaves a gap.

function draw(parent, tag, attributes, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  parent.append(node);
}

function digits(value, count = 7) {
  return Number.isFinite(value) ? String(Number(value.toPrecision(count))) : "";
}

function ticks(low, high) {
  const rough = (high - low) / 7;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((lead) => lead * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

// A stretch that the instrument skips, such as a water band, is a gap too.
function knownRuns(values, wavelengths) {
  const step = (band) => Math.abs(wavelengths[band] - wavelengths[band - 1]);
  const runs = [[]];
  values.forEach((value, band) => {
    if (!Number.isFinite(value) || step(band) > 5 * Math.max(step(band - 1), step(band + 1))) runs.push([]);
    if (Number.isFinite(value)) runs.at(-1).push(band);
  });
  return runs.filter((run) => run.length);
}

// Each line is {values, kind, spread}; `top` is the least height of the axis.
function plot(svg, wavelengths, lines, { top, label, cursor }) {
  const { width, height } = svg.getBoundingClientRect();
  const box = { left: 46, right: width - 14, top: 22, bottom: height - 36 };
  let [low, high] = [0, top];
  for (const { values, spread = 0 } of lines) {
    for (const value of values.filter(Number.isFinite)) {
      [low, high] = [Math.min(low, value), Math.max(high, value + spread)];
    }
  }
  const pad = wavelengths.length > 1 ? 0 : 10;
  const first = wavelengths.reduce((a, b) => Math.min(a, b)) - pad;
  const last = wavelengths.reduce((a, b) => Math.max(a, b)) + pad;
  const x = (nm) => box.left + ((nm - first) / (last - first || 1)) * (box.right - box.left);
  const y = (value) => box.bottom - ((Math.max(value, low) - low) / (high - low)) * (box.bottom - box.top);

  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (const value of ticks(low, high * 1.0001)) {
    draw(svg, "path", { class: "rule", d: `M${box.left} ${y(value)}H${box.right}` });
    draw(svg, "text", { class: "end", x: box.left - 6, y: y(value) + 4 }, digits(value, 3));
  }
  for (const nm of ticks(first, last)) {
    draw(svg, "text", { class: "middle", x: x(nm), y: box.bottom + 16 }, digits(nm));
  }
  draw(svg, "text", { x: box.left, y: 11 }, label);
  draw(svg, "text", { class: "end", x: box.right, y: height - 3 }, "Wavelength, nm");
  if (cursor) draw(svg, "path", { class: "cursor", d: `M${x(cursor)} ${box.top}V${box.bottom}` });
  for (const { values, kind, spread } of lines) {
    const along = (run, shift) =>
      run.map((band) => `${x(wavelengths[band])} ${y(values[band] + shift)}`);
    const paths = (points) => knownRuns(values, wavelengths).map((run) => `M${points(run).join("L")}h0`).join("");
    if (spread) {
      const outline = (run) => [...along(run, spread), ...along(run, -spread).reverse()];
      draw(svg, "path", { class: "spread", d: paths(outline) });
    }
    draw(svg, "path", { class: `line ${kind}`, d: paths((run) => along(run, 0)) });
  }
}
