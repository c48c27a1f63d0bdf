package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/home"
)

// Serve keeps an operator and its page running on simulated reviews until ctx ends, and leaves nothing behind.
func Serve(ctx context.Context, options Options) (err error) {
	s := &stage{Options: options}
	defer func() {
		if ctx.Err() != nil {
			err = nil // Ctrl-C is how it is meant to end.
		}
		s.stopOperator()
		s.stopAgents(context.WithoutCancel(ctx))
		err = errors.Join(err, s.strike())
	}()
	if err := s.build(); err != nil {
		return err
	}
	if err := s.buildBusyDay(); err != nil {
		return err
	}
	s.say(whatIsReal)
	if err := s.startOperator(ctx); err != nil {
		return err
	}
	link, err := s.signInLink(ctx)
	if err != nil {
		return err
	}
	s.heading("The page is at:")
	s.quote(link)
	s.say(fmt.Sprintf("That address signs one browser in. For another: REVIEWLOOP_HOME=%q reviewloop open", s.dir))
	s.heading("To give commands from a second terminal:")
	s.quote(fmt.Sprintf("export REVIEWLOOP_HOME=%q GIT_CONFIG_GLOBAL=%q GH_ENTERPRISE_TOKEN=%s", s.dir, s.gitConfig(), fixtures.Token))
	s.say("Ctrl-C ends the demo, and removes all of it.\n")
	for s.output.Scan() {
		s.quote(s.output.Text())
	}
	// Ctrl-C reaches the operator too, which may end a moment before ctx does.
	if s.operator.Wait() == nil {
		return nil
	}
	return fmt.Errorf("the demo's operator ended early:\n%s", &s.operatorLog)
}

func (s *stage) signInLink(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("the demo's operator serves no page after 30 seconds"))
	defer cancel()
	var link []byte
	err := waitFor(ctx, func() bool {
		link, _ = s.command(ctx, "open", "--print").Output()
		return bytes.HasPrefix(link, []byte("http"))
	})
	return strings.TrimSpace(string(link)), err
}

// stopAgents ends the agents that are at work, which would outlive their operator.
func (s *stage) stopAgents(ctx context.Context) {
	if s.operator == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var status struct {
		Runs []struct {
			ID       string
			Complete bool
		}
	}
	output, _ := s.command(ctx, "status", "--json").Output()
	_ = json.Unmarshal(output, &status) // Without it, a scripted agent still ends within seconds.
	for _, run := range status.Runs {
		if !run.Complete {
			_ = s.command(ctx, "stop", run.ID).Run()
		}
	}
}

func (s *stage) writeFile(name, text string) error {
	return home.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600)
}
