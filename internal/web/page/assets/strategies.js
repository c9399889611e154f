// The table of strategies.

import { $, fill, sync } from "./dom.js";
import { brief, byCause, count, duration, lines, plural, rate, rejects, sequence, sum } from "./format.js";
import { isHalted, showHaltButtons } from "./halts.js";
import { limitPlot, showPlots } from "./plots.js";
import { fullestCheck, riskDetails } from "./risk.js";

const card = $("#strategies");
const filter = $('input[type="search"]', card);
const onlyTrouble = $('input[type="checkbox"]', card);

let gateway;
let places = new Map(); // by name. Rows are sorted at a click, and then keep still

const sortKeys = {
  name: (s) => s.name,
  state: (s) => 2 * s.troubles.length + !s.session.logged_on,
  queued: (s) => s.queued,
  sent: (s) => s.tenSeconds.sent,
  rejected: (s) => rejects(s.tenSeconds),
  venueRejected: (s) => s.tenSeconds.venue_rejected,
  open: (s) => s.open,
};

function sortBy(button) {
  const keyOf = sortKeys[button.dataset.sort];
  const byName = keyOf === sortKeys.name;
  const heading = button.parentElement;
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : byName;
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  const compare = byName ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const sorted = [...gateway.strategies].sort((a, b) => compare(keyOf(a), keyOf(b)) * (ascending ? 1 : -1));
  places = new Map(sorted.map((s, i) => [s.name, i]));
  showStrategies();
}

function presence(strategy) {
  const [on, off] = strategy.embedded ? ["attached", "detached"] : ["logged on", "logged out"];
  return strategy.session.logged_on ? [on, "good"] : [off, ""];
}

const troubleText = (strategy) => strategy.troubles.map(([text]) => text).join("; ");

function isWanted(strategy) {
  const halted = isHalted(gateway, strategy);
  const words = [strategy.name, strategy.venue, presence(strategy)[0], halted ? "halted" : "", troubleText(strategy)];
  const matches = words.some((word) => word.toLowerCase().includes(filter.value.trim().toLowerCase()));
  return matches && (!onlyTrouble.checked || strategy.troubles.length > 0 || strategy.halted);
}

// quantile gives the bound of the bucket in which a share of the waits is reached.
function quantile(buckets, share) {
  const bounds = gateway.waitBounds;
  const i = buckets.findIndex((_, last) => sum(buckets.slice(0, last + 1)) >= share * sum(buckets));
  if (i === 0) return "0";
  return i < bounds.length ? `≤ ${duration(bounds[i])}` : `> ${duration(bounds.at(-1))}`;
}

function details(strategy) {
  const { session, waits } = strategy;
  return lines(
    strategy.troubles.map(([text]) => `It ${text}`),
    strategy.queued && `Waiting because ${strategy.waiting_for}`,
    riskDetails(strategy),
    sum(waits.buckets) && `Wait in the queue: p50 ${quantile(waits.buckets, 0.5)}, p99 ${quantile(waits.buckets, 0.99)}`,
    rejects(strategy) && `Rejected by Sluice: ${byCause(strategy.rejected)}`,
    strategy.venue_rejected && `The venue's last reject: ${strategy.last_venue_reject || "no reason given"}`,
    strategy.own_cancels && `Cancels that the gateway made for it: ${count(strategy.own_cancels)}`,
    strategy.netted && `Netted in the queue, by a cancel or a later replace: ${count(strategy.netted)}`,
    strategy.backlog && `Reports not yet sent to it: ${count(strategy.backlog)}`,
    session.last_logout && `Last Logout: ${session.last_logout}`,
    strategy.embedded ? "Embedded" : sequence(session),
  );
}

function showStrategy(rows, strategy) {
  const { name, queued, tenSeconds, troubles } = strategy;
  const perSecond = (n) => rate(n, gateway.activity["10s"].seconds);
  const alarming = (n) => [perSecond(n), n ? "bad" : ""];
  fill(rows, {
    name,
    venue: strategy.venue,
    session: presence(strategy),
    halted: isHalted(gateway, strategy),
    state: troubles.length ? [troubleText(strategy), troubles[0][1]] : [queued ? strategy.waiting_for : fullestCheck(strategy), ""],
    queued: [brief(queued), queued ? "warn" : ""],
    oldest: queued && duration(strategy.oldest_wait_ns),
    sentRate: perSecond(tenSeconds.sent),
    sent: brief(strategy.sent + strategy.own_cancels),
    rejectedRate: alarming(rejects(tenSeconds)),
    rejected: brief(rejects(strategy)),
    venueRate: alarming(tenSeconds.venue_rejected),
    venueRejected: brief(strategy.venue_rejected),
    open: brief(strategy.open),
  });
  showHaltButtons(rows, { strategy: name }, strategy.halted, gateway);

  const more = $(".details", rows);
  $(".more", rows).onclick = (event) => {
    more.hidden = !more.hidden;
    event.target.ariaExpanded = !more.hidden;
    showStrategy(rows, strategy);
  };
  if (more.hidden) return;
  fill(more, { details: details(strategy) });
  showPlots($(".plots", more), (strategy.limits ?? []).map((limit) => limitPlot({ strategy: name }, limit)), gateway.now);
}

export function showStrategies(latest = gateway) {
  gateway = latest;
  const place = (s) => places.get(s.name) ?? places.size;
  const shown = gateway.strategies.filter(isWanted).sort((a, b) => place(a) - place(b));
  const all = plural(gateway.strategies.length, "strategy", "strategies");
  fill(card, { caption: shown.length < gateway.strategies.length ? `${count(shown.length)} of ${all}` : all });
  sync($("table", card), "strategy", shown, (s) => s.name, showStrategy);
}

for (const button of card.querySelectorAll("[data-sort]")) button.onclick = () => sortBy(button);
filter.oninput = () => showStrategies();
onlyTrouble.onchange = () => showStrategies();
