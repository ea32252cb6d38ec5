import js from "@eslint/js";
import globals from "globals";

export default [
  // The modules that have no types yet are not checked either.
  { ignores: [".venv", "build", "static/lib/keys.js", "static/pages/{results,signin}.js"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: ["error", "smart"], "prefer-const": "error" } },
];
