import { useLayoutEffect, useState } from "preact/hooks";

/** Applies the chosen theme, or else the system's, and says whether it is dark. */
export function useDarkTheme(chosen: string): boolean {
  const [system] = useState(() => window.matchMedia("(prefers-color-scheme: dark)"));
  const [systemDark, setSystemDark] = useState(system.matches);
  useLayoutEffect(() => {
    const follow = (): void => setSystemDark(system.matches);
    system.addEventListener("change", follow);
    return () => system.removeEventListener("change", follow);
  }, [system]);
  const dark = chosen ? chosen === "dark" : systemDark;
  // Not in an effect: the children's effects run first, and canvases read the theme as they paint.
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  return dark;
}
