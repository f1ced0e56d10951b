-- For wrk: posts the script's argument, and ends the output with a line of JSON.
-- There is no response() hook, which would slow wrk; it counts statuses from 400 up itself.

function init(arguments)
  wrk.method = "POST"
  wrk.body = arguments[1]
end

function done(summary)
  local errors = 0
  for _, count in pairs(summary.errors) do
    errors = errors + count
  end
  print(string.format('{"requests": %d, "duration_us": %d, "errors": %d}',
    summary.requests, summary.duration, errors))
end
