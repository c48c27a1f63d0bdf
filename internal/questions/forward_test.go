package questions

import (
	"errors"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

func forward(t *testing.T, operator Client) rig {
	job := rig{T: t, Client: Client{home.Home{State: t.TempDir()}}}
	forwarder, err := Forward(job.Home, operator, "acme/api#1")
	must(t, err)
	t.Cleanup(func() { must(t, forwarder.Close()) })
	return job
}

func TestAJobCanOnlyAskAndOnlyForItsRun(t *testing.T) {
	operator := serve(t, t.TempDir(), time.Hour)
	client := forward(t, operator.Client).raw()
	client.send(`{"type":"permission_request","requestId":7,"run":"acme/api#2","acknowledge":true,"tool_name":"Bash","input":{}}`)
	client.expect(`{"type":"waiting","requestId":7,`)
	q := <-operator.asked
	if q.Run != "acme/api#1" {
		t.Errorf("asked for %s", q.Run)
	}
	for _, line := range []string{`{"type":"list_request"}`, `{"type":"watch_request"}`, `{"type":"answer_request","approved":true,"id":"` + q.ID + `"}`} {
		client.send(line)
		client.expect(`{"type":"error","code":"bad_request","error":"a job in the sandbox can only ask"}`)
	}
	must(t, operator.Answer(t.Context(), q.ID, Answer{}))
	client.expect(`{"type":"permission_response","requestId":7,"approved":false}`)

	client.send(aReview)
	<-operator.asked
	must(t, client.conn.Close())
	for waiting := []Question{q}; len(waiting) > 0; time.Sleep(10 * time.Millisecond) { // Until it is withdrawn.
		var err error
		waiting, err = operator.List(t.Context())
		must(t, err)
	}
}

func TestAJobLearnsThatThereIsNoOperator(t *testing.T) {
	job := forward(t, Client{home.Home{State: t.TempDir()}})
	if _, err := job.Ask(t.Context(), Question{Kind: Feedback, Text: "Rename x?"}); !errors.Is(err, ErrNoOperator) {
		t.Errorf("got %v", err)
	}
}
