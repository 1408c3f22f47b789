import { recall, remember } from "./storage";

export const themes = ["system", "light", "dark"];

export const storedTheme = () => recall("theme") ?? "system";

export function applyTheme(theme: string) {
  document.documentElement.dataset.theme = theme;
  remember("theme", theme);
}
