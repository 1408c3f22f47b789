// Titles and descriptions for values whose schema has none.
import { same, type Path } from "@/lib/tree";
import { commentAbove, entryAt } from "@/lib/yaml/places";
import type { MountedChart } from "./defaults";

const acronyms = /\b(api|cpu|dns|gpu|https?|ip|ldap|rbac|ssl|tls|url)\b/gi;

/** "replicaCount" becomes "Replica count". */
export function titleOf(key: string) {
  if (/[./]/.test(key)) return key;
  const words = key
    .replace(/([a-z\d])([A-Z][a-z])/g, (_, a: string, b: string) => `${a} ${b.toLowerCase()}`)
    .replace(/([a-z])([A-Z])/g, "$1 $2");
  return (words.charAt(0).toUpperCase() + words.slice(1)).replace(/[_-]/g, " ").replace(acronyms, (word) => word.toUpperCase());
}

// Markers for other keys, links, and YAML that is commented out.
const notProse = /^(@|- |https?:|Ref:|Example:|[a-z][\w./-]*:( |$))/;

/** The comment above a key in values.yaml, a parent's before a subchart's. */
export function commentOn(charts: MountedChart[], path: Path): string {
  const comments = charts.map(({ mount, source }) => {
    const local = path[0] === "global" ? path : same(mount, path.slice(0, mount.length)) ? path.slice(mount.length) : [];
    const entry = entryAt(source, local);
    return entry ? proseOf(commentAbove(source.text, entry), local) : "";
  });
  return comments.find(Boolean) ?? "";
}

/** Leaves out the markers of documentation generators. */
function proseOf(comment: string[], path: Path) {
  const lines = comment.map((line) => line.replace(/^#*\s*/, ""));
  const param = `@param ${path.join(".")} `;
  const own = lines.find((line) => line.startsWith(param))?.slice(param.length);
  const marker = lines.findIndex((line) => line.startsWith("-- "));
  const rest = lines.slice(Math.max(marker, 0)).filter((line) => !notProse.test(line));
  const prose = (own ?? rest.join(" ")).replace(/^-- /, "").replace(/\s+/g, " ").trim();
  return prose.length > 200 ? `${prose.slice(0, 200)}…` : prose;
}
