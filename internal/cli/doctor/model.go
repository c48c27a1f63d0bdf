package doctor

import (
	"context"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/step/classify/linear"
	"github.com/reviewloop/reviewloop/policy"
)

func (e *exam) model(ctx context.Context) []Result {
	if e.policy == nil {
		return needsPolicy()
	}
	llm := e.policy.Operator.LLM
	switch {
	case llm.Mode == policy.Off:
		return found(Skipped, "operator.llm.mode is off")
	case llm.BuiltIn():
		return e.builtInModel()
	case e.operated:
		return found(Skipped, leftToOperator)
	}
	classifier := intents.NewClassifier(intents.Config{BaseURL: llm.BaseURL, Model: llm.Model, APIKey: e.Env.Get(llm.APIKeyEnv), Allowed: llm.AllowedIntents, Timeout: llm.Timeout})
	labels, err := classifier.Classify(ctx, intents.Request{Items: []intents.Item{{ID: 1, Author: "reviewer", Body: "Close this file."}}})
	switch {
	case err != nil && e.Env.Get(llm.APIKeyEnv) == "":
		return found(Failed, "%v; %s is not set: set it, or check operator.llm.base_url", err, llm.APIKeyEnv)
	case err != nil:
		return found(Failed, "%v; check operator.llm.base_url, operator.llm.model and %s", err, llm.APIKeyEnv)
	case len(labels) == 0:
		return found(Failed, "%s answers, but with no valid label: set operator.llm.model to one that can keep to a JSON schema", llm.Model)
	}
	return found(OK, "%s labelled a test comment", llm.Model)
}

func (e *exam) builtInModel() []Result {
	switch _, own, err := linear.Load(e.Home.Weights()); {
	case err != nil:
		return found(Failed, "%v", err)
	case own:
		return found(OK, "builtin, with your weights in %s", e.Home.Weights())
	}
	return found(OK, "builtin, with the shipped weights")
}
