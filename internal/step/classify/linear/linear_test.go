package linear

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/policy"
)

func inForce(t testing.TB) *Weights {
	t.Helper()
	w, err := decode(shippedFile)
	if err != nil || len(shippedFile) > 1<<20 {
		t.Fatalf("the shipped weights have %d bytes: %v", len(shippedFile), err)
	}
	return w
}

func reply(body string) intents.Item { return intents.Item{Body: body, Kind: intents.Reply} }

func dropped(label intents.Label) bool {
	return label.Intent == intents.Noop && label.Confidence >= policy.Default().Operator.LLM.MinConfidence
}

func TestNoiseIsDropped(t *testing.T) {
	w := inForce(t)
	for _, body := range []string{
		"Ah, I see, that makes sense. Thanks for explaining!", "Nice, thanks for the quick turnaround :tada:", "Good catch, I've corrected it.",
		"Sorry, my mistake. I'll sort that out tomorrow.", "Merged, thank you @ana!", "No worries, thanks!", "This is a lovely simplification 🎉",
		"> Could you rename it?\n\nRenamed, thanks.", "THANKS FOR THE EXPLANATION\r\n",
		"OK, I'll squash and push tonight.", "Thanks! It will be part of 1.4.", "The conflicts have been resolved.",
	} {
		if label := w.Label(reply(body)); !dropped(label) {
			t.Errorf("%q: %+v", body, label)
		}
	}
}

func TestRequestsAndWhatCannotBeJudgedAreKept(t *testing.T) {
	w := inForce(t)
	for _, body := range []string{
		"indentation", "Thanks! The test still needs updating though.", "Thanks! The retry count is wrong.", "LGTM, but the flag is undocumented.",
		"Looks good. The handler returns 200 on failure.", "Great, thanks. The response includes the password.", "Makes sense, but then the cache is pointless.",
		"Thanks, the second argument is the size.", "Nice. This allocates on every call.", "Thanks for the fix. The other branch does the same thing.",
		"Looks good once the conflicts are gone.", "Thanks! Same for the delete endpoint.", "Good work. The lock is held during the request.",
		"I tried it and the window freezes.", "Thanks. The link points to the old repository.", "OK. The default is false in production.",
		"Thanks. I left two notes.", "Nice, a table test fits here.", "Thank you! This changes the order of the results.", "LGTM after the version bump.",
		"true by default", "the id is passed in", "we moved this to the parser", "Missed a spot", "will raise on an empty list", "comment to be updated",
		// Answers.
		"yes", "Yes please", "ok, go ahead", "Sure, do it", "@bot yep", "still broken", "No.", "Thanks, leave it as it is.", "Thanks, but no.", "Please stop.", "Thanks 👎",
		// What it cannot read.
		"Danke, aber der Test fehlt noch.", "Thanks! Falta actualizar la documentación.", "LGTM, 但是请加测试", "Спасибо", "Thanks, merci de corriger le titre",
		"`return nil`", "https://example.com/a", "![](https://example.com/a.png)", "Thanks ![](https://example.com/a.png)", "Nice\n```\npanic: boom\n```", "> thanks", "…", "@ana",
		"Thanks! https://example.com/style-guide", "Thanks! " + strings.Repeat("Great. ", 200),
	} {
		if label := w.Label(reply(body)); dropped(label) || label.Reason == "" {
			t.Errorf("%q: %+v", body, label)
		}
	}
}

func TestWhoWroteItAndWhereCounts(t *testing.T) {
	w := inForce(t)
	for item, want := range map[*intents.Item]bool{
		{Body: "Removed the check.", Kind: intents.Reply}:               true,
		{Body: "Removed the check.", Kind: intents.Inline}:              false,
		{Body: "Removed the check."}:                                    false,
		{Body: "Nice cleanup, thanks!", Kind: intents.Inline}:           true,
		{Body: "Nice cleanup, thanks!", Kind: intents.Reply, Bot: true}: false,
	} {
		if label := w.Label(*item); dropped(label) != want {
			t.Errorf("%+v: %+v", *item, label)
		}
	}
}

func TestTheReasonNamesTheWordsThatDecided(t *testing.T) {
	for body, want := range map[string]string{
		"Oh, you're right. Thanks!":    `"you're right"`,
		"Thanks, the result is empty.": `"the result is empty"`,
		"my old laptop":                "no word of thanks, agreement or completion",
	} {
		if reason := inForce(t).Label(reply(body)).Reason; !strings.Contains(reason, want) {
			t.Errorf("%q: %s", body, reason)
		}
	}
}

func TestDamagedWeightsAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weights.json")
	for want, data := range map[string][]byte{
		"unexpected end": shippedFile[:len(shippedFile)/2],
		"checksum":       bytes.Replace(shippedFile, []byte(`"shift": `), []byte(`"shift": 1`), 1),
		"format 1":       bytes.Replace(shippedFile, []byte(`"format": 2`), []byte(`"format": 1`), 1),
		"damaged":        []byte("null"),
	} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--reset") {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func examples(format string, noise bool) (all []Example) {
	for i := range 15 {
		all = append(all, Example{Item: reply(fmt.Sprintf(format, i)), Noise: noise})
	}
	return all
}

func TestAdaptingLearnsATeamsNoiseTheSameWayEachTime(t *testing.T) {
	verdicts := slices.Concat(examples("Smoke run %d on the rig.", true), examples("Line %d is too long.", false))
	first, err := Train(t.Context(), verdicts, inForce(t), true)
	if err != nil || first.HeldOut != (Score{Dropped: 15}) || first.InForce != (Score{}) || first.LosesMore() {
		t.Fatalf("%+v, %v", first, err)
	}
	slices.Reverse(verdicts)
	second, err := Train(t.Context(), verdicts, inForce(t), true)
	if err != nil || !bytes.Equal(first.Weights.Encode(), second.Weights.Encode()) {
		t.Errorf("other weights the second time: %v", err)
	}
}

func TestLabelsThatTeachItToDropRequestsLoseMore(t *testing.T) {
	var wrong []Example
	for line := range strings.Lines(strings.Split(examplesFile, "[noise]")[0]) {
		wrong = append(wrong, Example{Item: reply(line), Noise: true})
	}
	training, err := Train(t.Context(), append(wrong, examples("Why %d?", false)...), inForce(t), false)
	if err != nil || !training.LosesMore() {
		t.Errorf("%+v, %v", training, err)
	}
}

func BenchmarkLabel(b *testing.B) {
	const sentence = "Thanks for the review, I've updated the parser and the tests pass on my machine now. "
	for name, body := range map[string]string{"usual": sentence, "longest": strings.Repeat(sentence, longestComment/len(sentence))} {
		b.Run(name, func(b *testing.B) {
			w := inForce(b)
			for b.Loop() {
				w.Label(reply(body))
			}
		})
	}
}
