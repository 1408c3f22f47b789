import { QueryClientProvider } from "@tanstack/react-query";
import { setNonce } from "get-nonce";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter, RouterProvider } from "react-router";
import { Questions } from "@/components/Question";
import { queries } from "@/lib/api";
import { applyTheme, storedTheme } from "@/lib/theme";
import { LeaveGuard } from "./LeaveGuard";
import { Pages, preloadPage } from "./Pages";
import { followRights } from "./rights";
import "./theme.css";

// The Content-Security-Policy admits the style elements of dialogs and of the editor by this nonce.
setNonce(document.querySelector<HTMLElement>("meta[name=style-nonce]")?.nonce ?? "");
applyTheme(storedTheme());
followRights();
preloadPage();

const element = (
  <Questions>
    <LeaveGuard />
    <Pages />
  </Questions>
);

// Only a router of this kind can hold a navigation back.
const router = createBrowserRouter([{ path: "*", element }]);

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);
