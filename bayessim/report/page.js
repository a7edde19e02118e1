// Looking a person up, and telling the reader which tables scroll.
(() => {
  const make = (tag, ...children) => {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
  };
  const watcher = new ResizeObserver((entries) => entries.forEach(({target}) => {
    target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
  }));
  document.querySelectorAll(".scroll").forEach((box) => watcher.observe(box));

  const field = document.getElementById("person"), card = document.getElementById("person-card");
  if (!field) return;
  const rows = new Map();
  for (const row of document.querySelectorAll("tr[data-person]")) {
    rows.set(row.dataset.person, [...(rows.get(row.dataset.person) ?? []), row]);
  }
  const people = [...rows.keys()].sort((a, b) => a.localeCompare(b, "en", {numeric: true}));
  field.list.append(...people.map((person) => new Option("", person)));
  field.parentElement.hidden = false;
  field.oninput = () => {
    const wanted = field.value.trim();
    const like = people.filter((person) => person.toLowerCase().includes(wanted.toLowerCase()));
    const person = rows.has(wanted) ? wanted : like.length === 1 && wanted ? like[0] : null;
    if (person === null) {
      const note = like.length ? `${like.length} participants match.` : "No participant has that label.";
      return card.replaceChildren(wanted && make("p", note));
    }
    card.replaceChildren(...rows.get(person).map((row) => {
      const heads = row.closest("table").tHead.rows[0].cells;
      const facts = [...row.cells].flatMap((cell, column) =>
        (cell.textContent ? [make("dt", heads[column].textContent), make("dd", cell.textContent)] : []));
      return make("div", make("h3", row.closest(".scroll").getAttribute("aria-label")), make("dl", ...facts));
    }));
  };
})();
