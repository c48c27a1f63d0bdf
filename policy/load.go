package policy

import (
	_ "embed" // For the defaults.
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/knadh/koanf/v2"
)

const maxFileBytes = 256 << 10

//go:generate go test -run TestTheReferenceIsCurrent . -update

//go:embed defaults.yaml
var defaultsYAML []byte

// defaults goes through the same reader as a user's file.
var defaults = sync.OnceValue(func() layer {
	r := newReader("defaults.yaml", nil)
	values := r.read(defaultsYAML)
	if err := r.err(); err != nil {
		panic(err)
	}
	return values
})

// Default returns the policy that applies when there is no file.
func Default() *Policy {
	p, err := Parse(nil, "")
	if err != nil {
		panic(err)
	}
	return p
}

// Load reads a policy file. The error for a missing file matches
// fs.ErrNotExist, and that for a bad one is an *Error.
func Load(path string, options ...Option) (*Policy, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(data, path, options...)
}

// Parse reads a policy from YAML or JSON; no content gives the defaults. The
// filename is for messages and relative paths. Its error is an *Error.
func Parse(data []byte, filename string, options ...Option) (*Policy, error) {
	r := newReader(filename, merge(defaults()))
	for _, option := range options {
		option(r)
	}
	file := r.read(data)
	environment, strays := r.readEnvironment(merge(file))
	merged := merge(defaults(), file, environment)

	p := &Policy{blank: file == nil, values: merged.Raw(), provenance: r.provenance}
	decode(merged, p)
	p.overrides = newOverrides(merged, file)
	r.complete(p)
	r.checkStrays(p, strays)
	if err := r.err(); err != nil {
		return nil, err
	}
	p.warnings = r.warnings(p)
	return p, nil
}

// readFile stops just past the size limit, which Parse then reports.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	return data, nil
}

// layer holds the settings from one source, nested by section and already of
// the schema's types. It is a koanf provider.
type layer map[string]any

// Read returns the settings.
func (l layer) Read() (map[string]any, error) { return l, nil }

// ReadBytes is never called: a layer needs no parser.
func (l layer) ReadBytes() ([]byte, error) { return nil, os.ErrInvalid }

// merge lays each layer over those before it, key by key. A list replaces a list.
func merge(layers ...layer) *koanf.Koanf {
	merged := koanf.New(".")
	for _, l := range layers {
		// Loading adopts nested maps, and a later load would write into them.
		own := koanf.New(".")
		must(own.Load(l, nil))
		must(merged.Merge(own))
	}
	return merged
}

func decode(merged *koanf.Koanf, into any) {
	must(merged.UnmarshalWithConf("", into, koanf.UnmarshalConf{Tag: "yaml"}))
}

// must is for steps that cannot fail, since the reader lets only well-typed values into a layer.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
