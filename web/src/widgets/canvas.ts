import type { Size } from "./use-size.ts";

/** Clears `canvas`, gives it a pixel for each of the device's, and scales it to CSS pixels. */
export function prepareCanvas(
  canvas: HTMLCanvasElement | null,
  { width, height, ratio }: Size,
): CanvasRenderingContext2D | undefined {
  const context = canvas?.getContext("2d");
  if (!canvas || !context || width === 0 || height === 0) return undefined;
  canvas.width = Math.round(width * ratio);
  canvas.height = Math.round(height * ratio);
  canvas.style.width = `${canvas.width / ratio}px`;
  canvas.style.height = `${canvas.height / ratio}px`;
  context.scale(ratio, ratio);
  return context;
}

/** The value of a CSS variable from styles/theme.css. */
export function themeValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}
