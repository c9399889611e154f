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

