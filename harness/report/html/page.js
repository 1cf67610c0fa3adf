"use strict";
// The page is complete without this. It adds the filters and the copy buttons.

const filters = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")];

function searchedText(finding) {
  const parts = finding.querySelectorAll(".title, .detail, .reason, .id, dd");
  return [...parts].map((part) => part.textContent).join(" ").toLowerCase();
}

function applyFilters() {
  const { text, ...choices } = Object.fromEntries(new FormData(filters));
  const words = text.toLowerCase().split(/\s+/);
  for (const finding of findings) {
    const chosen = Object.entries(choices).every(
      ([name, value]) => value === "" || finding.dataset[name] === value,
    );
    const searched = searchedText(finding);
    finding.hidden = !chosen || !words.every((word) => searched.includes(word));
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${findings.length} shown`;
}

async function copyCode(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Pages served over plain HTTP have no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

filters.hidden = findings.length === 0;
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
for (const button of document.querySelectorAll(".code button")) {
  button.hidden = false;
  button.addEventListener("click", () => copyCode(button));
}
