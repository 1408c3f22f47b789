// The browser's storage may be full or switched off. The console then works on, and only forgets.

const prefix = "berth:";

/** All tabs share the browser's storage. A tab's own outlasts a reload, but not the tab. */
type Scope = "browser" | "tab";

const storageOf = (scope: Scope) => (scope === "tab" ? sessionStorage : localStorage);

export function recall(key: string, scope: Scope = "browser"): string | null {
  try {
    return storageOf(scope).getItem(prefix + key);
  } catch {
    return null;
  }
}

/** Stores the text, or removes it if it is null, and reports whether that worked. */
export function remember(key: string, text: string | null, scope: Scope = "browser"): boolean {
  try {
    if (text === null) storageOf(scope).removeItem(prefix + key);
    else storageOf(scope).setItem(prefix + key, text);
    return true;
  } catch {
    return false;
  }
}

/** The keys in the browser's storage that begin so. */
export function keysFrom(start: string): string[] {
  try {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(prefix + start))
      .map((key) => key.slice(prefix.length));
  } catch {
    return [];
  }
}

/** Calls back when another tab has changed the browser's storage, until the returned function is called. */
export function onStorage(changed: () => void) {
  addEventListener("storage", changed);
  return () => removeEventListener("storage", changed);
}
