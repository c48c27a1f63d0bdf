package github

import (
	"os"
	"testing"

	"github.com/vektah/gqlparser/v2"
)

func TestReactionsFitGitHubsSchema(t *testing.T) {
	path := os.Getenv("GITHUB_GRAPHQL_SCHEMA")
	if path == "" {
		t.Skip("GITHUB_GRAPHQL_SCHEMA is not set: point it at schema.graphql of the npm package @octokit/graphql-schema")
	}
	schema := loadSchema(t, path)
	for _, document := range []string{reactMutation, reactionsQuery} {
		if _, problems := gqlparser.LoadQueryWithRules(schema, document, nil); len(problems) > 0 {
			t.Errorf("%v in\n%s", problems, document)
		}
	}
}
