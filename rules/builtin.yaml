# The built-in rules. They run after the user's, and the first match wins.
- name: blocked
  when: run.blocked != ""
  intent: escalate_blocked
  reason: "{run.blocked}"

# Both waits are bounded, so that neither a trickle of comments nor a hung bot postpones work for ever.
- name: feedback-ready
  when: >-
    run.complete && feedback.new > 0 && feedback.unlabelled == 0 &&
    (feedback.quiet_for >= policy.quiet_period || feedback.waited_for >= 6 * policy.quiet_period) &&
    (!pr.bot_reviewing || pr.bot_reviewing_for >= policy.bot_wait)
  intent: review_feedback_ready
  reason: new feedback is ready for the agent

- name: awaiting-publish
  when: run.awaiting_publish
  intent: escalate_guidance
  reason: the agent's work waits for your approval before it is published

# Held items alert in any case, and must not keep the agent from a repair.
- name: feedback-held
  when: feedback.held > 0 && feedback.auto_repairs == 0
  intent: escalate_guidance
  reason: held feedback waits for your verdict

# While there is new feedback, or a bot is about to give some, a repair waits to go out with it.
- name: conflict
  when: >-
    run.complete && feedback.conflicts > 0 && feedback.new == 0 &&
    (!pr.bot_reviewing || pr.bot_reviewing_for >= policy.bot_wait)
  intent: merge_conflict
  reason: the branch conflicts with its base

- name: checks-failed
  when: >-
    run.complete && feedback.checks > 0 && feedback.new == 0 &&
    (!pr.bot_reviewing || pr.bot_reviewing_for >= policy.bot_wait)
  intent: ci_failed
  reason: a check has failed

- name: ready-to-merge
  when: >-
    run.complete && pr.approved && pr.green && pr.mergeable == "mergeable" && !pr.draft &&
    feedback.new == 0 && feedback.held == 0 && feedback.objections == 0 && !feedback.more
  intent: ready_to_merge
  reason: approved, green and mergeable, with no open feedback
