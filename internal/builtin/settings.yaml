# Short settings, so that a run takes seconds.
format: 1
retry:
  repeatable: {first: 200ms, max: 2s}
  unkeyed: {first: 200ms, max: 1s}
  # A slow upstream answers after 6 s, and the longest Retry-After that should be waited for is a little less.
  attemptTimeout: 7s
  budget: 8s
progress: {after: 1s, every: 1s}
poll: {every: 150ms, max: 500ms, giveUp: 8s}
signedURLs: {margin: 5s}
cache:
  ttl: 2s
  toolTTL: {lookup_dns: 2s, lookup_whois: 2s, lookup_tls: 2s}
fallbackTimeout: 2s
