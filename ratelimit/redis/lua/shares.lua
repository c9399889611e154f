-- The line is fair only among those who wait: one who does not would always find the window full. So a
-- request may state a claim, and the others leave free what the claimant does not yet hold of it, up to an
-- equal share. w.claims keeps each claim as of its last request.

local LONG = 60 * SECOND -- in a longer window, a stale claim of another limiter would cost too much
local MEMORY = 4 -- for so many windows a part of a claim remains, and that part is one in so many

-- wantedNow returns nil once a claim has lapsed.
local function wantedNow(w, claim)
  local age = now - claim.at
  if age < w.span then
    return claim.wanted
  elseif age < MEMORY * math.min(math.max(w.span, SECOND), LONG) then
    return math.ceil(claim.wanted / MEMORY)
  end
end

-- heldNow supposes that the slots were taken evenly, and so leave the window evenly.
local function heldNow(w, claim)
  local left = (claim.at + w.span - now) / (claim.at - claim.since + 1)
  return math.floor(claim.held * math.max(math.min(left, 1), 0) + 0.5)
end

local function stake(w, claimant, stated)
  w.claims = w.claims or {}
  local before = w.claims[claimant]
  local since = math.max(before and before.since or now, now - w.span)
  w.claims[claimant] = { by = call.id, wanted = stated.wanted, held = stated.held, since = since, at = now }
  return w.claims[claimant]
end

-- unspent returns how many slots a claim may still take, and how many the others may. A message that
-- is larger than a share could never fit beside them, so it gets nil and goes by the line alone.
local function unspent(w, own, keep, least)
  local others = {}
  local unclaimed = w.size.max - free(w) - own.held -- slots that are taken, but by none of the claimants
  for claimant, claim in pairs(w.claims) do
    if not wantedNow(w, claim) then
      w.claims[claimant] = nil
    elseif claim ~= own and (claim.by == call.id or w.size.window <= LONG) then
      others[#others + 1] = claim
      unclaimed = unclaimed - heldNow(w, claim)
    end
  end
  local claimants = #others + 1
  if least * claimants > w.size.max - keep then
    return nil
  end
  local share = math.floor((w.size.max - keep - math.max(unclaimed, 0)) / claimants)
  local sum = 0
  for _, claim in ipairs(others) do
    sum = sum + math.max(math.min(wantedNow(w, claim), share) - heldNow(w, claim), 0)
  end
  return math.max(math.min(own.wanted, share) - own.held, 0), sum
end

