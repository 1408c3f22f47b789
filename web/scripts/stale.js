// Fails if the committed types or the committed build differ from what the sources give now.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { build } from "vite";

/** @param {string} folder */
function contents(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return new Map(files.map((file) => join(file.parentPath, file.name)).map((path) => [relative(folder, path), readFileSync(path)]));
}

/** @param {unknown} fresh @param {unknown} committed @param {string} remedy */
function compare(fresh, committed, remedy) {
  if (isDeepStrictEqual(fresh, committed)) return;
  console.error(remedy);
  process.exitCode = 1;
}

const scratch = mkdtempSync(join(tmpdir(), "berth-console-"));
try {
  const [types, dist] = [join(scratch, "schema.ts"), join(scratch, "dist")];
  execFileSync(process.execPath, ["scripts/types.js", types]);
  compare(readFileSync(types), readFileSync("src/lib/schema.ts"), 'The API types are stale: run "npm run types" in web/.');
  await build({ logLevel: "warn", build: { outDir: dist } });
  compare(contents(dist), contents("../internal/console/dist"), 'The built console is stale: run "npm run build" in web/.');
} finally {
  rmSync(scratch, { recursive: true });
}
