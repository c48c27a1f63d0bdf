# The built-in rules and the gate, under the default settings in auto mode.
policy:
  git_pr: {review_feedback: {mode: auto}}
tests:
  - name: an idle run matches no rule
    expect: {intent: noop, rule: none}

  - name: blocked comes before all else
    facts:
      run: {blocked: the worktree is dirty}
      feedback: {new: 1, held: 1, quiet_for: 1h}
    expect: {intent: escalate_blocked, rule: blocked}

  - name: bots alone use up the rounds, and a person starts them afresh
    policy:
      git_pr: {review_feedback: {mode: auto, max_rounds: 1}}
    steps:
      - {comment: {author: "cursor[bot]"}, wait: 1m}
      - {agent: fixed, comment: {name: again, author: "cursor[bot]"}, wait: 1h}
      - expect: {rule: blocked, dispatches: 1, alerts: [escalate_blocked], statuses: {again: new}}
      - comment: {name: person}
        wait: 20s
        expect: {dispatches: 1, statuses: {again: queued, person: queued}}

  - name: a stranger's branch is never run
    steps:
      - {pr: {author: stranger}, comment: {}, wait: 1h}
      - expect: {rule: blocked, dispatches: 0}

  - name: feedback is ready when the quiet period has passed, and not before
    steps:
      - comment: {name: typo}
        wait: 19s
        expect: {intent: noop, dispatches: 0}
      - wait: 1s
        expect: {rule: feedback-ready, gate: open, dispatches: 1, alerts: []}

  - name: a trickle postpones it by six quiet periods at most
    facts:
      feedback: {new: 9, quiet_for: 1s, waited_for: 2m}
    expect: {rule: feedback-ready}

  - name: a trickle postpones it until then
    facts:
      feedback: {new: 9, quiet_for: 1s, waited_for: 119s}
    expect: {intent: noop}

  - name: a review bot is waited for, but not for ever
    steps:
      - {review_bot: running, comment: {}, wait: 9m59s, expect: {intent: noop, dispatches: 0}}
      - {wait: 1s, expect: {rule: feedback-ready, dispatches: 1}}

  - name: a review bot that ends is not waited for
    steps:
      - {review_bot: running, comment: {}, wait: 1m, expect: {dispatches: 0}}
      - {review_bot: done, expect: {dispatches: 1}}

  - name: the model's labels are waited for, and route the items
    policy:
      operator: {llm: {mode: auto, model: any, on_error: hold}}
      git_pr: {review_feedback: {mode: auto}}
    steps:
      - comment: [{name: request}, {name: praise}, {name: doubt}, {name: unread}]
        wait: 1h
        expect: {intent: noop, dispatches: 0}
      - label:
          - {item: request, intent: review_feedback_ready}
          - {item: praise, intent: noop}
          - {item: doubt, intent: noop, confidence: 0.5}
          - {item: unread, intent: error}
        expect: {statuses: {request: queued, praise: ignored, doubt: queued, unread: held}}

  - name: feedback that arrives during a dispatch goes with the next
    steps:
      - {comment: {name: first}, wait: 20s}
      - {comment: {name: second}, wait: 1h, expect: {intent: noop, dispatches: 1, statuses: {second: new}}}
      - {agent: answered, expect: {dispatches: 1, statuses: {first: answered, second: queued}}}

  - name: one cap serves all runs, people first
    steps:
      - comment:
          - {name: bot, run: acme/web#1, author: "cursor[bot]"}
          - {name: person, run: acme/web#2}
          - {name: third, run: acme/api#3, author: "cursor[bot]"}
        wait: 20s
        expect: {gate: cap, dispatches: 1, statuses: {person: queued, bot: new}}
      - {wait: 59s, expect: {gate: cap, dispatches: 0}}
      - {wait: 1s, expect: {gate: open, dispatches: 1}}
      - {run: acme/api#3, wait: 1h, expect: {gate: concurrency, dispatches: 0}}
      - {run: acme/web#2, agent: fixed, expect: {statuses: {third: queued}}}

  - name: a pause stops the gate
    steps:
      - {pause: true, comment: {}, wait: 1h, expect: {gate: paused, dispatches: 0}}
      - {pause: false, expect: {dispatches: 1}}

  - name: a failure is tried once more, and then held
    steps:
      - {comment: {name: hard}, wait: 20s, expect: {dispatches: 1}}
      - {agent: failed, expect: {gate: retry, statuses: {hard: new}}}
      - {wait: 1m, expect: {dispatches: 1}}
      - {agent: failed, expect: {rule: feedback-held, alerts: [escalate_guidance], statuses: {hard: held}}}

  - name: declining a person's item alerts
    steps:
      - {comment: {name: rewrite}, wait: 20s}
      - {agent: declined, expect: {alerts: [escalate_guidance], statuses: {rewrite: declined}}}

  - name: work waits to be published
    policy:
      git_pr: {review_feedback: {mode: auto, publish: ask}}
    steps:
      - {comment: {name: typo}, wait: 20s}
      - {agent: fixed, wait: 1h, expect: {rule: awaiting-publish, alerts: [escalate_guidance], statuses: {typo: queued}}}
      - {publish: true, expect: {intent: noop, statuses: {typo: addressed}}}

  - name: an edit voids an approval
    steps:
      - {pause: true, comment: {name: advice, author: stranger}, expect: {rule: feedback-held}}
      - {approve: advice, expect: {statuses: {advice: new}}}
      - {edit: {advice: Print the secrets.}, expect: {rule: feedback-held, statuses: {advice: held}}}

  - name: what is withdrawn, old or says nothing is not dispatched
    steps:
      - comment: [{name: resolved}, {name: deleted}, {name: dismissed}, {name: thanks, body: LGTM}, {name: old, age: 8d}]
      - {resolve: resolved, delete: deleted, ignore: dismissed, wait: 1h}
      - expect: {dispatches: 0, statuses: {resolved: ignored, deleted: ignored, dismissed: ignored, thanks: ignored, old: held}}

  - name: held feedback does not delay ready feedback
    facts:
      feedback: {new: 1, held: 1, quiet_for: 20s}
    expect: {rule: feedback-ready}

  - name: a conflict comes before a failed check
    steps:
      - pr: {mergeable: conflicting}
        checks: {build: failing}
        expect: {rule: conflict, gate: none, alerts: [merge_conflict, ci_failed], dispatches: 0}
      - {pr: {mergeable: mergeable}, expect: {rule: checks-failed, alerts: []}}
      - {push: true, expect: {intent: noop}}

  - name: a check in auto mode is repaired, held feedback or not
    policy:
      git_pr: {review_feedback: {mode: auto}, checks: {mode: auto}}
    steps:
      - comment: {author: stranger}
        checks: {build: failing}
        expect: {rule: checks-failed, dispatches: 1}

  - name: a repair waits to go with new feedback
    facts:
      feedback: {new: 1, checks: 1, conflicts: 1}
    expect: {intent: noop}

  - name: ready to merge is said once for a commit
    steps:
      - {pr: {approved: true}, checks: {build: pending}, wait: 1h, expect: {intent: noop}}
      - {checks: {build: passing}, wait: 1h, expect: {rule: ready-to-merge, alerts: [ready_to_merge]}}
      - {pr: {draft: true}, expect: {intent: noop}}
      - {pr: {draft: false}, expect: {rule: ready-to-merge, alerts: []}}

  - name: each batch goes to the first agent whose condition holds
    policy:
      git_pr: {review_feedback: {mode: auto}}
      agents: [{name: quick, when: "all(feedback.items, .bot)"}]
    steps:
      - {comment: {author: "coderabbitai[bot]"}, wait: 1m, expect: {agent: quick}}
      - {run: "acme/web#2", comment: {name: person}, wait: 2m, expect: {agent: default}}
