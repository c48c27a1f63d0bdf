# The built-in rules. They run after the user's, and the first match wins.
- name: blocked
  when: run.blocked != ""
  intent: escalate_blocked
  reason: "{run.blocked}"

# The last clause keeps a steady trickle of comments from postponing work for ever.
- name: feedback-ready
  when: >-
    run.complete && feedback.new > 0 && feedback.unlabelled == 0 &&
    (feedback.quiet_for >= policy.quiet_period || feedback.waited_for >= 6 * policy.quiet_period)
  intent: review_feedback_ready
  reason: new feedback is ready for the agent

- name: awaiting-publish
  when: run.awaiting_publish
  intent: escalate_guidance
  reason: the agent's work waits for your approval before it is published

- name: feedback-held
  when: feedback.held > 0
  intent: escalate_guidance
  reason: held feedback waits for your verdict
