import type { FlameSource } from "./flame-tree.ts";
import type { Func } from "./profile.ts";

/** Capitals make the search mind case. Text that is no regular expression is sought as it is. */
function compile(query: string): RegExp {
  const flags = /[A-Z]/.test(query.replace(/\\./g, "")) ? "" : "i";
  try {
    return new RegExp(query, flags);
  } catch {
    return new RegExp(query.replace(/[^\w\s]/g, "\\$&"), flags);
  }
}

/** A flag for each function, or undefined when nothing is sought. */
export function matchFunctions(functions: readonly Func[], query: string): Uint8Array | undefined {
  if (query === "") return undefined;
  const pattern = compile(query);
  // Names such as "operator()" and "a[i]" are valid patterns that do not match themselves.
  return Uint8Array.from(functions, ({ name }) => +(pattern.test(name) || name.includes(query)));
}

/** The weight of the stacks that hold a match, each counted once. The tree is one by function. */
export function matchedWeight({ tree, costs }: FlameSource, matches: Uint8Array): number {
  const { parent, key, size } = tree;
  const covered = new Uint8Array(size);
  let weight = 0;
  for (let node = 1; node < size; node++) {
    if (covered[parent[node]]) {
      covered[node] = 1;
    } else if (matches[key[node]]) {
      covered[node] = 1;
      weight += costs.total[node];
    }
  }
  return weight;
}
