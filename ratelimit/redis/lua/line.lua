-- Holders that got less than they wanted stand in a line. Each has a claim, of at most an equal
-- share of the limit, on the next slots to open. One whose share is served goes to the back.
-- Without this the holder nearest to the server would win every slot.

local GRACE = 0.25 * SECOND -- how late a holder may come back and still have its place
local LONGEST_LINE = 256

-- enter drops those who did not come back, and returns the holder's place and its index. A new
-- place is at the back, and counts only once leave has kept it.
local function enter(w, holder, keep)
  local line, index = {}, nil
  for _, place in ipairs(w.line) do
    if place.expires > now then
      line[#line + 1] = place
      if place.holder == holder and place.keep == keep then
        index = #line
      end
    end
  end
  if not index then
    index = #line + 1
    line[index] = { holder = holder, keep = keep, served = 0 }
  end
  w.line = line
  return line[index], index
end

local function shareLeft(w, place)
  return math.ceil((w.size.max - place.keep) / #w.line) - place.served
end

local function claim(w, place)
  return math.min(place.want, math.max(place.least, shareLeft(w, place)))
end

-- claims sums what the others claim, before index and after it, and tells when the first claim
-- before it lapses. A holder that may use more of the reserve does not wait for one that may not.
local function claims(w, index)
  local ahead, behind, lapses = 0, 0, math.huge
  for i, other in ipairs(w.line) do
    if i < index and other.keep <= w.line[index].keep then
      ahead, lapses = ahead + claim(w, other), math.min(lapses, other.expires)
    elseif i > index then
      behind = behind + claim(w, other)
    end
  end
  return ahead, behind, lapses
end

-- room returns how many slots the holder at index may take now.
local function room(w, index)
  local place = w.line[index]
  local ahead, behind = claims(w, index)
  local free = w.size.max - w.used - place.keep - ahead
  return math.max(math.min(free, math.max(free - behind, claim(w, place))), 0)
end

-- leave ends a holder's visit, in which it took that many slots. If the window held it back, it
-- stays in line, and leave returns how long it should wait.
local function leave(w, index, took, heldBack)
  local place, wait = w.line[index], 0
  place.served, place.want = place.served + took, place.want - took
  if heldBack then
    if shareLeft(w, place) <= 0 then
      table.insert(w.line, table.remove(w.line, index))
      place.served, index = 0, #w.line
    end
    local ahead, _, lapses = claims(w, index)
    wait = math.min(opensIn(w, place.keep + ahead + math.min(place.least, place.want)), lapses - now)
    place.expires = now + wait + GRACE
  end
  if not heldBack or index > LONGEST_LINE then
    table.remove(w.line, index)
  end
  return wait
end
