"use strict";
// The case and the region that are chosen stand in the address, as #case=m1&region=tumour, and the
// page follows that. So Reload, Back and a copied link all show the same.
const byId = (id) => document.getElementById(id);
const each = (selector) => document.querySelectorAll(selector);
const PAPER_WIDTH = 680; // pixels, between the margins of A4
const choosers = [...each("#case, #region")];
const address = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

function showChosen() {
  const chosen = byId("case").value, all = byId("all-cases").checked, region = byId("region")?.value;
  for (const part of each("#evidence [data-case]")) part.hidden = !all && part.dataset.case !== chosen;
  for (const part of each("[data-failed]")) part.hidden = part.dataset.failed !== chosen;
  for (const part of each("[data-region]")) {
    part.classList.toggle("on-paper", Boolean(region) && part.dataset.region !== region);
  }
  byId("whose").textContent = all ? "" : `of ${chosen}`;
}

function followAddress() {
  for (const chooser of choosers) {
    const options = [...chooser.options], wanted = options.find((one) => one.value === address().get(chooser.id));
    chooser.selectedIndex = (wanted ?? options.find((one) => one.defaultSelected) ?? options[0])?.index;
  }
  showChosen();
  dispatchEvent(new Event("chosen"));
}

function choose(changes) {
  const hash = new URLSearchParams({ ...Object.fromEntries(address()), ...changes });
  history.pushState(null, "", `#${hash}`);
  followAddress();
}

for (const chooser of choosers) {
  chooser.closest(".chooser").hidden = chooser.length < 2;
  chooser.addEventListener("change", () => choose({ [chooser.id]: chooser.value }));
}
for (const link of each("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    if (!link.dataset.choose && !address().size) return;
    event.preventDefault();
    choose(link.dataset.choose ? { case: link.dataset.choose } : {});
    byId(link.hash.slice(1)).scrollIntoView();
  });
}
byId("all-cases").addEventListener("change", showChosen);
addEventListener("popstate", followAddress);
followAddress();

// A number must not break, so a table that is too wide for the paper is made smaller.
addEventListener("beforeprint", () => {
  for (const table of each(".scroll table")) {
    table.classList.add("as-printed");
    table.style.setProperty("--to-paper", Math.min(1, PAPER_WIDTH / table.offsetWidth));
    table.classList.remove("as-printed");
  }
});
