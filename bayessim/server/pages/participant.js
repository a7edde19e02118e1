// The participant's way from consent to the completion code. The server says what comes next, so
// a reload resumes, and the page goes on only once an answer is saved.
(async () => {
  "use strict";

  const GAP_MS = 250; // a blank between trials, which also absorbs a double click
  const DOUBLE_CLICK_MS = 600;
  const RETRY_MS = 1500;
  const TIMEOUT_MS = 15000;
  const REDIRECT_MS = 3000;
  const TRIES = 3; // to load a stimulus from a server that answers
  const { element, button, worded, filled } = BayessimScreen;
  const [main, progress, trouble, dialog] = ["main", "#progress", "#trouble", "dialog"].map((s) => document.querySelector(s));
  const [bar, counter, help] = progress.children;
  const study = JSON.parse(document.querySelector("#about").textContent);
  const { labels } = study;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let token = "";

  function warn(text) {
    trouble.textContent = text;
    trouble.hidden = !text;
  }

  /** The server's reply, however many tries that takes. A refusal has the stage "refused". */
  async function ask(path, content) {
    for (;;) {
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
          return reply.ok ? found : { ...found, stage: "refused" };
        }
      } catch {
        // The server is away, or a proxy answered in its place.
      }
      warn(labels.offline);
      await pause(RETRY_MS * (1 + Math.random()));
    }
  }

  /** This browser's token for the person. Each tab of a rehearsal is a new person. */
  function tokenFor(id) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      const storage = study.rehearsal ? sessionStorage : localStorage;
      const key = `bayessim ${location.pathname} ${id}`;
      if (!storage.getItem(key)) storage.setItem(key, fresh);
      return storage.getItem(key);
    } catch {
      return fresh; // storage is blocked, so only the link's session can resume
    }
  }

  /** `html` is the server's rendering of a text, in which all markup of the researcher's is escaped. */
  function textPage(heading, html, ...more) {
    const body = element("div");
    body.innerHTML = html;
    for (const block of body.children) block.dir = "auto";
    for (const link of body.querySelectorAll("a")) link.target = "_blank";
    return Object.assign(element("div", "text", worded("h1", "", heading), body, ...more), { tabIndex: -1 });
  }

  /** Show a text, and resolve to the number of the button that is pressed. Enter presses a sole one. */
  function showText(heading, html, buttons = [], ...more) {
    return new Promise((resolve) => {
      const controls = buttons.map((label, number) =>
        button(number ? "bs-button" : "bs-button bs-main", ({ target }) => {
          if (target.hasAttribute("aria-disabled")) return;
          showLoading();
          resolve(number);
        }, label));
      for (const control of controls) {
        control.setAttribute("aria-disabled", true);
        pause(DOUBLE_CLICK_MS).then(() => control.removeAttribute("aria-disabled"));
      }
      const page = textPage(heading, html, ...more, element("div", "bs-controls", ...controls));
      page.onkeydown = ({ key, repeat, target }) => {
        if (key === "Enter" && !repeat && target === page && controls.length === 1) controls[0].click();
      };
      progress.hidden = true;
      main.replaceChildren(page);
      page.focus();
      scrollTo(0, 0);
    });
  }

  function showLoading() {
    main.replaceChildren(worded("p", "loading", labels.loading));
  }

  function showProgress({ done, total, practice, html }) {
    const [before, count] = done < practice ? [done, practice] : [done - practice, total - practice];
    Object.assign(bar, { max: count, value: before });
    counter.textContent = filled(done < practice ? labels.practice_progress : labels.progress, before + 1, count);
    bar.ariaLabel = counter.textContent;
    help.onclick = () => {
      const back = element("div", "bs-controls", button("bs-button bs-main", () => dialog.close(), labels.back));
      dialog.replaceChildren(textPage(labels.instructions_title, html, back));
      dialog.showModal();
    };
    progress.hidden = false;
  }
  dialog.onclose = () => main.querySelector(".bs-screen")?.focus();

  /** Show the next trial, and give the state after its answer, or after a stimulus has failed. */
  async function runTrial(state) {
    const [now, ...later] = state.trials;
    showProgress(state);
    showLoading();
    for (let tries = 1; ; tries++) {
      let answer;
      try {
        answer = await BayessimScreen.show(main, { ...state.task, labels }, now.shown, () => {
          warn("");
          BayessimScreen.preload(later.flatMap((trial) => trial.shown));
        });
      } catch ({ position, isLasting }) {
        if (isLasting || tries === TRIES) return ask("fail", { trial: now.id, position });
        await ask("study"); // an outage, however long, is not the stimulus's fault
        warn(labels.load_failed);
        await pause(RETRY_MS);
        continue;
      }
      showLoading();
      return (await Promise.all([ask("answer", { trial: now.id, ...answer }), pause(GAP_MS)]))[0];
    }
  }

  function showEnd({ html, code, redirect }) {
    const more = code ? [worded("p", "code", code)] : [];
    if (redirect) {
      more.push(worded("p", "", Object.assign(element("a", "", labels.redirecting), { href: redirect })));
      setTimeout(() => location.assign(redirect), REDIRECT_MS);
    }
    showText(labels.finished_title, html, [], ...more);
  }

  const parameters = [...new URLSearchParams(location.search)];
  const given = (name) => parameters.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1].trim() ?? "";
  const unfilled = parameters.find(([, value]) => /\{\{.*\}\}|%\w+%/.test(value))?.[1];
  const link = {
    id: given(study.id_parameter) || unfilled || "", // under any name, a placeholder is no person
    study: given("STUDY_ID"),
    session: given("SESSION_ID"),
    group: given("group"),
    preview: study.rehearsal,
  };
  token = tokenFor(link.id);
  BayessimScreen.headers["X-Participant"] = token;

  let state = await ask("arrive", link);
  let introduced = -1; // the number of answers at which a text last came before a trial
  while (["consent", "trials"].includes(state.stage)) {
    if (state.stage === "consent") {
      if (await showText(document.title, state.html, [labels.agree, labels.decline])) {
        state = { stage: "declined", html: study.declined };
      } else state = await ask("arrive", { ...link, consent: true });
      continue;
    }
    const { done, practice } = state;
    if (done > introduced && [0, practice].includes(done)) {
      introduced = done;
      BayessimScreen.preload(state.trials[0].shown);
      if (done) await showText(labels.practice_over_title, study.practice_over, [labels.start]);
      else await showText(labels.instructions_title, state.html, [practice ? labels.start_practice : labels.start]);
      await pause(GAP_MS);
    }
    state = await runTrial(state);
    if (state.stage === "refused") state = await ask("arrive", link); // another tab has gone on
  }
  dialog.close();
  if (state.stage === "preview") location.replace(`rehearsal/${location.search}`);
  else if (state.stage === "finished") showEnd(state);
  else showText(document.title, state.html);
})();
