package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
)

var isTestFunction = expr.Function("isTest", func(args ...any) (any, error) { return isTest(args[0].(string)), nil }, new(func(string) bool))

var (
	codeExtensions = strings.Fields(`.bash .c .cc .cjs .clj .cpp .cs .cts .cxx .dart .erl .ex .exs .fs .go .groovy .hs .java .jl
		.js .jsx .kt .lua .m .mjs .ml .mm .mts .php .pl .ps1 .py .r .rb .robot .rs .scala .sh .swift .ts .tsx .vb .zig`)
	testFolders = strings.Fields("test tests __tests__ spec specs e2e unittest unittests androidtest integrationtest")

	// testName is tried on a name without its extension. A bare suffix needs its capital, or Latest would be a test.
	testName = regexp.MustCompile(`(?i:^tests?$|^test[_-]|[_.-](?:(?:unit)?tests?|spec|cy)$)|(?:Tests?|TESTS?)$`)
)

// isTest reports whether a path is that of a test, in the usual layouts of the major languages. Data that tests read is none.
func isTest(name string) bool {
	folders, file := path.Split(name)
	stem, extension := strings.TrimSuffix(file, path.Ext(file)), strings.ToLower(path.Ext(file))
	switch {
	case extension == ".go": // The name is all that Go goes by.
		return strings.HasSuffix(strings.ToLower(stem), "_test")
	case extension == ".bats" || extension == ".feature" || extension == ".t":
		return true
	case !slices.Contains(codeExtensions, extension):
		return false
	}
	return testName.MatchString(stem) || slices.ContainsFunc(strings.Split(folders, "/"), func(folder string) bool {
		return slices.Contains(testFolders, strings.ToLower(folder)) || strings.HasSuffix(folder, "Tests") || strings.HasSuffix(strings.ToLower(folder), ".tests")
	})
}
