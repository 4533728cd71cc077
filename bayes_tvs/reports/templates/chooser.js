// Shows rows that were computed when the report was written; no formula lives here.
for (const chooser of document.querySelectorAll(".chooser")) {
  const { names, rows } = JSON.parse(chooser.querySelector("script").textContent);
  const control = chooser.querySelector("input, select");
  const show = () => {
    const body = chooser.querySelector("tbody");
    body.replaceChildren();
    for (const cells of rows[control.value]) {
      const row = body.insertRow();
      for (const cell of cells) row.insertCell().textContent = cell;
    }
    chooser.querySelector("output")?.replaceChildren(names[control.value]);
    control.setAttribute("aria-valuetext", names[control.value]);
  };
  control.addEventListener("input", show);
  show();
}
