-- A wrk script: a different user and item in each request.
-- Arguments: a path with USER and ITEM in it, the number of users, of items, and the share of writes.
local path, users, items, writes

function init(args)
  path, users, items, writes = args[1], tonumber(args[2]), tonumber(args[3]), tonumber(args[4])
end

function request()
  local user, item = math.random(users), math.random(items)
  if math.random() < writes then
    local body = string.format('{"user":%d,"item":%d,"rating":%d}', user, item, math.random(5))
    return wrk.format("POST", "/ratings", nil, body)
  end
  return wrk.format("GET", (path:gsub("USER", user):gsub("ITEM", item)))
end

function done(summary, latency)
  local failures = summary.errors.status + summary.errors.timeout + summary.errors.read
  io.stderr:write(string.format("%f %f %d", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, failures))
end
