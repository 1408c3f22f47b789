import base from "./playwright.config";
export default { ...base, globalSetup: undefined, workers: Number(process.env.W ?? 1), fullyParallel: true, expect: { timeout: 45_000 }, use: { ...base.use, actionTimeout: 45_000 }, outputDir: `/tmp/console-dev/results/${process.env.R ?? "a"}` };
