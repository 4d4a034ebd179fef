import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { parseState, spellState, type ViewState } from "../model/state.ts";
import type { Update } from "./context.ts";

function writeFragment(fragment: string, how: "push" | "replace"): void {
  const url = new URL(location.href);
  url.hash = fragment;
  try {
    history[how === "push" ? "pushState" : "replaceState"](history.state, "", url);
  } catch {
    // Sandboxed frames have no history, and browsers ration it. The page works without.
  }
}

/** The user's choices, kept in the URL's fragment so that links, reloading and Back all work. */
export function useUrlState(): [ViewState, Update] {
  const [state, setState] = useState(() => parseState(location.hash));
  const latest = useRef(state);
  latest.current = state;

  useLayoutEffect(() => {
    // The theme is no step to go back on.
    const follow = (): void => {
      const next = parseState(location.hash);
      setState({ ...next, theme: latest.current.theme || next.theme });
    };
    window.addEventListener("popstate", follow);
    return () => window.removeEventListener("popstate", follow);
  }, []);

  const update = useCallback<Update>((change, how = "push") => {
    const next = { ...latest.current, ...change };
    const fragment = spellState(next);
    if (fragment === spellState(latest.current)) return;
    latest.current = next;
    setState(next);
    writeFragment(fragment, how);
  }, []);
  return [state, update];
}
