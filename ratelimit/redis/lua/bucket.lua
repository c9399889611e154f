-- A bucket is a window whose slots leave its queues after only the margin. They are then owed, and come
-- back evenly. It keeps two debts, in fractions of a slot: what is known to be owed, which binds urgent
-- requests, and all that may be.

local SLACK = 1e-6 -- of a slot: more than the rounding errors of a debt

local function refillRate(w)
  return w.size.max / w.size.window
end

-- debtAt moves a bucket's time on, unless it is there already, and returns its debts.
local function debtAt(w, at)
  local debt = w.debt or { known = 0, all = 0, presumed = 0, at = at }
  local regained = math.max(at - debt.at, 0) * refillRate(w)
  debt.known = math.max(debt.known - regained, 0)
  debt.all = math.max(debt.all - regained, 0)
  debt.at = math.max(debt.at, at)
  w.debt = debt
  return debt
end

local function owe(w, at, known, all)
  local debt = debtAt(w, at)
  debt.known = math.min(debt.known + known, w.size.max)
  debt.all = math.min(debt.all + all, w.size.max)
end

local function owed(w, urgent)
  if not w.debt then
    return 0
  end
  local debt = debtAt(w, now)
  return (urgent and debt.known or debt.all) - SLACK
end

-- oweReported takes a member's batches, oldest first. Alone they would have been partly regained by
-- now, but beside the use of others perhaps not at all.
local function oweReported(w, batches)
  local alone, sum = 0, 0
  for i, batch in ipairs(batches) do
    local untilNext = batch.age - (batches[i + 1] and batches[i + 1].age or 0)
    alone = math.max(alone + batch.slots - untilNext * refillRate(w), 0)
    sum = sum + batch.slots
  end
  owe(w, now, alone, sum)
end

-- presume counts use that may have been, once, however many members name it.
local function presume(w, slots)
  local debt = debtAt(w, now)
  owe(w, now, 0, math.max(slots - debt.presumed, 0))
  debt.presumed = math.max(debt.presumed, slots)
end

