// Starts the page, and draws it again whenever the view or a decision changes.

import { drawControls, setUpControls } from "./controls.js";
import { followDecisions } from "./decisions.js";
import { byId } from "./dom.js";
import { applyFilters } from "./filters.js";
import { setUpKeys } from "./keys.js";
import { ordered } from "./order.js";
import { drawPanel, setUpPanel } from "./panel.js";
import { drawProgress, setUpProgress } from "./progress.js";
import { drawTable, setUpTable } from "./table.js";
import { NO_CASE, followAddress, view } from "./view.js";

let drawnListView;

function drawList({ keepsPlace }) {
  const filtered = applyFilters();
  drawControls(filtered);
  drawTable(ordered(filtered.passing), { keepsPlace });
  drawProgress();
}

function onViewChange() {
  const listView = JSON.stringify({ ...view, ...NO_CASE });
  if (listView !== drawnListView) drawList({ keepsPlace: false });
  drawnListView = listView;
  drawPanel();
}

function onDecisionChange() {
  drawList({ keepsPlace: true });
  drawPanel();
}

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme ? "" : opposite;
};
for (const setUp of [setUpControls, setUpProgress, setUpTable, setUpPanel, setUpKeys]) setUp();
followDecisions(onDecisionChange);
followAddress(onViewChange);
