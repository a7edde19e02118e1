// The map to explore. Users' text enters the page only as text nodes, and Plotly only escaped.
(async () => {
  const byId = (id) => document.getElementById(id);
  const unpack = (id) => {
    const bytes = Uint8Array.from(atob(byId(id).textContent), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).text();
  };
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const [json, library] = await Promise.all([unpack("map-data"), unpack("map-library")]);
  document.head.append(make("script", {textContent: library}));
  const data = JSON.parse(json), plot = byId("plot");

  const MANY = 300, MOST_MATCHES = 12, LONGEST_NAME = 24, MOST_NAMES = 60;
  // Of a normal distribution, these many standard deviations hold 90% on a line and in a plane.
  const LINE_90 = 1.645, PLANE_90 = 2.146;
  const rows = data.names.map((_, row) => row), flat = data.dimensions.length === 1;
  const touch = matchMedia("(pointer: coarse)").matches;
  let chosen = null, pointed = null, places = [], zooms = 0;

  const choice = (id) => Number(byId(id).value);
  const view = () => data.views[choice("group")];
  const colouring = () => data.colourings[choice("colour")];
  const shortName = (row) => {
    const letters = [...data.names[row]];
    if (letters.length > LONGEST_NAME) letters.splice(15, letters.length - LONGEST_NAME + 1, "…");
    return letters.join("");
  };
  const escaped = (text) => text.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
  const percent = (value) => (value > 99 ? ">99%" : value < 1 ? "<1%" : `${value}%`);
  const picture = (row) => (data.pictures[row] ? [make("img", {src: data.pictures[row], alt: ""})] : []);
  const button = (row, ...before) => make("button", {onclick: () => choose(row)}, ...before, fullName(row));
  const shared = new Set(data.names).size < rows.length;
  const fullName = (row) => (shared ? data.labels[row] : data.names[row] || data.labels[row]);

  function locate() {
    const {means} = view(), across = choice("across"), up = choice("up");
    if (!flat) return means.map((mean) => [mean[across], mean[up]]);
    const ranked = [];
    [...rows].sort((a, b) => means[a][0] - means[b][0]).forEach((row, rank) => {
      ranked[row] = [means[row][0], -rank];
    });
    return ranked;
  }

  // A stimulus's ellipse, or in one dimension its interval, as points that end in a gap.
  function outline(row) {
    const [x, y] = places[row], spreads = view().spreads[row], a = choice("across"), b = choice("up");
    if (flat) return [[x - LINE_90 * spreads[0], y], [x + LINE_90 * spreads[0], y], [null, null]];
    const [low, high] = [Math.min(a, b), Math.max(a, b)];
    const lag = Math.acos(view().correlations[row][(high * (high - 1)) / 2 + low] / 100);
    const points = Array.from({length: 33}, (_, step) => [
      x + PLANE_90 * spreads[a] * Math.cos((step * Math.PI) / 16),
      y + PLANE_90 * spreads[b] * Math.cos((step * Math.PI) / 16 + lag),
    ]);
    return [...points, [null, null]];
  }

  const trace = (points, options) => ({
    type: "scatter", mode: "lines", hoverinfo: "skip",
    x: points.map(([x]) => x), y: points.map(([, y]) => y), ...options,
  });

  function traces() {
    const {colours, symbols} = colouring(), byColour = new Map();
    for (const row of byId("ellipses").checked ? rows : []) {
      if (!byColour.has(colours[row])) byColour.set(colours[row], []);
      byColour.get(colours[row]).push(...outline(row));
    }
    const near = chosen === null ? [] : view().neighbours[chosen].map(([row]) => row);
    const size = rows.length > MANY ? 6 : rows.length > MOST_NAMES ? 8 : 11;
    const dark = {color: "#1a1a1a", width: 1.5};
    return [
      trace(places, {
        mode: "markers", hoverinfo: "none", name: "stimuli", zorder: 1,
        marker: {color: colours, symbol: symbols, size, line: {color: "#fff", width: 0.5}},
      }),
      trace(near.flatMap((row) => [places[chosen], places[row], [null, null]]), {line: {...dark, width: 1}}),
      trace(chosen === null ? [] : outline(chosen), {line: dark, zorder: 2}),
      trace(chosen === null ? [] : [chosen, ...near].map((row) => places[row]), {
        mode: "markers", zorder: 2, marker: {symbol: "circle-open", size: size + 6, color: dark.color},
      }),
      ...[...byColour].map(([color, points]) =>
        trace(points, {line: {color, width: flat ? 2 : 1}, opacity: rows.length > MOST_NAMES ? 0.25 : 0.5})),
    ];
  }

  function axis(id) {
    const number = data.dimensions[choice(id)], share = Math.round(100 * data.shares[choice(id)]);
    const title = {text: `Dimension ${number} (${share}% of variance)`, standoff: 6};
    return {title, automargin: true, zeroline: false, gridcolor: "#f0f0f0", tickfont: {size: 10}};
  }

  // Names and pictures for as many stimuli as have room, so that zooming in shows more.
  function overlay() {
    const {xaxis, yaxis} = plot._fullLayout, annotations = [], images = [], taken = [];
    const pixels = places.map(([x, y]) => [xaxis.l2p(x), yaxis.l2p(y)]);
    const inside = ([l, t, r, b]) => l >= 0 && t >= 0 && r <= xaxis._length && b <= yaxis._length;
    const clear = (box) => inside(box) &&
      !taken.some(([l, t, r, b]) => box[0] < r && box[2] > l && box[1] < b && box[3] > t);
    const first = chosen === null ? [] : [chosen, ...view().neighbours[chosen].map(([row]) => row)];
    const visible = [...new Set([...first, ...rows])].filter((row) => inside([...pixels[row], ...pixels[row]]));
    const half = byId("pictures").checked ? (touch ? 14 : 19) : 4;
    const around = (row) => [-half, half].flatMap((gap) => pixels[row].map((at) => at + gap));
    for (const row of byId("pictures").checked ? visible : []) {
      if (!data.pictures[row] || !clear(around(row))) continue;
      taken.push(around(row));
      images.push({
        source: data.pictures[row], x: places[row][0], y: places[row][1], xref: "x", yref: "y",
        sizex: Math.abs((2 * half) / xaxis._m), sizey: Math.abs((2 * half) / yaxis._m),
        xanchor: "center", yanchor: "middle",
      });
    }
    const written = new Set(), pen = make("canvas").getContext("2d");
    pen.font = "11px system-ui, sans-serif";
    const write = (row) => {
      const text = shortName(row), [x, y] = pixels[row], width = pen.measureText(text).width + 4;
      if (!text || written.has(data.names[row])) return;
      const sideways = half + 3 + width / 2, upwards = half + 10;
      const box = ([dx, dy]) => [x + dx - width / 2, y + dy - 7, x + dx + width / 2, y + dy + 7];
      const shift = [[sideways, 0], [-sideways, 0], [0, -upwards], [0, upwards]].find((s) => clear(box(s)));
      if (!shift) return;
      taken.push(box(shift));
      written.add(data.names[row]);
      annotations.push({
        text: escaped(text), x: places[row][0], y: places[row][1], xshift: shift[0], yshift: -shift[1],
        showarrow: false, borderpad: 0, font: {size: 11, weight: row === chosen ? 700 : 400},
        bgcolor: `rgba(255, 255, 255, ${first.includes(row) ? 0.9 : 0.6})`,
      });
    };
    visible.filter((row) => first.includes(row)).forEach(write);
    if (data.named && !byId("pictures").checked) {
      taken.push(...visible.map(around));
      for (const row of visible) if (annotations.length < MOST_NAMES) write(row);
    }
    return Plotly.relayout(plot, {annotations, images});
  }

  async function draw() {
    places = locate();
    await Plotly.react(plot, traces(), {
      xaxis: axis("across"),
      yaxis: flat ? {visible: false} : {...axis("up"), scaleanchor: "x"},
      font: {family: "system-ui, sans-serif", color: "#1a1a1a"},
      margin: {l: flat ? 8 : 52, r: 8, t: 26, b: 44},
      showlegend: false, hovermode: "closest", hoverdistance: touch ? 30 : 20, uirevision: `${zooms}`,
      dragmode: touch ? false : "zoom", // a finger must still be able to scroll the page
    }, {
      responsive: true, displaylogo: false, displayModeBar: true, showTips: false,
      modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d"]],
    });
    await overlay();
    showKey();
    showCard();
  }

  function showKey() {
    const {title, key, scale} = colouring();
    const bar = scale ? [
      scale.ends[0],
      make("span", {className: "scale", style: `background: linear-gradient(to right, ${scale.colours})`}),
      scale.ends[1],
    ] : [];
    byId("key").replaceChildren(make("b", {}, title), ...bar, ...key.map(([name, colour, mark]) =>
      make("span", {}, make("span", {style: `color: ${colour}`}, mark), ` ${name}`)));
  }

  function showCard() {
    const row = pointed ?? chosen;
    if (row === null) {
      const how = touch ? "Tap" : "Point at or click";
      return byId("card").replaceChildren(make("p", {}, `${how} a stimulus to see its nearest neighbours.`));
    }
    const near = view().neighbours[row], name = data.names[row] || data.labels[row];
    const facts = [
      name === data.labels[row] ? "" : data.labels[row],
      ...data.colourings.map(({title, values}) => values[row] && (title ? `${title}: ` : "") + values[row]),
      data.unjudged.includes(row) ? "Nobody judged it, so features alone place it." : "",
    ];
    const heads = ["Neighbour", "Nearest", `Top ${near.length}`];
    byId("card").replaceChildren(
      make("h3", {}, name), ...facts.filter(Boolean).map((fact) => make("p", {}, fact)), ...picture(row),
      make("table", {},
        make("thead", {}, make("tr", {}, ...heads.map((head) => make("th", {scope: "col"}, head)))),
        make("tbody", {}, ...near.map(([other, ...chances]) => make("tr", {},
          make("th", {scope: "row"}, button(other, ...picture(other))),
          ...chances.map((chance) => make("td", {}, percent(chance))))))),
      make("p", {}, `The probability of being the very nearest, and among the ${near.length} nearest, ` +
        `in all dimensions (from ${data.draws.toLocaleString("en")} draws).`));
  }

  function choose(row) {
    [chosen, pointed] = [row, null];
    return draw();
  }

  const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_\s]+/g, " ").trim().toLowerCase();
  const known = rows.map((row) => [data.names[row], data.labels[row]].map(folded));
  function search() {
    const wanted = folded(byId("search").value);
    const rank = (row) => Math.min(...known[row].map((text) =>
      (text === wanted ? 0 : text.startsWith(wanted) ? 1 : text.includes(wanted) ? 2 : 3)));
    const found = wanted ? rows.filter((row) => rank(row) < 3).sort((a, b) => rank(a) - rank(b)) : [];
    const more = found.length - MOST_MATCHES;
    const note = more > 0 ? ` and ${more} more` : wanted && !found.length ? "No stimulus has that name." : "";
    byId("matches").replaceChildren(...found.slice(0, MOST_MATCHES).map((row) => button(row)), note);
    if (found.length) zooms += 1; // or the stimulus could lie outside the part shown
    choose(found[0] ?? null);
  }

  const options = {
    across: data.dimensions.map((number) => `Dimension ${number}`),
    up: data.dimensions.map((number) => `Dimension ${number}`),
    group: data.views.map(({group}) => group ?? "All groups"),
    colour: data.colourings.map(({title}) => title || "As given"),
  };
  for (const [id, texts] of Object.entries(options)) {
    const select = byId(id), other = byId({across: "up", up: "across"}[id]);
    select.append(...texts.map((text, value) => make("option", {value}, text)));
    select.parentElement.hidden = texts.length < 2;
    select.onchange = () => {
      if (other?.value === select.value) other.value = select.value === "0" ? 1 : 0;
      if (id !== "colour") zooms += 1;
      draw();
    };
  }
  byId("up").value = flat ? 0 : 1;
  byId("ellipses").checked = rows.length <= MANY;
  byId("pictures").parentElement.hidden = !data.pictures.length;
  byId("ellipses").onchange = byId("pictures").onchange = draw;
  let typing;
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(search, 150);
  };
  byId("small-print").append(
    make("b", {}, data.failures.join(" ")),
    flat ? " One dimension matters, so the stimuli are listed in its order. Lines" : " Nearby stimuli are judged alike. Ellipses",
    " show where each lies among the others, with a probability of about 90%.",
    data.dimensions.length > 2 ? ` ${data.dimensions.length} dimensions matter, so any two show only part of each distance.` : "",
    ` Names${data.pictures.length ? " and pictures" : ""} appear where they have room, so zoom in for more.`);

  byId("explorer").hidden = false;
  await draw();
  plot.on("plotly_hover", ({points}) => {
    pointed = points[0].pointIndex;
    showCard();
  });
  plot.on("plotly_unhover", () => {
    pointed = null;
    showCard();
  });
  plot.on("plotly_click", ({points}) => choose(points[0].pointIndex));
  plot.on("plotly_relayout", (change) => "annotations" in change || overlay());
  document.body.classList.add("explorable");
})();
