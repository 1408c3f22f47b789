import { useRef, useState } from "react";
import { problemOf } from "./api";
import { uniqueId } from "./id";

/** The header with which an operation acts once, however often it is sent. */
export interface Once {
  "Idempotency-Key": string;
}

/** The request may have been carried out: nothing came back, or only a proxy's word that it gave up waiting. */
export const isUnanswered = (error: unknown) => problemOf(error)?.title === "No answer";

/**
 * What the user means to do, until the server has answered. Sending the same `choices` again repeats the first request with its key,
 * whatever the page has read since, because what it has read may be that request's own work.
 */
export function useIntent<Result>() {
  const open = useRef<{ choices: string; repeat: () => Promise<Result> }>(null);
  const [unanswered, setUnanswered] = useState<string>();
  return {
    isUnanswered: (choices: unknown) => unanswered !== undefined && unanswered === JSON.stringify(choices),
    async send(chosen: unknown, request: (once: Once) => Promise<Result>) {
      const [choices, once] = [JSON.stringify(chosen), { "Idempotency-Key": uniqueId() }];
      if (open.current?.choices !== choices) open.current = { choices, repeat: () => request(once) };
      let lost = false;
      try {
        return await open.current.repeat();
      } catch (error) {
        lost = isUnanswered(error);
        throw error;
      } finally {
        if (!lost) open.current = null;
        setUnanswered(lost ? choices : undefined);
      }
    },
  };
}
