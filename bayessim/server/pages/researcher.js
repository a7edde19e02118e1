// Renews the researcher's page, but never under their hands, nor while the server is away.
setInterval(async () => {
  const isBusy = document.querySelector("details[open]") || document.activeElement.matches("input, textarea");
  if (isBusy) return;
  const isUp = await fetch("api/study").then((reply) => reply.ok, () => false);
  if (isUp) location.reload();
  else document.querySelector("#trouble").hidden = false;
}, 30000);
