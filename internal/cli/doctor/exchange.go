package doctor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/home"
)

// The doctor and the operator talk through files in the private home, which works with the
// server off and whatever the length of the home's path. NAME.ask is removed by the operator
// that takes it up, and NAME.answer by the doctor that reads it.
const (
	askSuffix, answerSuffix = ".ask", ".answer"

	lookEvery = time.Second
	// abandonedAfter is the age at which a file counts as left behind by a doctor that was killed.
	abandonedAfter = time.Minute
)

func (d Doctor) exchange() string { return filepath.Join(d.Home.State, "doctor") }

// ask has the running operator examine itself.
func (d Doctor) ask(ctx context.Context, request Request) []Result {
	name := filepath.Join(d.exchange(), rand.Text())
	defer os.Remove(name + askSuffix)
	defer os.Remove(name + answerSuffix)
	if err := writeJSON(name+askSuffix, request); err != nil {
		return one("operator", Failed, "cannot be asked (%v): free some space, and make the folder writable", err)
	}
	// The database, the token and the search come before the repositories.
	takeBy, answerBy := time.Now().Add(request.Timeout+lookEvery), time.Now().Add((reposTimeouts+4)*request.Timeout+lookEvery)
	for ; ctx.Err() == nil && time.Now().Before(answerBy); time.Sleep(50 * time.Millisecond) {
		var results []Result
		if data, err := os.ReadFile(name + answerSuffix); err == nil && json.Unmarshal(data, &results) == nil {
			return results
		}
		if !d.operatorRunning() {
			return one("operator", Warning, "has ended meanwhile: run `reviewloop doctor` again")
		}
		if time.Now().After(takeBy) && os.Remove(name+askSuffix) == nil {
			break
		}
	}
	return one("operator", Failed, "runs but does not answer: unless it was started with --once, restart it")
}

// Answer examines this process's surroundings for each doctor that asks, until ctx ends.
func (d Doctor) Answer(ctx context.Context, log *slog.Logger) {
	for clock.Sleep(ctx, lookEvery) == nil {
		entries, _ := os.ReadDir(d.exchange()) // The first doctor makes the folder.
		for _, entry := range entries {
			path := filepath.Join(d.exchange(), entry.Name())
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
				_ = os.Remove(path)
			} else if name, asked := strings.CutSuffix(path, askSuffix); asked {
				if err := d.answer(ctx, name); err != nil {
					log.Warn("could not answer `reviewloop doctor`", "error", err)
				}
			}
		}
	}
}

func (d Doctor) answer(ctx context.Context, name string) error {
	data, err := os.ReadFile(name + askSuffix)
	if removeErr := os.Remove(name + askSuffix); err != nil || removeErr != nil {
		return nil //nolint:nilerr // The doctor has given up, or will say that it had no answer.
	}
	var request Request
	if err := json.Unmarshal(data, &request); err != nil {
		return err
	}
	results := d.examineSelf(ctx, request)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The checks were cut short, and the doctor sees the operator end.
	}
	return writeJSON(name+answerSuffix, results)
}

// writeJSON makes a file appear whole.
func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return home.WriteFile(path, data, 0o600)
}
