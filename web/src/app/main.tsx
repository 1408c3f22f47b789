import { QueryClientProvider } from "@tanstack/react-query";
import { setNonce } from "get-nonce";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { queries } from "@/lib/api";
import { applyTheme, storedTheme } from "@/lib/theme";
import { Pages } from "./Pages";
import { followRights } from "./rights";
import "./theme.css";

// The Content-Security-Policy admits the style elements of dialogs and of the editor by this nonce.
setNonce(document.querySelector<HTMLElement>("meta[name=style-nonce]")?.nonce ?? "");
applyTheme(storedTheme());
followRights();

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <BrowserRouter>
        <Pages />
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
