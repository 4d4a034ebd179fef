import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { parseState, spellState, type ViewState } from "../model/state.ts";
import type { Update } from "./context.ts";

/** The user's choices, kept in the URL's fragment so that links, reloading and Back all work. */
export function useUrlState(): [ViewState, Update] {
  const [state, setState] = useState(() => parseState(location.hash));
  const latest = useRef(state);
  latest.current = state;

  useLayoutEffect(() => {
    const follow = (): void => setState(parseState(location.hash));
    window.addEventListener("popstate", follow);
    return () => window.removeEventListener("popstate", follow);
  }, []);

  const update = useCallback<Update>((change, how = "push") => {
    const next = { ...latest.current, ...change };
    const fragment = spellState(next);
    if (fragment === spellState(latest.current)) return;
    latest.current = next;
    setState(next);
    const url = new URL(location.href);
    url.hash = fragment;
    history[how === "push" ? "pushState" : "replaceState"](history.state, "", url);
  }, []);
  return [state, update];
}
