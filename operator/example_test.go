package operator_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/operator"
)

// One tick in assist mode, against a simulated GitHub. For the user's own pull
// requests, pass the zero Options and call Run.
func Example() {
	home, err := os.MkdirTemp("", "reviewloop-example-")
	check(err)
	defer os.RemoveAll(home)
	github, err := fixtures.NewGitHub(filepath.Join(home, "github"))
	check(err)
	defer github.Close()
	github.AddRepoWithoutGit("acme/api").OpenPR(fixtures.PRSpec{}).Inline(fixtures.Post{Body: "Close the file."})

	policy := fmt.Sprintf("github: {api_url: %q}\nwatch: {repos: [acme/api]}\ngit_pr: {review_feedback: {quiet_period: 0s}}\n", github.URL)
	check(os.WriteFile(filepath.Join(home, "policy.yaml"), []byte(policy), 0o600))

	ctx := context.Background()
	var events bytes.Buffer
	o, err := operator.Open(ctx, operator.Options{
		Env: []string{"REVIEWLOOP_HOME=" + home}, Token: fixtures.Token,
		Stdout: &events, JSON: true,
	})
	check(err)
	defer o.Close()
	check(o.Once(ctx))

	var alert struct{ Run, Intent, Next string }
	check(json.Unmarshal(events.Bytes(), &alert))
	fmt.Println(alert.Run, alert.Intent)
	fmt.Println(alert.Next)
	// Output:
	// acme/api#1 review_feedback_ready
	// reviewloop fix acme/api#1
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
