// The browser's storage may be full or switched off. The console then works on, and only forgets.

export function recall(key: string): string | null {
  try {
    return localStorage.getItem(`berth:${key}`);
  } catch {
    return null;
  }
}

/** Stores the text, or removes it if it is null, and reports whether that worked. */
export function remember(key: string, text: string | null): boolean {
  try {
    if (text === null) localStorage.removeItem(`berth:${key}`);
    else localStorage.setItem(`berth:${key}`, text);
    return true;
  } catch {
    return false;
  }
}
