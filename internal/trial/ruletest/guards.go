package ruletest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/rules"
)

// maxChangedFiles bounds the diff of one fix.
const maxChangedFiles = 20_000

// fileChange is what a fix does to a file, or to Count files that are numbered at the * in their paths.
type fileChange struct {
	place
	Path    string `yaml:"path"`
	From    string `yaml:"from"`
	Added   int    `yaml:"added"`
	Deleted int    `yaml:"deleted"`
	Bytes   int    `yaml:"bytes"`
	Binary  bool   `yaml:"binary"`
	New     bool   `yaml:"new"`
	Removed bool   `yaml:"removed"`
	Count   *int   `yaml:"count"`
}

func (r *reader) checkDiff(diff []*fileChange) {
	total := 0
	for _, change := range diff {
		count := 1
		switch set(&count, change.Count); {
		case change.Path == "":
			r.fail(change.line, "the changed file has no path; add one")
		case change.Count != nil && (count == 0 || !strings.Contains(change.Path, "*")):
			r.fail(change.line, `count takes a number from 1 up, and a * in the path for it, as in {path: "dist/*.js", count: 100}`)
		case count > maxChangedFiles-total:
			r.fail(change.line, "the diff has more than the limit of %d files; lower the count", maxChangedFiles)
		default:
			total += count
		}
	}
}

func filesOf(diff []*fileChange) (files []rules.File) {
	for _, c := range diff {
		file := rules.File{Path: c.Path, From: c.From, Added: c.Added, Deleted: c.Deleted, Bytes: c.Bytes, Binary: c.Binary, New: c.New, Removed: c.Removed}
		if c.Count == nil {
			files = append(files, file)
			continue
		}
		for i := range *c.Count {
			number := strconv.Itoa(i + 1)
			file.Path, file.From = strings.ReplaceAll(c.Path, "*", number), strings.ReplaceAll(c.From, "*", number)
			files = append(files, file)
		}
	}
	return files
}

// judgement is what the guards saw and said. The zero value stands for no fix.
type judgement struct {
	facts *rules.GuardFacts
	at    time.Time
	trace rules.GuardTrace
}

func judge(guards *rules.GuardSet, facts *rules.GuardFacts, now time.Time) judgement {
	return judgement{facts, now, guards.Judge(facts, now)}
}

// failures lists the guards that failed. They hold a fix, so a test of a hold would pass by accident.
func (j judgement) failures() (failures []string) {
	for _, step := range j.trace {
		if step.Result == rules.Failed {
			failures = append(failures, fmt.Sprintf("the guard %s failed: %s", step.Name, step.Error))
		}
	}
	return failures
}

func (f *Failure) compareGuards(want *[]string, got judgement) {
	if want == nil {
		return
	}
	names := slices.DeleteFunc(slices.Clone(*want), func(name string) bool { return strings.EqualFold(name, none) })
	f.compareLists("guards", &names, got.trace.Holding())
}

func (f *Failure) traceGuards(j judgement) {
	for _, step := range j.trace {
		var values []string
		if step.Ran() {
			for _, name := range rules.Reads(step.When) {
				values = append(values, name+" = "+j.facts.Value(name, j.at))
			}
		}
		f.Trace = append(f.Trace, strings.TrimSuffix(fmt.Sprintf("%-9s  guard %s: %s", step.Result, step.Name, strings.Join(values, ", ")), ": "))
	}
}
