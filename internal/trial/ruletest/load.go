package ruletest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

const maxFileBytes = 1 << 20

// Policies says which policy the cases are about. A case that has its own keeps it.
type Policies struct {
	// Override replaces the policy that the file names.
	Override *policy.Policy
	// Fallback is called if there is no other.
	Fallback func() (*policy.Policy, error)
}

// Load reads a file of cases and their policies. Its error lists every mistake with its line.
func Load(path string, policies Policies) (*File, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path}
	var doc document
	if root := r.parse(data); root != nil {
		r.decode(root, reflect.ValueOf(&doc).Elem(), key{name: "the file"})
	}
	if r.mistakes == nil && len(doc.Tests) == 0 {
		r.fail(1, "there are no tests; list them under tests:")
	}
	if r.mistakes == nil {
		err = r.attachPolicies(doc, policies)
	}
	if err == nil && r.mistakes == nil {
		r.check(doc.Tests)
	}
	if r.mistakes != nil {
		err = errors.New(strings.Join(r.mistakes, "\n"))
	}
	if err != nil {
		return nil, err
	}
	return &File{Path: path, Cases: doc.Tests}, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the tests: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the tests: %w", err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it", path, maxFileBytes>>20)
	}
	return data, nil
}

func (r *reader) parse(data []byte) (root *yaml.Node) {
	if data = safetext.Decode(data); !utf8.Valid(data) || bytes.ContainsRune(data, 0) {
		r.fail(1, "the file is not plain UTF-8 text; save it as UTF-8")
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			match := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
			line, _ := strconv.Atoi(match[1])
			r.fail(max(line, 1), "not valid YAML at or below this line: %.200s; indent with spaces, and check the quotes and brackets", match[2])
			return nil
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			r.fail(document.Line, "a second document starts here; remove the --- and join the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (r *reader) attachPolicies(doc document, policies Policies) (err error) {
	shared := policies.Override
	if shared == nil && doc.Policy != nil {
		shared = r.policy(doc.Policy)
	} else if shared == nil && slices.ContainsFunc(doc.Tests, func(c *Case) bool { return c.Policy == nil }) {
		shared, err = policies.Fallback()
	}
	for _, c := range doc.Tests {
		if c.policy = shared; c.Policy != nil {
			c.policy = r.policy(c.Policy)
		}
	}
	return err
}

// policy loads the file that a node names, relative to the tests, or reads the node itself as a policy.
func (r *reader) policy(node *yaml.Node) *policy.Policy {
	if node.Kind == yaml.ScalarNode {
		path := node.Value
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(r.path), path)
		}
		p, err := policy.Load(path)
		if err != nil {
			r.fail(node.Line, "%v", err)
		}
		return p
	}
	expanded := r.expand(node)
	if r.tooLarge() {
		return nil
	}
	text, err := yaml.Marshal(expanded)
	if err != nil {
		r.fail(node.Line, "policy: %v", err)
		return nil
	}
	p, err := policy.Parse(text, "the policy given here")
	if err != nil {
		r.fail(node.Line, "%v", err)
	}
	return p
}

// expand copies a node without its aliases, whose anchors may lie outside it.
func (r *reader) expand(node *yaml.Node) *yaml.Node {
	if node = r.resolve(node); node == nil {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	copied := *node
	copied.Anchor, copied.Content = "", nil
	copied.HeadComment, copied.LineComment, copied.FootComment = "", "", "" // No limit counts them.
	for _, child := range node.Content {
		copied.Content = append(copied.Content, r.expand(child))
	}
	return &copied
}
