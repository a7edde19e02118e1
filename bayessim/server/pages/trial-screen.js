// The trial screen of bayessim, for its own server and for its jsPsych plugin.
//
// A stimulus is {kind: "word", text} or {kind: "image" | "audio" | "video", url}.
// A task is {type: "choice" | "odd-one-out" | "quadruple" | "rating", select, ranked, points, ends, question, labels}.
// Whatever a researcher wrote is set as text, never as markup.
var BayessimScreen = (() => {
  "use strict";

  const FILES_KEPT = 60;
  const STALL_MS = 10000; // without a byte, after which a download is given up
  const ANTICIPATION_MS = 100; // a selection before this cannot be a response to the stimuli
  const headers = {}; // of the requests for stimuli
  let activeAt = 0; // when a download last began or got a byte
  const files = new Map(); // each address's promise of a copy in memory, the latest used last

  function element(tag, className = "", ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  /** An element whose words run in the direction of their own script. */
  function worded(tag, className, ...children) {
    return Object.assign(element(tag, className, ...children), { dir: "auto" });
  }

  function filled(label, count, total) {
    return label.replaceAll("{count}", count).replaceAll("{total}", total);
  }

  function button(className, onClick, ...children) {
    const made = worded("button", className, ...children);
    made.type = "button";
    made.addEventListener("click", onClick);
    return made;
  }

  /** An error that another try will not mend. */
  const lasting = (message) => Object.assign(new Error(message), { isLasting: true });

  async function download(url) {
    const stop = new AbortController();
    activeAt = performance.now();
    // Downloads queue behind each other, so one has stalled only when all have.
    const watch = setInterval(() => performance.now() - activeAt > STALL_MS && stop.abort(), 500);
    try {
      const reply = await fetch(url, { headers, signal: stop.signal });
      const problem = `${url} could not be loaded (${reply.status}).`;
      if (!reply.ok) throw [403, 404].includes(reply.status) ? lasting(problem) : new Error(problem);
      const [reader, parts] = [reply.body.getReader(), []];
      for (let part; !(part = await reader.read()).done; activeAt = performance.now()) parts.push(part.value);
      return URL.createObjectURL(new Blob(parts, { type: reply.headers.get("Content-Type") ?? "" }));
    } finally {
      clearInterval(watch);
    }
  }

  function copyOf(url) {
    const copy = files.get(url) ?? download(url);
    files.delete(url);
    files.set(url, copy);
    copy.catch(() => files.delete(url));
    if (files.size > FILES_KEPT) {
      const [oldest, unused] = files.entries().next().value;
      files.delete(oldest);
      unused.then(URL.revokeObjectURL, () => {});
    }
    return copy;
  }

  /** Start loading the stimuli of a later trial. */
  function preload(stimuli) {
    for (const { url } of stimuli) if (url) copyOf(url);
  }

  /** A stimulus as an element that can be shown without delay. */
  async function ready({ kind, text, url }) {
    if (kind === "word") return worded("span", "bs-word", text);
    const made = element(kind === "image" ? "img" : kind);
    made.src = await copyOf(url);
    if (kind === "image") {
      Object.assign(made, { alt: "", draggable: false });
      await made.decode().catch(() => Promise.reject(lasting(`${url} cannot be shown.`)));
    } else {
      Object.assign(made, { preload: "auto", playsInline: true });
      await new Promise((resolve, reject) => {
        const fail = () => reject(lasting(`${url} cannot be played.`));
        // A browser that lacks a video's codec may still offer its sound.
        made.onloadedmetadata = () => (kind === "video" && !made.videoWidth ? fail() : resolve());
        made.onerror = fail;
        setTimeout(() => reject(new Error(`${url} does not start.`)), STALL_MS);
        made.load();
      });
    }
    return made;
  }

  function usualQuestion({ type, select, ranked }) {
    if (type === "rating") return "How similar are these two?";
    if (type === "odd-one-out") return "Which one is least like the other two?";
    if (type === "quadruple") return "In which pair are the two more alike?";
    if (select === 1) return "Which one is most like the target?";
    return `Select the ${select} that are most like the target${ranked ? ", the most similar first" : ""}.`;
  }

  /** One trial on the screen. `stimuli` are elements in screen order, with any query first. */
  class Screen {
    constructor(task, stimuli, onAnswer, onFailure) {
      const { labels } = task;
      Object.assign(this, { task, labels, onAnswer, onFailure, selected: [], options: [], played: new Set() });
      this.needed = task.type === "choice" ? task.select : 1;
      this.clips = stimuli.filter((stimulus) => stimulus instanceof HTMLMediaElement);
      this.undo = button("bs-button", () => this.toggle(this.selected.at(-1)), labels.undo);
      this.next = button("bs-button bs-main", () => this.finish(), labels.next);
      this.hint = worded("p", "bs-hint");
      this.hint.setAttribute("role", "status");
      // Whatever the language, the data give the stimuli and the scale from left to right.
      const stage = element("div", "bs-stage", this.board(stimuli), task.type === "rating" ? this.scale() : "");
      stage.dir = "ltr";
      const keys = [filled(labels.keys, "", this.options.length), this.clips.length ? labels.play_key : ""];
      this.root = element(
        "div", "bs-screen",
        worded("p", "bs-question", task.question || usualQuestion(task)),
        stage, this.hint,
        element("div", "bs-controls", this.undo, this.next),
        worded("p", "bs-keys", keys.join(" ")),
      );
      this.root.tabIndex = -1;
      this.refresh();
    }

    /** A clip's tile plays it, so that listening is never taken for choosing. */
    cell(stimulus, place) {
      const isTarget = this.task.type === "choice" && place === 0;
      const isOption = !isTarget && !["rating", "quadruple"].includes(this.task.type);
      const key = element("span", "bs-key", this.options.length + 1);
      const cell = element("div", isTarget ? "bs-cell bs-target" : "bs-cell");
      if (stimulus instanceof HTMLMediaElement) {
        cell.append(this.player(stimulus, place), isOption ? this.option("bs-choose", this.labels.choose, key) : "");
      } else cell.append(isOption ? this.option("bs-tile", stimulus, key) : element("div", "bs-tile", stimulus));
      if (isTarget) cell.firstChild.append(worded("span", "bs-caption", this.labels.target));
      return cell;
    }

    board(stimuli) {
      const { type } = this.task;
      const cells = stimuli.map((stimulus, place) => this.cell(stimulus, place));
      if (type === "quadruple") return this.pairs(cells);
      const count = cells.length - (type === "choice");
      const columns = count === 8 ? 3 : count <= 3 ? count : Math.ceil(count / 2);
      const rows = count === 8 ? 3 : Math.ceil(count / columns) + (type === "choice");
      const board = element("div", count === 8 ? "bs-board bs-ring" : "bs-board", ...cells);
      board.classList.toggle("bs-clips", this.clips.length > 0);
      board.classList.toggle("bs-short", type === "choice" && count <= 3 && this.clips.length > 0);
      board.style.setProperty("--columns", columns);
      board.style.setProperty("--rows", rows);
      return board;
    }

    /** Two frames, each with a pair and the button that selects it. */
    pairs(cells) {
      const frames = [cells.slice(0, 2), cells.slice(2)].map((pair, position) => element(
        "div", "bs-pair", ...pair,
        this.option("bs-choose", this.labels.choose, element("span", "bs-key", position + 1)),
      ));
      return element("div", "bs-pairs", ...frames);
    }

    scale() {
      const { points, ends } = this.task;
      const steps = Array.from({ length: points }, (_, point) => this.option("bs-point", point + 1));
      return element(
        "div", "bs-scale",
        element("div", "bs-points", ...steps),
        element("div", "bs-ends", ...ends.map((end) => worded("span", "", end))),
      );
    }

    option(className, ...children) {
      const position = this.options.length;
      const made = button(`bs-option ${className}`, ({ detail }) => {
        if (detail) this.root.focus({ preventScroll: true }); // so that Enter goes on after a click
        this.toggle(position);
      }, ...children, worded("span", "bs-rank"));
      made.setAttribute("aria-disabled", true);
      this.options.push(made);
      return made;
    }

    player(clip, position) {
      const label = worded("span", "bs-play-label", this.labels.play);
      const sound = clip instanceof HTMLAudioElement ? element("span", "bs-sound", "♪") : "";
      const tile = button("bs-tile bs-play", ({ detail }) => {
        if (detail) this.root.focus({ preventScroll: true });
        this.play(clip);
      }, clip, sound, label);
      clip.onplay = () => tile.classList.add("bs-playing");
      clip.onpause = () => tile.classList.remove("bs-playing");
      clip.onended = () => {
        label.textContent = this.labels.play_again;
        this.played.add(clip);
        this.refresh();
      };
      clip.onerror = () => {
        this.close();
        this.onFailure(Object.assign(lasting("A clip broke off."), { position }));
      };
      return tile;
    }

    play(clip) {
      for (const other of this.clips) other.pause();
      this.lastClip = clip;
      clip.currentTime = 0;
      clip.play().catch(() => {}); // it rejects when the next clip cuts it short
    }

    toggle(position) {
      if (this.options[position].hasAttribute("aria-disabled")) return;
      const others = this.selected.filter((other) => other !== position);
      if (others.length < this.selected.length) this.selected = others;
      else if (this.needed === 1) this.selected = [position];
      else if (others.length < this.needed) this.selected = [...others, position];
      else return;
      this.decidedAt = performance.now();
      this.refresh();
    }

    refresh() {
      const ranked = this.needed > 1 && this.task.ranked;
      this.options.forEach((option, position) => {
        const rank = this.selected.indexOf(position);
        option.setAttribute("aria-pressed", rank >= 0);
        const mark = ranked ? this.labels.ranks[rank] ?? rank + 1 : "✓";
        option.lastChild.textContent = rank < 0 ? "" : mark;
      });
      const unplayed = this.played.size < this.clips.length;
      this.undo.disabled = !this.selected.length;
      this.next.disabled = unplayed || this.selected.length < this.needed;
      const count = this.needed > 1 ? filled(this.labels.selected, this.selected.length, this.needed) : "";
      this.hint.textContent = unplayed ? this.labels.play_all : count;
    }

    handleEvent(event) {
      if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
      // By the key's place, so that the digits of a French keyboard need no Shift.
      const digit = Number(/^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key);
      // Enter presses the button that has the focus, unless that would undo a complete answer.
      const ownsEnter = event.target.matches?.('button:not([aria-pressed="true"]), summary, a');
      let action;
      if (this.options[digit - 1]) action = () => this.toggle(digit - 1);
      else if (event.key === "Backspace") action = () => this.undo.click();
      else if (event.key === "Enter" && !ownsEnter && !this.next.disabled) action = () => this.finish();
      else if (event.key.toLowerCase() === "p" && this.clips.length) {
        action = () => this.play(this.clips[(this.clips.indexOf(this.lastClip) + 1) % this.clips.length]);
      } else if (!(event.key === "Enter" && event.repeat)) return;
      event.preventDefault();
      if (event.key !== "Enter") this.root.focus({ preventScroll: true });
      if (!event.repeat) action();
    }

    open(container) {
      container.replaceChildren(this.root);
      this.root.focus({ preventScroll: true });
      this.shownAt = performance.now();
      document.addEventListener("keydown", this);
      // A little longer, since browsers coarsen their clocks.
      setTimeout(() => this.options.forEach((option) => option.removeAttribute("aria-disabled")), ANTICIPATION_MS + 5);
    }

    close() {
      document.removeEventListener("keydown", this);
      for (const clip of this.clips) clip.pause();
      this.root.classList.add("bs-answered");
      this.root.inert = true;
    }

    finish() {
      this.close();
      this.onAnswer({ response: this.selected, rt_ms: Math.round(this.decidedAt - this.shownAt) });
    }
  }

  /**
   * Show a trial once all its stimuli are ready. Resolves to {response, rt_ms}: the selected
   * positions among the options, from 0, and the time until the last selection.
   * If a stimulus fails, the error has its `position`.
   */
  async function show(container, task, stimuli, onShown = () => {}) {
    const elements = await Promise.all(stimuli.map((stimulus, position) =>
      ready(stimulus).catch(({ message, isLasting }) => {
        throw Object.assign(new Error(message), { isLasting, position });
      })));
    return new Promise((resolve, reject) => {
      new Screen(task, elements, resolve, reject).open(container);
      onShown();
    });
  }

  return { show, preload, headers, element, worded, filled, button };
})();
