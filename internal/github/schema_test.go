package github

import (
	"os"
	"slices"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

func TestDocumentsFitGitHubsSchema(t *testing.T) {
	path := os.Getenv("GITHUB_GRAPHQL_SCHEMA")
	if path == "" {
		t.Skip("GITHUB_GRAPHQL_SCHEMA is not set: point it at schema.graphql of the npm package @octokit/graphql-schema")
	}
	schema := loadSchema(t, path)
	documents := []string{viewerQuery, pullsQuery, sweepQuery, resolveMutation, reopenMutation, commitsQuery, editsQuery, talliesQuery, checksQuery, baseChecksQuery, outputQuery, annotationsQuery, fingerprintsQuery}
	for _, l := range []list{labelList, reviewList, commentList, threadList, resolutionList, inlineList} {
		documents = append(documents, l.document)
	}
	for _, document := range documents {
		query, problems := gqlparser.LoadQueryWithRules(schema, document, nil)
		if len(problems) > 0 {
			t.Errorf("%v in\n%s", problems, document)
			continue
		}
		checkPageSizes(t, query.Operations[0].SelectionSet)
	}
	if _, problems := gqlparser.LoadQueryWithRules(schema, `{ viewer { noSuchField } }`, nil); len(problems) == 0 {
		t.Error("the validator accepts an unknown field")
	}
}

// loadSchema drops the fields that GitHub's file declares twice, and its deprecations, which the parser refuses.
func loadSchema(t *testing.T, path string) *ast.Schema {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Name: path, Input: string(text)})
	if err != nil {
		t.Fatal(err)
	}
	for _, definition := range document.Definitions {
		seen := map[string]bool{}
		definition.Fields = slices.DeleteFunc(definition.Fields, func(field *ast.FieldDefinition) bool {
			twice := seen[field.Name]
			seen[field.Name], field.Directives = true, nil
			return twice
		})
	}
	schema, err := validator.ValidateSchemaDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// checkPageSizes covers a rule that the schema cannot state: GitHub refuses a connection without `first` or `last`.
func checkPageSizes(t *testing.T, selections ast.SelectionSet) {
	for _, selection := range selections {
		switch selection := selection.(type) {
		case *ast.InlineFragment:
			checkPageSizes(t, selection.SelectionSet)
		case *ast.Field:
			if selection.Definition.Arguments.ForName("first") != nil && selection.Arguments.ForName("first") == nil && selection.Arguments.ForName("last") == nil {
				t.Errorf("%s has no page size", selection.Name)
			}
			checkPageSizes(t, selection.SelectionSet)
		}
	}
}
