// The participant's way from consent to the completion code. The server says what comes next, so
// a reload resumes, and the page goes on only once an answer is saved.
(async () => {
  "use strict";

  const GAP_MS = 250; // a blank between trials, which also absorbs a double click
  const RETRY_MS = 1500;
  const TIMEOUT_MS = 15000;
  const REDIRECT_MS = 3000;
  const { element, button } = BayessimScreen;
  const [main, progress, trouble] = ["main", "#progress", "#trouble"].map((s) => document.querySelector(s));
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let token = "";

  function warn(text) {
    trouble.textContent = text;
    trouble.hidden = !text;
  }

  /** The server's reply, however many tries that takes. A refusal has the stage "refused". */
  async function ask(path, content) {
    for (;;) {
      let problem = "The connection is lost.";
      try {
        const reply = await fetch(`api/${path}`, {
          method: content ? "POST" : "GET",
          headers: { "Content-Type": "application/json", "X-Participant": token },
          body: JSON.stringify(content),
          signal: AbortSignal.timeout?.(TIMEOUT_MS),
        });
        const found = await reply.json();
        if (reply.status < 500 && ![408, 429].includes(reply.status)) {
          warn("");
          return reply.ok ? found : { stage: "refused", text: found.text };
        }
        problem = found.text ?? problem;
      } catch {
        // The server is away, or a proxy answered in its place.
      }
      warn(`${problem} Please keep this page open: it is trying again.`);
      await pause(RETRY_MS * (1 + Math.random()));
    }
  }

  /** This browser's token for the person. Each tab of a rehearsal is a new person. */
  function tokenFor(id, rehearsal) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      const storage = rehearsal ? sessionStorage : localStorage;
      const key = `bayessim ${location.pathname} ${id}`;
      if (!storage.getItem(key)) storage.setItem(key, fresh);
      return storage.getItem(key);
    } catch {
      return fresh; // storage is blocked, so only the link's session can resume
    }
  }

  /** Show a text, and resolve to the number of the button that is pressed. */
  function showText(heading, text, buttons = [], ...more) {
    return new Promise((resolve) => {
      const paragraphs = text.split(/\n\s*\n/).map((paragraph) => element("p", "", paragraph));
      const controls = buttons.map((label, number) =>
        button(number ? "bs-button" : "bs-button bs-main", () => {
          main.replaceChildren();
          resolve(number);
        }, label));
      const page = element(
        "div", "text",
        element("h1", "", heading), ...paragraphs, ...more, element("div", "bs-controls", ...controls),
      );
      page.tabIndex = -1;
      progress.hidden = true;
      main.replaceChildren(page);
      page.focus();
      scrollTo(0, 0);
    });
  }

  function showProgress({ done, total, practice }) {
    const [before, count] = done < practice ? [done, practice] : [done - practice, total - practice];
    Object.assign(progress.firstChild, { max: count, value: before });
    progress.lastChild.textContent = `${done < practice ? "Practice " : ""}${before + 1} of ${count}`;
    progress.hidden = false;
  }

  async function answerTo(study, state) {
    const [now, ...later] = state.trials.map((trial) => trial.shown.map((i) => study.stimuli[i]));
    showProgress(state);
    for (;;) {
      try {
        return await BayessimScreen.show(main, study.trial, now, () => {
          warn("");
          BayessimScreen.preload(later.flat());
        });
      } catch {
        warn("An item could not be loaded. If this message stays, reload the page or use another browser.");
        await pause(RETRY_MS);
      }
    }
  }

  function showEnd({ text, code, redirect }) {
    const more = code ? [element("p", "", "Your completion code is"), element("p", "code", code)] : [];
    if (redirect) {
      const link = Object.assign(element("a", "", "follow this link"), { href: redirect });
      more.push(element("p", "", "You will be sent back in a moment. If not, ", link, "."));
      setTimeout(() => location.assign(redirect), REDIRECT_MS);
    }
    showText("Finished", text, [], ...more);
  }

  const study = await ask("study");
  const parameters = new URLSearchParams(location.search);
  const given = (name) => [...parameters].find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1].trim() ?? "";
  const link = {
    id: given(study.id_parameter),
    study: given("STUDY_ID"),
    session: given("SESSION_ID"),
    group: given("group"),
    preview: study.rehearsal,
  };
  token = tokenFor(link.id, study.rehearsal);

  let state = await ask("arrive", link);
  if (state.stage === "consent") {
    if (await showText(document.title, state.text, ["I agree to take part", "I do not agree"])) {
      showText("Thank you", "Nothing has been recorded. You may close this page.");
      return;
    }
    state = await ask("arrive", { ...link, consent: true });
  }
  if (state.stage === "trials") {
    BayessimScreen.preload(state.trials[0].shown.map((i) => study.stimuli[i]));
    const start = state.practice ? "Start the practice" : "Start";
    if (!state.done) await showText("Instructions", state.text, [start]);
  }
  while (state.stage === "trials") {
    const answer = { trial: state.trials[0].id, ...(await answerTo(study, state)) };
    [state] = await Promise.all([ask("answer", answer), pause(GAP_MS)]);
    if (state.stage === "refused") state = await ask("arrive", link); // another tab has gone on
    if (state.stage === "trials" && state.done === state.practice) {
      await showText("The practice is over", "From here on, your answers count.", ["Start"]);
    }
  }
  if (state.stage === "finished") showEnd(state);
  else showText(document.title, state.text);
})();
