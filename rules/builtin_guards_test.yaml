# The built-in guards, and how a policy's own guards go with them.
policy:
  git_pr: {review_feedback: {mode: auto}}
tests:
  - name: an ordinary fix goes out, with its test, a lock file, a picture and a file that it no longer needs
    facts:
      feedback: {items: [{path: src/app.ts}]}
      diff:
        - {path: src/app.ts, added: 40, deleted: 12}
        - {path: src/app.test.ts, added: 30, deleted: 30}
        - {path: package-lock.json, added: 200, deleted: 80}
        - {path: docs/screen.png, binary: true, bytes: 900_000}
        - {path: src/Latest.java, removed: true}
        - {path: tests/data/old.json, removed: true}
        - {path: .github/ISSUE_TEMPLATE/bug.md, added: 1}
        - {path: src/agents/claude.py, added: 1}
        - {path: docs/guides/agents.md, added: 1}
        - {from: tests/test_a.py, path: tests/unit/test_b.py}
    expect: {guards: none}

  - name: a fix at every limit goes out
    facts: {diff: [{path: "src/*.go", count: 50, added: 20, deleted: 10, bytes: 40_000}]}
    expect: {guards: none}
  - {name: a generated lock file, facts: {diff: [{path: yarn.lock, added: 3000}]}, expect: &large {guards: large-fix}}
  - {name: many files, facts: {diff: [{path: "*.txt", count: 60, added: 200}]}, expect: *large}
  - {name: empty files, facts: {diff: [{path: "node_modules/x/*", count: 2000, new: true}]}, expect: *large}
  - {name: a binary, facts: {diff: [{path: server.bin, binary: true, bytes: 60_000_000}]}, expect: *large}
  - {name: a mass deletion, facts: {diff: [{path: app.go, deleted: 1501}]}, expect: *large}

  - {name: a workflow, facts: {diff: [{path: .GitHub/Workflows/ci.yml}]}, expect: &workflows {guards: workflows}}
  - {name: an action, facts: {diff: [{path: tools/release/action.yaml}]}, expect: *workflows}
  - {name: a workflow that is moved away, facts: {diff: [{from: .github/workflows/ci.yml, path: ci.yml}]}, expect: *workflows}
  - {name: CODEOWNERS, facts: {diff: [{path: CODEOWNERS}]}, expect: {guards: code-owners}}
  - {name: CODEOWNERS in its folder, facts: {diff: [{path: .github/CODEOWNERS}]}, expect: {guards: code-owners}}

  - {name: AGENTS.md, facts: {diff: [{path: AGENTS.md}]}, expect: &agent {guards: agent-config}}
  - {name: CLAUDE.md deep down, facts: {diff: [{path: a/b/Claude.MD}]}, expect: *agent}
  - {name: AGENTS.md among the docs, facts: {diff: [{path: docs/AGENTS.md}]}, expect: *agent}
  - {name: Claude Code's settings, facts: {diff: [{path: .claude/settings.json}]}, expect: *agent}
  - {name: a link in the place of Codex's folder, facts: {diff: [{path: .codex}]}, expect: *agent}
  - {name: MCP servers, facts: {diff: [{path: .mcp.json}]}, expect: *agent}
  - {name: Cursor's rules, facts: {diff: [{path: .cursorrules}]}, expect: *agent}
  - {name: Copilot's instructions, facts: {diff: [{path: .github/copilot-instructions.md}]}, expect: *agent}
  - {name: OpenCode's settings, facts: {diff: [{path: opencode.json}]}, expect: *agent}
  - {name: reviewloop's, facts: {diff: [{path: .reviewloop/policy.yaml}]}, expect: *agent}

  - {name: a Go test, facts: {diff: [{path: pkg/app_test.go, removed: true}]}, expect: &tests {guards: deleted-tests}}
  - {name: a Python test, facts: {diff: [{path: app/test_views.py, removed: true}]}, expect: *tests}
  - {name: a JavaScript test, facts: {diff: [{path: src/App.Spec.TSX, removed: true}]}, expect: *tests}
  - {name: a Java test, facts: {diff: [{path: src/AppTest.java, removed: true}]}, expect: *tests}
  - {name: a Ruby test, facts: {diff: [{path: lib/app_spec.rb, removed: true}]}, expect: *tests}
  - {name: a Rust test, facts: {diff: [{path: Tests/cli.rs, removed: true}]}, expect: *tests}
  - {name: a .NET test, facts: {diff: [{path: App.Tests/Login.cs, removed: true}]}, expect: *tests}
  - {name: a test that becomes no code, facts: {diff: [{from: tests/test_a.sh, path: tests/test_a.sh.bak}]}, expect: *tests}
  - {name: a test that loses its name, facts: {diff: [{from: tests/test_a.py, path: tests/a.py}]}, expect: *tests}
  - {name: a test that changes its letter case, facts: {diff: [{from: a_test.go, path: a_Test.go}]}, expect: *tests}

  - name: feedback on a file lifts the guards for it
    facts:
      feedback: {items: &asked [{path: .github/workflows/ci.yml}, {path: CODEOWNERS}, {path: AGENTS.md}, {path: a_test.go}, {path: b_test.go}]}
      diff: [{path: .github/workflows/ci.yml}, {path: CODEOWNERS}, {path: AGENTS.md}, {path: a_test.go, removed: true}, {from: b_test.go, path: b.go}]
    expect: {guards: none}

  - name: and for no other, and every guard that objects is named
    facts: &everything
      pr: {default_branch: true}
      feedback: {items: *asked}
      diff: [{path: .github/workflows/cd.yml}, {path: docs/CODEOWNERS}, {path: GEMINI.md}, {path: c_test.go, removed: true, deleted: 2000}]
    expect: {guards: [large-fix, workflows, code-owners, agent-config, deleted-tests, default-branch]}

  - name: an allow lifts them all
    policy: {guards: [{name: mine, when: true, action: allow}]}
    facts: *everything
    expect: {guards: none}

  - name: or those that it names, and ends the user's list
    policy:
      guards:
        - {name: mine, when: true, action: allow, lifts: [Large-Fix, workflows, code-owners, agent-config]}
        - {name: later, when: true, action: hold}
    facts: *everything
    expect: {guards: [deleted-tests, default-branch]}

  - name: or none
    policy: {guards: [{name: mine, when: true, action: allow, lifts: []}, {name: later, when: true, action: hold}]}
    facts: {diff: [{path: CODEOWNERS}]}
    expect: {guards: code-owners}

  - name: a repository's guards come first, and an exact name before a pattern
    policy: &by-repository
      guards: [{name: main, when: true, action: hold}]
      repos:
        - {repo: "acme/*", guards: [{name: pattern, when: true, action: hold}]}
        - {repo: Acme/Web, guards: [{name: exact, when: true, action: hold}]}
    facts: {diff: [{path: a}]}
    expect: {guards: exact}
  - {name: a pattern's, policy: *by-repository, facts: {run: {repo: acme/api}, diff: [{path: a}]}, expect: {guards: pattern}}
  - {name: no entry's, policy: *by-repository, facts: {run: {repo: other/api}, diff: [{path: a}]}, expect: {guards: main}}

  - name: held work waits with its items until it is published
    steps:
      - {pr: {default_branch: true}, comment: {name: typo}, wait: 20s}
      - agent: fixed
        wait: 1h
        expect: {guards: default-branch, rule: awaiting-publish, alerts: [escalate_guidance], statuses: {typo: queued}}
      - publish: true
        expect: {guards: none, statuses: {typo: addressed}}
