-- Holders that got less than they wanted stand in a line. Each has a claim, of at most an equal
-- share of the limit, on the next slots to open. One whose share is served goes to the back.
-- Without this the holder nearest to the server would win every slot.

local GRACE = 0.25 * SECOND -- how late a holder may come back and still have its place
local RECHECK = 0.02 * SECOND -- how long free slots may wait for a claim that was given up
local REVIEW = 0.5 * SECOND -- or for a share that has shrunk, at most
local LONGEST_LINE = 256

-- enter drops those who did not come back, and returns the holder's place and its index. A new
-- place is at the back, and counts only once leave has kept it. What a member keeps free may change
-- while it waits.
local function enter(w, holder, claimant, keep, urgent)
  local line = {}
  local index
  for _, place in ipairs(w.line) do
    if place.expires > now then
      line[#line + 1] = place
      if place.holder == holder and place.claimant == claimant and place.urgent == urgent and (call.member or place.keep == keep) then
        index = #line
      end
    end
  end
  if not index then
    index = #line + 1
    line[index] = { holder = holder, claimant = claimant, urgent = urgent, since = now, served = 0 }
  end
  line[index].keep = keep
  w.line = line
  return line[index], index
end

-- standAside lifts a holder's claim until it asks again. One that returns slots is held back by
-- something else, and would only keep them from the others. If it used none, its turn is still to
-- come: otherwise two holders that each lead one of two lines would swap places for ever.
local function standAside(w, holder, returned, usedNone)
  for i, place in ipairs(w.line) do
    if place.holder == holder then
      place.want = 0
      place.served = math.max(place.served - returned, 0)
      if usedNone then
        table.insert(w.line, 1, table.remove(w.line, i))
      end
    end
  end
end

-- shareLeft gives turns of one message in a bucket, whose slots open one by one.
local function shareLeft(w, place)
  local share = w.size.bucket and 1 or math.ceil((w.size.max - place.keep) / #w.line)
  return share - place.served
end

local function claim(w, place)
  return math.min(place.want, math.max(place.least, shareLeft(w, place)))
end

-- overtakes reports whether a place need not wait for one ahead: it is the more urgent, or may use
-- more of the reserve.
local function overtakes(place, other)
  return place.keep < other.keep or place.urgent and not other.urgent
end

-- claims sums what the others in line claim, before index and after it. Last comes the part of the
-- former that does not yield to a share: it is within its own, or has none.
local function claims(w, index)
  local ahead, behind, unyielding = 0, 0, 0
  for i, other in ipairs(w.line) do
    if i < index and not overtakes(w.line[index], other) then
      ahead = ahead + claim(w, other)
      unyielding = unyielding + math.min(claim(w, other), other.own or math.huge)
    elseif i > index then
      behind = behind + claim(w, other)
    end
  end
  return ahead, behind, unyielding
end

-- room returns how many slots the holder at index may take now: by its turn, beside the shares that it
-- has to spare, or within its own share.
local function room(w, index)
  local place = w.line[index]
  local ahead, behind, unyielding = claims(w, index)
  local usable = math.floor(free(w, place.urgent)) - place.keep
  local taken = ahead + (place.spared or 0)
  if place.urgent and place.since + OVERDUE <= now and usable - taken < place.want then
    usable = usable + overdue(w, place.holder)
  end
  local open = usable - taken
  local byTurn = math.min(open, math.max(open - behind, claim(w, place)))
  return math.max(byTurn, math.min(place.own or 0, usable - unyielding), 0)
end

-- leave ends a holder's visit, in which it took that many slots. If the window held it back, it
-- stays in line, and leave returns how long it should wait.
local function leave(w, index, took, heldBack)
  local place = w.line[index]
  local wait = 0
  place.served = place.served + took
  place.want = place.want - took
  place.own = place.own and math.max(place.own - took, 0)
  if heldBack then
    if shareLeft(w, place) <= 0 then
      table.insert(w.line, table.remove(w.line, index))
      place.served = 0
      index = #w.line
    end
    local need = place.keep + math.min(place.least, place.want)
    local ahead = claims(w, index)
    wait = opensIn(w, need, place.urgent)
    if ahead > 0 then
      wait = math.min(opensIn(w, need + ahead, place.urgent), wait + RECHECK)
    end
    if (place.spared or 0) > 0 and place.own < place.least then
      wait = math.max(wait, math.min(opensIn(w, need + place.spared, place.urgent), w.span / 8, REVIEW))
    end
    place.expires = now + wait + GRACE
  end
  if not heldBack or index > LONGEST_LINE then
    table.remove(w.line, index)
  end
  return wait
end
