package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/store"
)

// hostQuestions opens the socket on which agents ask and the user answers. The loop works without it.
func (o *Operator) hostQuestions() {
	var err error
	o.questions, err = questions.Listen(questions.Config{
		Home: o.core.Home, Wait: o.questionWait, Secrets: o.core.Secrets, Asked: o.alertQuestion, Log: o.core.Log,
	})
	if err != nil {
		o.core.Log.Error("agents cannot ask you anything; put reviewloop's home on a local disk, and restart", "error", err)
	}
}

func (o *Operator) questionWait(q questions.Question) time.Duration {
	waits := o.core.Policy().PermissionsMCP
	if q.Kind == questions.Feedback && waits.ReviewFeedbackTimeout > 0 {
		return waits.ReviewFeedbackTimeout
	}
	return waits.Timeout
}

func (o *Operator) alertQuestion(ctx context.Context, q questions.Question) {
	const excerptRunes = 300
	alert := feedback.Alert{
		Time: o.core.Now(), Run: q.Run, Intent: string(intents.EscalateGuidance), Next: "reviewloop answer --id " + q.ID,
		Message: fmt.Sprintf("an agent waits %s for %s: “%s”", decide.Span(q.Deadline.Sub(q.AskedAt)), q.Kind.Wanted(), safetext.Line(q.Text, excerptRunes)),
	}
	if q.Run != "" {
		if state, err := o.core.FindRun(ctx, q.Run); err == nil {
			alert.Title, alert.URL = state.Run.PR.Title, state.Run.PR.URL
		}
	}
	// A question does not outlive the operator, so its alert is cleared as soon as it is raised.
	cause := store.NoticePrefix + "question " + q.ID
	_, err := o.core.Store.RaiseAlert(ctx, cause, alert)
	for _, lane := range o.lanes {
		lane.due.raise()
	}
	if err == nil {
		_, err = o.core.Store.ClearAlert(ctx, cause, nil)
	}
	_ = o.logged(ctx, "could not alert for a question, which `reviewloop answer` shows", err)
}
