// A strategy's risk checks. Their numbers are exact decimals, and stay text.

import { plural } from "./format.js";

const grouped = (number) => number.replace(/^-?\d+/, (whole) => BigInt(whole).toLocaleString("en-US"));

function use({ key, used, allowed, unit = "", symbol }) {
  return `${key}: ${used === null ? "" : `${grouped(used)} of `}${grouped(allowed)}${unit}${symbol ? ` in ${symbol}` : ""}`;
}

const share = (check) => check.used / check.allowed;

// fullestCheck describes the check that is nearest its limit, if any counts.
export function fullestCheck(strategy) {
  const [fullest] = (strategy.checks ?? []).filter((check) => check.used !== null).sort((a, b) => share(b) - share(a));
  return fullest && use(fullest);
}

export function riskDetails({ checks, unbanded }) {
  return [
    ...(checks ?? []).map(use),
    unbanded?.length && `price_band has no reference price for ${plural(unbanded.length, "symbol")}: ${unbanded.join(", ")}`,
  ];
}

// haltLabel names the strictest of the halts on some of: the gateway, a venue, a strategy.
export function haltLabel(...scopes) {
  const halts = scopes.filter((scope) => scope.halted);
  return halts.length > 0 && (halts.every((halt) => halt.reduce_only) ? "reduce-only" : "halted");
}
