import { useMutation } from "@tanstack/react-query";
import { client } from "@/lib/api";

/** Ends the session with a fresh page load, so that nothing of it stays in memory. */
export const useSignOut = () =>
  useMutation({ mutationFn: () => client.POST("/auth/logout"), onSuccess: () => location.assign("/sign-in") });
