// What every view shares: the profile, the user's choices and the figures that follow from them.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Analysis } from "../model/analysis.ts";
import type { FlameNode } from "../model/flame-tree.ts";
import type { Profile } from "../model/profile.ts";
import type { SlotRange, View, ViewState } from "../model/state.ts";
import { functionToken } from "../model/token.ts";
import type { Point } from "../widgets/floating.tsx";

/** A change is a step that Back undoes, unless it replaces the last one. */
export type Update = (change: Partial<ViewState>, history?: "push" | "replace") => void;

export interface MenuTarget {
  readonly at: Point;
  readonly func: number;
  readonly line?: number;
  readonly node?: FlameNode;
}

export interface Shared {
  readonly profile: Profile;
  readonly analysis: Analysis;
  readonly state: ViewState;
  readonly update: Update;
  /** The views that this profile can fill, and the one shown. */
  readonly views: readonly View[];
  readonly view: View;
  readonly dark: boolean;
  /** The selected function, or NONE. */
  readonly selected: number;
  /** A flag for each function that the search matches; undefined without a search. */
  readonly matches: Uint8Array | undefined;
  readonly threads: Uint8Array | undefined;
  readonly time: SlotRange | undefined;
  readonly openMenu: (target: MenuTarget) => void;
}

export const SharedContext = createContext<Shared | undefined>(undefined);

export function useShared(): Shared {
  const shared = useContext(SharedContext);
  if (!shared) throw new Error("a view was rendered outside the viewer");
  return shared;
}

/** The change that selects a function, and one of its lines or else its costliest. */
export function selection(profile: Profile, func: number, line = 0): Partial<ViewState> {
  return { selected: functionToken(profile.functions[func]), line };
}

/** The handler that opens a function's menu on a right click. */
export function menuHandler({ openMenu }: Shared, func: number): (event: MouseEvent) => void {
  return (event) => {
    event.preventDefault();
    openMenu({ at: { x: event.clientX, y: event.clientY }, func });
  };
}
