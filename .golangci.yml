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
        # Imports run one way: ways in, operator, core, steps, adapters, feedback.
        ways-in:
          files: ["$all", "!$test", "!**/cmd/**", "!**/test/**", "!**/internal/cli/**", "!**/internal/web/**"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/internal/cli, desc: only a way in may use it}
            - {pkg: github.com/reviewloop/reviewloop/internal/web, desc: only a way in may use it}
            - {pkg: github.com/reviewloop/reviewloop/internal/worker, desc: only a way in may use it}
            - {pkg: github.com/reviewloop/reviewloop/internal/trial, desc: only a way in may use it}
        operator:
          files: ["$all", "!$test", "!**/internal/cli/**", "!**/internal/web/**"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/operator, desc: only a way in may use it}
        core:
          files: ["$all", "!$test", "!**/test/**", "!**/operator/*", "!**/internal/{cli,web,core}/**"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/internal/core, desc: it is above steps and adapters}
        view:
          files: ["**/internal/core/*.go", "**/operator/*", "!$test"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/internal/core/view, desc: it is for the ways in}
        steps:
          files: ["$all", "!$test", "!**/operator/*", "!**/internal/{cli,web,worker,trial,core,step}/**"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/internal/step, desc: steps are above adapters}
        forge:
          files: ["**/internal/{step,trial}/**", "!$test"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/internal/github, desc: a step never names a forge}
        # Adapters do not import each other, except that runner uses worktree and questions.
        alert:
          files: ["**/internal/{github,questions,runner,store,terminal,worktree}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/alert, desc: have core wire them together}]
        github:
          files: ["**/internal/{alert,questions,runner,store,terminal,worktree}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/github, desc: have core wire them together}]
        questions:
          files: ["**/internal/{alert,github,store,terminal,worktree}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/questions, desc: have core wire them together}]
        runner:
          files: ["**/internal/{alert,github,questions,store,terminal,worktree}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/runner, desc: have core wire them together}]
        store:
          files: ["**/internal/{alert,github,questions,runner,terminal,worktree}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/store, desc: have core wire them together}]
        terminal:
          files: ["**/internal/{alert,github,questions,runner,store,worktree}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/terminal, desc: have core wire them together}]
        worktree:
          files: ["**/internal/{alert,github,questions,store,terminal}/**", "!$test"]
          deny: [{pkg: github.com/reviewloop/reviewloop/internal/worktree, desc: have core wire them together}]
        # These use no adapter at all.
        no-io:
          files: ["**/internal/{feedback,trial,clock,home,safetext,spelling}/**", "**/internal/step/{screen,decide}/**", "**/{policy,rules,intents}/*", "!$test"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/internal/alert, desc: pass time and I/O in}
            - {pkg: github.com/reviewloop/reviewloop/internal/github, desc: pass time and I/O in}
            - {pkg: github.com/reviewloop/reviewloop/internal/questions, desc: pass time and I/O in}
            - {pkg: github.com/reviewloop/reviewloop/internal/runner, desc: pass time and I/O in}
            - {pkg: github.com/reviewloop/reviewloop/internal/store, desc: pass time and I/O in}
            - {pkg: github.com/reviewloop/reviewloop/internal/terminal, desc: pass time and I/O in}
            - {pkg: github.com/reviewloop/reviewloop/internal/worktree, desc: pass time and I/O in}
        feedback:
          files: ["**/internal/feedback/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        fixtures:
          files: ["$all", "!$test", "!**/fixtures/**", "!**/test/**", "!**/internal/cli/demo/**", "!**/internal/cli/internal.go"]
          deny:
            - {pkg: github.com/reviewloop/reviewloop/fixtures, desc: only tests and the demo may use it}
            - {pkg: github.com/reviewloop/reviewloop/test/, desc: only tests and the demo may use it}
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
