// Starts the page.
import { loadData } from "./data.js";
import { html } from "./dom.js";
import { Shell } from "./shell.js";
import { watchState } from "./state.js";
import { loadTree } from "./tree.js";

loadData().then(
  () => {
    loadTree();
    const shell = new Shell();
    watchState(() => shell.update());
    performance.mark("first picture");
  },
  (error) => {
    const advice = "The file may be cut short, or the browser older than 2023.";
    document.body.append(
      html("p", { class: "sheet" }, `Cannot unpack this report (${error}). ${advice}`),
    );
  },
);
