version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, forbidigo, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|After|Sleep|NewTimer|NewTicker|Tick)$
          msg: say whose time this is, with servertime for the server's or wait for the machine's
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^(internal/(rig|upstream)|mockupstream|toxics)/
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
