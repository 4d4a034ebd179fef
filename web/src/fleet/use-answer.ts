import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { Refusal } from "./api.ts";

/** A number that rises whenever every answer is to be fetched again. */
export const Freshness = createContext(0);

export interface Answer<T> {
  /** While `loading`, these are still those of the request before. */
  readonly value?: T;
  readonly refusal?: Refusal;
  readonly request: string;
  readonly loading: boolean;
}

/** Fetches `url`, unless it is empty, and gives up a request that a later one has replaced. */
export function useAnswer<T>(
  url: string,
  get: (url: string, signal: AbortSignal) => Promise<T>,
): Answer<T> {
  const request = `${useContext(Freshness)} ${url}`;
  const [answer, setAnswer] = useState<Omit<Answer<T>, "loading">>({ request: "" });
  useEffect(() => {
    if (!url) return;
    const stop = new AbortController();
    get(url, stop.signal)
      .then(
        (value) => ({ value, request }),
        (error: unknown) => {
          const refusal = error instanceof Refusal ? error : new Refusal(0, String(error));
          return { refusal, request };
        },
      )
      .then((next) => stop.signal.aborted || setAnswer(next));
    return () => stop.abort();
  }, [request]);
  return { ...answer, loading: answer.request !== request };
}
