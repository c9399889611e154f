// Numbers and lists as text.

export const sum = (items, valueOf = (n) => n) => items.reduce((total, item) => total + valueOf(item), 0);

const whole = new Intl.NumberFormat("en-US");

export const count = (n) => whole.format(n);

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

// brief is count for a narrow column, where a number that was cut off would mislead.
export const brief = (n) => (n < 1e6 ? whole : compact).format(n);

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export function rate(n, seconds) {
  const perSecond = n / Math.max(Math.round(seconds), 1); // samples are about a second apart
  return `${brief(perSecond < 10 ? +perSecond.toFixed(1) : Math.round(perSecond))}/s`;
}

export function duration(ns) {
  const seconds = ns / 1e9;
  if (seconds < 1) return `${Math.round(ns / 1e6)} ms`;
  if (seconds < 120) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${+(seconds / 3600).toFixed(1)} h`;
}

// byCause lists counts of rejects, the most frequent first.
export function byCause(rejected) {
  const causes = Object.entries(rejected ?? {}).filter(([, n]) => n).sort((a, b) => b[1] - a[1]);
  return causes.map(([cause, n]) => `${count(n)} ${cause}`).join(", ");
}

// rejects adds up the gateway's rejects of a strategy, or of its recent activity.
export const rejects = (counts) => sum(Object.values(counts.rejected ?? {}));

export const sequence = (session) => `Next MsgSeqNum out ${session.next_out}, in ${session.next_in}`;

export const lines = (...all) => all.flat().filter(Boolean).join("\n");
