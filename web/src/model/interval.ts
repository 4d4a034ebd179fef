// Error bars: the same interval as src/analysis/interval.c, which the browser tests hold it to.

export interface Interval {
  readonly low: number;
  readonly high: number;
}

export const NORMAL_95 = 1.959963984540054;
const TAIL = 0.025;
/** Past this size a beta distribution is normal to every digit that is shown. */
const NORMAL_SHAPE = 1e5;
const STIRLING_FROM = 10;
const BISECTIONS = 36;
const MAX_FRACTION_TERMS = 10_000;
const PRECISION = 1e-10;

/** Stirling's series, after stepping up to where it is accurate. */
function logGamma(value: number): number {
  let x = value;
  let shift = 0;
  for (; x < STIRLING_FROM; x++) shift += Math.log(x);
  const series = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5);
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series - shift;
}

/** The regularized incomplete beta function left of the mode, by DLMF 8.17.22. */
function betaLeftTail(x: number, a: number, b: number): number {
  let fraction = 1;
  let upper = 1;
  let lower = 0;
  for (let term = 1; term < MAX_FRACTION_TERMS; term++) {
    const m = term >> 1;
    const numerator =
      term % 2
        ? (-(a + m) * (a + b + m) * x) / ((a + 2 * m) * (a + 2 * m + 1))
        : (m * (b - m) * x) / ((a + 2 * m - 1) * (a + 2 * m));
    lower = 1 / (1 + numerator * lower);
    upper = 1 + numerator / upper;
    fraction *= upper * lower;
    if (Math.abs(upper * lower - 1) < PRECISION) break;
  }
  const logBeta = logGamma(a) + logGamma(b) - logGamma(a + b);
  return Math.exp(a * Math.log(x) + b * Math.log1p(-x) - logBeta) / (a * fraction);
}

function betaCdf(x: number, a: number, b: number): number {
  return x < (a + 1) / (a + b + 2) ? betaLeftTail(x, a, b) : 1 - betaLeftTail(1 - x, b, a);
}

function lowerQuantile(a: number, b: number): number {
  const mean = a / (a + b);
  if (Math.min(a, b) > NORMAL_SHAPE) {
    return mean - NORMAL_95 * Math.sqrt((mean * (1 - mean)) / (a + b + 1));
  }
  let low = 0;
  let high = mean;
  for (let step = 0; step < BISECTIONS; step++) {
    const middle = (low + high) / 2;
    if (betaCdf(middle, a, b) > TAIL) high = middle;
    else low = middle;
  }
  return (low + high) / 2;
}

/** Where the true share lies, with 95% probability, when `share` of `samples` was seen. */
export function shareInterval(share: number, samples: number): Interval {
  const hits = Math.min(share, 1) * samples;
  const a = hits + 1;
  const b = samples - hits + 1;
  return { low: lowerQuantile(a, b), high: 1 - lowerQuantile(b, a) };
}
