// The trial screen of bayessim, for its own server and for its jsPsych plugin.
//
// A stimulus is {kind: "word", text} or {kind: "image" | "audio" | "video", url}.
// A task is {type: "choice" | "odd-one-out" | "rating", select, ranked, points, ends, question}.
// Whatever a researcher wrote is set as text, never as markup.
var BayessimScreen = (() => {
  "use strict";

  const FILES_KEPT = 60;
  const files = new Map(); // each address's promise of a copy in memory, the latest used last

  function element(tag, className = "", ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function button(className, onClick, ...children) {
    const made = element("button", className, ...children);
    made.type = "button";
    made.addEventListener("click", onClick);
    return made;
  }

  function copyOf(url) {
    const copy = files.get(url) ?? fetch(url).then(async (reply) => {
      if (!reply.ok) throw new Error(`${url} could not be loaded (${reply.status}).`);
      return URL.createObjectURL(await reply.blob());
    });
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
    if (kind === "word") return element("span", "bs-word", text);
    const made = element(kind === "image" ? "img" : kind);
    made.src = await copyOf(url);
    if (kind === "image") {
      Object.assign(made, { alt: "", draggable: false });
      await made.decode();
    } else {
      Object.assign(made, { preload: "auto", playsInline: true });
      await new Promise((resolve, reject) => {
        made.onloadedmetadata = resolve;
        made.onerror = () => reject(new Error(`${url} cannot be played.`));
        made.load();
      });
    }
    return made;
  }

  function usualQuestion({ type, select, ranked }) {
    if (type === "rating") return "How similar are these two?";
    if (type === "odd-one-out") return "Which one is least like the other two?";
    if (select === 1) return "Which one is most like the target?";
    return `Select the ${select} that are most like the target${ranked ? ", the most similar first" : ""}.`;
  }

  /** One trial on the screen. `stimuli` are elements in screen order, with any query first. */
  class Screen {
    constructor(task, stimuli, onAnswer) {
      Object.assign(this, { task, onAnswer, selected: [], options: [], played: new Set() });
      this.needed = task.type === "choice" ? task.select : 1;
      this.clips = stimuli.filter((stimulus) => stimulus instanceof HTMLMediaElement);
      this.undo = button("bs-button", () => this.toggle(this.selected.at(-1)), "Undo");
      this.next = button("bs-button bs-main", () => this.finish(), "Next");
      this.hint = element("p", "bs-hint");
      this.hint.setAttribute("role", "status");
      const board = this.board(stimuli);
      const scale = task.type === "rating" ? [this.scale()] : [];
      const keys = `Keys: 1 to ${this.options.length} select, Backspace undoes, Enter goes on`;
      this.root = element(
        "div", "bs-screen",
        element("p", "bs-question", task.question || usualQuestion(task)),
        board, ...scale, this.hint,
        element("div", "bs-controls", this.undo, this.next),
        element("p", "bs-keys", keys, this.clips.length ? ", P plays the next clip." : "."),
      );
      this.root.tabIndex = -1;
      this.refresh();
    }

    board(stimuli) {
      const { type } = this.task;
      const cells = stimuli.map((stimulus, place) => {
        const isTarget = type === "choice" && place === 0;
        const tile = isTarget || type === "rating"
          ? element("div", "bs-tile", stimulus)
          : this.option("bs-tile", stimulus, element("span", "bs-key", this.options.length + 1));
        if (isTarget) tile.append(element("span", "bs-caption", "Target"));
        const cell = element("div", isTarget ? "bs-cell bs-target" : "bs-cell", tile);
        if (stimulus instanceof HTMLMediaElement) this.addPlayer(cell, stimulus);
        return cell;
      });
      const count = cells.length - (type === "choice");
      const columns = count === 8 ? 3 : count <= 3 ? count : Math.ceil(count / 2);
      const rows = count === 8 ? 3 : Math.ceil(count / columns) + (type === "choice");
      const board = element("div", count === 8 ? "bs-board bs-ring" : "bs-board", ...cells);
      board.classList.toggle("bs-clips", this.clips.length > 0);
      board.style.setProperty("--columns", columns);
      board.style.setProperty("--rows", rows);
      return board;
    }

    scale() {
      const { points, ends } = this.task;
      const steps = Array.from({ length: points }, (_, point) => this.option("bs-point", point + 1));
      return element(
        "div", "bs-scale",
        element("div", "bs-points", ...steps),
        element("div", "bs-ends", ...ends.map((end) => element("span", "", end))),
      );
    }

    option(className, ...children) {
      const position = this.options.length;
      const rank = element("span", "bs-rank");
      const made = button(`bs-option ${className}`, () => this.toggle(position), ...children, rank);
      this.options.push(made);
      return made;
    }

    addPlayer(cell, clip) {
      const player = button("bs-button bs-play", () => this.play(clip), "Play");
      clip.onplay = () => cell.classList.add("bs-playing");
      clip.onpause = () => cell.classList.remove("bs-playing");
      clip.onended = () => {
        player.textContent = "Play again";
        this.played.add(clip);
        this.refresh();
      };
      if (clip instanceof HTMLAudioElement) clip.after(element("span", "bs-sound", "♪"));
      cell.append(player);
    }

    play(clip) {
      for (const other of this.clips) other.pause();
      this.lastClip = clip;
      clip.currentTime = 0;
      clip.play().catch(() => {}); // it rejects when the next clip cuts it short
    }

    toggle(position) {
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
        const mark = ranked ? `${rank + 1}${["st", "nd", "rd"][rank] ?? "th"}` : "✓";
        option.lastChild.textContent = rank < 0 ? "" : mark;
      });
      const unplayed = this.played.size < this.clips.length;
      this.undo.disabled = !this.selected.length;
      this.next.disabled = unplayed || this.selected.length < this.needed;
      const count = this.needed > 1 ? `${this.selected.length} of ${this.needed} selected` : "";
      this.hint.textContent = unplayed ? "Play each clip to its end." : count;
    }

    handleEvent(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      // By the key's place, so that the digits of a French keyboard need no Shift.
      const digit = Number(/^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key);
      const ownsEnter = event.target.matches?.(".bs-button, summary, a");
      let action;
      if (this.options[digit - 1]) action = () => this.toggle(digit - 1);
      else if (event.key === "Backspace") action = () => this.undo.click();
      else if (event.key === "Enter" && !ownsEnter && !this.next.disabled) action = () => this.finish();
      else if (event.key.toLowerCase() === "p" && this.clips.length) {
        action = () => this.play(this.clips[(this.clips.indexOf(this.lastClip) + 1) % this.clips.length]);
      } else return;
      event.preventDefault();
      if (event.key !== "Enter") this.root.focus({ preventScroll: true });
      if (!event.repeat) action();
    }

    open(container) {
      container.replaceChildren(this.root);
      this.root.focus({ preventScroll: true });
      this.shownAt = performance.now();
      document.addEventListener("keydown", this);
    }

    finish() {
      document.removeEventListener("keydown", this);
      for (const clip of this.clips) clip.pause();
      this.root.classList.add("bs-answered");
      this.root.inert = true;
      this.onAnswer({ response: this.selected, rt_ms: Math.round(this.decidedAt - this.shownAt) });
    }
  }

  /**
   * Show a trial once all its stimuli are ready. Resolves to {response, rt_ms}: the selected
   * positions among the options, from 0, and the time until the last selection.
   */
  async function show(container, task, stimuli, onShown = () => {}) {
    const elements = await Promise.all(stimuli.map(ready));
    return new Promise((resolve) => {
      new Screen(task, elements, resolve).open(container);
      onShown();
    });
  }

  return { show, preload, element, button };
})();
