import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "out/", ".tools/"] },
  {
    files: ["**/*.{js,mjs,cjs}"],
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["**/*.{js,mjs,cjs}"],
    ignores: ["reports/"],
    languageOptions: { globals: globals.node },
  },
  { files: ["packages/node/src/*.js"], languageOptions: { sourceType: "commonjs" } },
  {
    files: ["reports/**/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
  {
    files: ["**/*.css"],
    language: "css/css",
    plugins: { css },
    // A browser that lacks a newer feature loses only a nicety of layout or printing.
    rules: { ...css.configs.recommended.rules, "css/use-baseline": "off" },
  },
];
