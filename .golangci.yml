version: "2"
run:
  tests: true
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, funlen, gocognit, misspell, nilerr, nolintlint, revive, rowserrcheck, sqlclosecheck, unconvert, unparam]
  settings:
    depguard:
      rules:
        temporal:
          files: ["$all", "!**/internal/runner/temporal/*"]
          deny: [{pkg: go.temporal.io, desc: only internal/runner/temporal speaks to Temporal}]
    funlen: {lines: 90, statements: 60}
    gocognit: {min-complexity: 30}
    nolintlint: {require-explanation: true, require-specific: true}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [funlen, gocognit], text: "(Test|Benchmark|Fuzz)[A-Z]"} # A table of cases is long, not tangled.
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
