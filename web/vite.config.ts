import { readFileSync } from "node:fs";
import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

// Vite collects the licences of the scripts that it bundles, but not those of fonts.
const fontLicences: Plugin = {
  name: "font-licences",
  generateBundle() {
    const source = ["@fontsource-variable/inter", "@fontsource/jetbrains-mono"]
      .map((name) => `## ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`)
      .join("\n\n");
    this.emitFile({ type: "asset", fileName: "licences-fonts.txt", source });
  },
};

export default defineConfig({
  plugins: [react(), tailwind(), fontLicences],
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../internal/console/dist",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: "licences.txt" },
    reportCompressedSize: false,
  },
  server: { host: "127.0.0.1", proxy: { "/api": process.env.BERTH_URL ?? "http://127.0.0.1:8080" } },
});
