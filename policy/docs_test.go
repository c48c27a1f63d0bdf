package policy

import (
	"os"
	"strings"
	"testing"
)

func TestEveryKeyHasADefaultAndIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	known := merge(defaults())
	for _, k := range schema.descendants() {
		if k.children == nil && !strings.Contains(k.path, "[]") && !known.Exists(k.path) {
			t.Errorf("%s has no default", k.path)
		}
		if k.children == nil && !strings.Contains(string(page), k.name+"`") {
			t.Errorf("%s is not in docs/policy.md", k.path)
		}
	}
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		if p, err := Parse([]byte(example), "example"); err != nil || p.Warnings() != nil {
			t.Errorf("the example\n%s is refused or doubted: %v", example, err)
		}
	}
}
