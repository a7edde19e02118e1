// The jsPsych 8 plugin. Its data has the columns of bayessim's trial table, and so reads back.
var jsPsychBayessim = (() => {
  "use strict";

  const { ParameterType } = jsPsychModule;
  const usualLabels = USUAL_LABELS;
  const numbered = (name, labels) => Object.fromEntries(labels.map((label, i) => [name + (i + 1), label]));

  function taskOf({ query, references, items, n_select, ranked, points, ends, question, labels }) {
    const task = { select: n_select, ranked, points, ends, question, labels: { ...usualLabels, ...labels } };
    if (query !== null && references.length >= 2 && references.length <= 8 && !items.length) {
      if (n_select >= 1 && n_select <= references.length) return { ...task, type: "choice" };
      throw new Error(`n_select is ${n_select}. Give a number from 1 to ${references.length}.`);
    }
    if (query === null && items.length === 3) return { ...task, type: "odd-one-out" };
    if (query === null && items.length === 4) return { ...task, type: "quadruple" };
    if (query === null && items.length === 2) return { ...task, type: "rating" };
    throw new Error("Give a query with 2 to 8 references, or 3 items for an odd one out, 4 for two pairs, or 2 to rate.");
  }

  function stimulusOf(label, files) {
    if (!Object.keys(files).length) return { kind: "word", text: label };
    if (!Object.hasOwn(files, label)) throw new Error(`files has no entry for ${label}.`);
    return files[label];
  }

  return class {
    static info = {
      name: "bayessim",
      version: "1.0.0",
      parameters: {
        /** For a choice: the label of the query, and those of the references in screen order. */
        query: { type: ParameterType.STRING, default: null },
        references: { type: ParameterType.STRING, array: true, default: [] },
        n_select: { type: ParameterType.INT, default: 1 },
        ranked: { type: ParameterType.BOOL, default: true },
        /** In place of those: three labels for an odd one out, four for a quadruple, or two for a rating. */
        items: { type: ParameterType.STRING, array: true, default: [] },
        points: { type: ParameterType.INT, default: 7 },
        ends: { type: ParameterType.STRING, array: true, default: ["Not at all similar", "Extremely similar"] },
        /** Each label's {kind: "image" | "audio" | "video", url}. Without it, labels are shown. */
        files: { type: ParameterType.OBJECT, default: {} },
        /** Labels to load while this trial is on the screen: those of the next one. */
        preload: { type: ParameterType.STRING, array: true, default: [] },
        /** The line above the trial. By default, one that suits it. */
        question: { type: ParameterType.STRING, default: "" },
        /** Other words for the buttons and hints, by the keys of [labels] in study.toml. */
        labels: { type: ParameterType.OBJECT, default: {} },
      },
      data: {
        /** The selected positions among the options, from 0, in the order of selection. */
        response: { type: ParameterType.INT, array: true },
        /** Milliseconds until the last selection. */
        rt: { type: ParameterType.INT },
      },
    };

    async trial(display, trial, onLoad) {
      const { query, references, items, n_select, ranked } = trial;
      const task = taskOf(trial);
      const stimuli = (labels) => labels.map((label) => stimulusOf(label, trial.files));
      const labels = task.type === "choice" ? [query, ...references] : items;
      const { response, rt_ms: rt } = await BayessimScreen.show(display, task, stimuli(labels), () => {
        BayessimScreen.preload(stimuli(trial.preload));
        onLoad();
      });
      const answer = { response, rt, catch: new Set(labels).size < labels.length };
      if (task.type === "choice") return { query, ...numbered("ref", references), n_select, ranked, ...answer };
      if (task.type === "quadruple") {
        const twins = items[0] === items[1] || items[2] === items[3];
        return { ...numbered("item", items), more_similar_pair: response[0] + 1, ...answer, catch: twins };
      }
      const rating = task.type === "rating" ? { similarity: response[0] + 1 } : {};
      return { ...numbered("item", items), ...rating, ...answer };
    }
  };
})();
