"use strict";

const js = require("@eslint/js");
const globals = require("globals");

// Patterns are relative to the top of the project, where make runs.
module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    ignores: ["tests/**"],
    languageOptions: { ecmaVersion: 2020, sourceType: "script", globals: globals.browser },
  },
  {
    files: ["store/views/html/page/*.js"],
    languageOptions: { sourceType: "module" },
  },
  {
    // Tests run in Node.js, and hand some of their functions to the browser.
    files: ["tests/**/*.js"],
    languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } },
  },
];
