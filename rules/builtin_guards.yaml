# The built-in guards. They run after the user's, and every one that matches is reported.
- name: large-fix
  when: diff.files > 50 || diff.added + diff.deleted > 1500 || diff.bytes > 2_000_000
  action: hold
  reason: it changes {diff.size}

- name: workflows
  when: >-
    any(diff.unrelated_paths, glob(lower(#), ".github/{workflows,actions}/**", "**/action.{yml,yaml}"))
  action: hold
  reason: it changes a workflow or an action that no feedback is about

- name: code-owners
  when: >-
    any(diff.unrelated_paths, glob(lower(#), "codeowners", "{.github,docs}/codeowners"))
  action: hold
  reason: it changes who must review, which no feedback is about

# A page such as docs/agents.md is about agents, not for them.
- name: agent-config
  when: >-
    any(diff.unrelated_paths,
    glob(lower(#), "**/{agents,agents.override,claude,claude.local,gemini}.md") &&
    !glob(#, "**/{doc,docs}/**/{agents,claude,gemini}.md") ||
    glob(lower(#), "**/.{agents,claude,codex,cursor,gemini,opencode,reviewloop}/**",
    "**/.{mcp.json,cursorrules,cursorignore}", ".vscode/mcp.json", "**/opencode.{json,jsonc}",
    ".github/copilot-instructions.md", ".github/{agents,copilot,hooks,instructions,prompts,skills}/**",
    "**/{reviewloop,.reviewloop}.{yml,yaml}"))
  action: hold
  reason: it changes the configuration of an agent or of reviewloop, which no feedback is about

# A runner stops finding a test whose name changes its letter case, or loses the word test, even in a folder of tests.
- name: deleted-tests
  when: >-
    any(diff.removed_paths, isTest(#) && # in diff.unrelated_paths) ||
    any(diff.renames, isTest(.from) && (!isTest(.to) || lower(.from) == lower(.to) ||
    glob(lower(.from), "**/*{test,spec}*") && !glob(lower(.to), "**/*{test,spec}*")) && .from in diff.unrelated_paths)
  action: hold
  reason: it removes tests that no feedback is about

- name: default-branch
  when: pr.default_branch
  action: hold
  reason: it would be pushed to {pr.branch}, which is the default branch
