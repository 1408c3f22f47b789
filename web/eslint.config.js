import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/**
 * Imports point downwards: app, features, components, lib. Folders are flat and
 * reach each other only through "@/", so the text of an import tells where it leads.
 * @param {string} files
 * @param {string[]} above
 * @returns {import("eslint").Linter.Config}
 */
function layer(files, above) {
  const regex = `\\.\\.|^@.(${above.join("|")})\\b`;
  const message = `This folder may not import from ${above.join(", ")} or "..". Move what is shared to components or lib.`;
  return {
    files: [files],
    rules: {
      "no-restricted-imports": ["error", { patterns: [{ regex, message }] }],
      "no-restricted-syntax": ["error", noMarkup, { selector: `ImportExpression[source.value=/${regex}/]`, message }],
    },
  };
}

const noMarkup = {
  selector: ":matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
  message: "Text from charts and users never runs as markup.",
};

export default defineConfig(
  { ignores: ["src/lib/schema.ts", "test-results", "playwright-report"] },
  js.configs.recommended,
  ts.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "no-undef": "off", // tsc checks the JavaScript files too.
      "no-restricted-syntax": ["error", noMarkup],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  { files: ["src/**"], extends: [hooks.configs.flat.recommended] },
  layer("src/features/**", ["app", "features"]),
  layer("src/components/**", ["app", "features"]),
  layer("src/lib/**", ["app", "features", "components"]),
);
