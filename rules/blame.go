package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxBlamed is how many files or folders are named.
const maxBlamed = 5

// Blame names the first few files for which a guard matched, and counts the rest. They are those that
// meet its condition each by itself. If the others meet it together, as with a limit on size, the largest follow.
func (s *GuardSet) Blame(name string, f *GuardFacts, files []File, now time.Time) (named []string, more int) {
	at := slices.IndexFunc(s.guards, func(guard compiledGuard) bool { return guard.Name == name })
	if at < 0 {
		return nil, 0
	}
	m := borrowMachine()
	defer m.release()
	// The files share one budget, or a costly guard would be paid for once for each.
	budget, part := budgetFor(&f.Diff), *f
	meets := func(files []File) bool {
		part.Diff = DiffOf(files, f.Feedback.Items)
		matched, _ := m.testWithin(budget, s.guards[at].condition, m.guardEnv(&part, now))
		budget -= m.meter.spent
		return matched
	}

	var others []File
	for i, file := range files {
		switch {
		case !meets(files[i : i+1]):
			others = append(others, file)
		case len(named) < maxBlamed:
			named = append(named, file.String())
		default:
			more++
		}
	}
	if budget = budgetFor(&f.Diff); len(named) > 0 && !meets(others) {
		return named, more
	}
	for len(others) > 0 && len(named) < maxBlamed {
		var largest string
		largest, others = takeLargest(others)
		named = append(named, largest)
	}
	return named, more + len(others)
}

// String is the file's path, after the one that it had if it was renamed.
func (f File) String() string {
	if f.From != "" {
		return f.From + " → " + f.Path
	}
	return f.Path
}

// weight is a file's size in lines, so that a binary and an empty file have one too.
func (f File) weight() int {
	const bytesPerLine = 40
	return 1 + f.Deleted + max(f.Added, f.Bytes/bytesPerLine)
}

// takeLargest names the largest file, or else the folder in which many small ones add up, and returns the other files.
func takeLargest(files []File) (name string, others []File) {
	within, folder := files, ""
	for {
		entries, weights, total := map[string][]File{}, map[string]int{}, 0
		for _, file := range within {
			entry := file.Path
			if slash := strings.IndexByte(entry[len(folder):], '/'); slash >= 0 && len(within) > maxBlamed {
				entry = entry[:len(folder)+slash+1]
			}
			entries[entry] = append(entries[entry], file)
			weights[entry] += file.weight()
			total += file.weight()
		}
		largest := slices.MaxFunc(slices.Collect(maps.Keys(weights)), func(a, b string) int {
			return cmp.Or(weights[a]-weights[b], strings.Compare(b, a))
		})
		switch {
		case folder != "" && len(within) > maxBlamed && weights[largest] <= total/2:
			others = slices.DeleteFunc(slices.Clone(files), func(f File) bool { return strings.HasPrefix(f.Path, folder) })
			return count(len(within), "file") + " in " + folder, others
		case !strings.HasSuffix(largest, "/"):
			return entries[largest][0].String(), slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.Path == largest })
		}
		within, folder = entries[largest], largest
	}
}
