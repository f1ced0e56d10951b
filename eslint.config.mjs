import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "out/", ".tools/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
