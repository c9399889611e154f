-- Members report use long after it happened, and each in its own time, so it has no place in a
-- window's queues. Field 'p' maps a time to the slots that count from then. Times are rounded up to a
-- grid, which keeps the field small. w.past has their sum, and when the first of them are free.

local GRID = 256 -- steps in a window

local function putPast(w, past, span)
  span = math.max(span, w.span)
  local sum = 0
  local opens = math.huge
  for from, slots in pairs(past) do
    if from + span <= now then
      past[from] = nil
    else
      sum = sum + slots
      opens = math.min(opens, from + span)
    end
  end
  if sum == 0 then
    w.past = nil
    redis.call('HDEL', w.key, 'p')
  else
    w.past = { slots = sum, opens = opens, span = span }
    put(w, 'p', past)
  end
end

local function prunePast(w)
  if w.past and w.past.opens <= now then
    putPast(w, get(w, 'p'), w.past.span)
  end
end

-- addPast keeps the slots for the reporter's span, even if a shorter one is still in force.
local function addPast(w, span, batches)
  local past = get(w, 'p') or {}
  local step = math.ceil(span / GRID)
  for _, batch in ipairs(batches) do
    local from = math.ceil((now - batch.age) / step) * step
    past[from] = (past[from] or 0) + batch.slots
  end
  putPast(w, past, math.max(span, w.past and w.past.span or 0))
end

-- stillCounts reports whether a window has the slots of a use from when it was shorter. Release 0.1.0 would not see
-- them once they have been moved here.
local function stillCounts(w, use)
  local hasStranger = epoch.stranger and epoch.stranger + use.span > now
  return use.counted and use.counted < w.span and not use.bucket and not w.size.bucket and not hasStranger
end

-- lengthen keeps all that a window holds for a longer span, even while a shorter one is still in force.
local function lengthen(w, span)
  local batches = {}
  for i = w.head, w.tail - 1 do
    local from, slots = get(w, 'c' .. i)
    redis.call('HDEL', w.key, 'c' .. i)
    w.used = w.used - slots
    batches[#batches + 1] = { age = now - from, slots = slots }
  end
  w.head = w.tail
  addPast(w, span, batches)
end

