// Package operator is reviewloop's loop. On every tick it settles finished
// dispatches, syncs review feedback from GitHub, screens and classifies it,
// applies the rules and the gate, and then alerts or dispatches.
//
// The loop works from what is stored and what GitHub says now, so a missed
// tick or a crash loses nothing.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/terminal"
)

// Options configures an Operator. The zero value is the user's own set-up.
type Options struct {
	// PolicyFile replaces the policy in reviewloop's home.
	PolicyFile string
	// Env names the home, the Slack webhook and the model's key, and is passed on to git and agents. Nil means this process's.
	Env []string
	// Token is for the policy's GitHub host. Empty means gh's login, as this process's environment has it.
	Token string
	// Executable is the reviewloop binary, which supervises agents. Empty means this process's.
	Executable string
	// DryRun prints what would be written and started, and changes nothing.
	DryRun bool
	// Stdout receives alerts and events, as lines of JSON if JSON is set. Nil means os.Stdout.
	Stdout io.Writer
	JSON   bool
	// Log and Now default to slog.Default and time.Now.
	Log *slog.Logger
	Now func() time.Time
}

// ErrAlreadyRunning means that another operator has the same home.
var ErrAlreadyRunning = errors.New("another operator is already running")

// Operator runs the loop for one home. But for Wake, Stats and Core, its methods must not be called concurrently.
type Operator struct {
	core   *core.Core
	lock   *flock.Flock
	events *terminal.Events
	model  *classify.Step
	lanes  []*lane
	// questions is nil in a dry run.
	questions *questions.Server

	// labelling, starting, following, proving and pruning hold the slow work on each run, which goes on beside the loop.
	labelling, starting, following, proving, pruning *tasks
	// obeying holds the same for each order from GitHub.
	obeying *tasks
	// agenda knows which runs a tick can leave at rest.
	agenda decide.Agenda
	// tried holds the runs on which this tick has tried a dispatch.
	tried map[int64]bool
	// progressed asks the loop to act again, and settled to alert again, without waiting for a tick.
	progressed, settled signal
	// due asks for a tick.
	due    signal
	counts counts
	// forgotAt is when history past its retention was last deleted.
	forgotAt time.Time
}

// Open loads the policy, opens the store and claims the home for this operator.
func Open(ctx context.Context, options Options) (*Operator, error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	env, stdout := home.Env(options.Env), cmp.Or(options.Stdout, io.Writer(os.Stdout))
	events := &terminal.Events{Out: stdout, Style: safetext.StyleFor(terminal.Destination(stdout), env.Get), JSON: options.JSON}
	c, err := core.Open(ctx, core.Options{
		Env: env, Token: options.Token, PolicyFile: options.PolicyFile, DryRun: options.DryRun, Executable: options.Executable,
		Now: options.Now, Log: cmp.Or(options.Log, slog.Default()), Report: events.Report,
	})
	if err != nil {
		return nil, err
	}
	o := &Operator{
		core: c, events: events, lock: flock.New(c.Home.OperatorLock(), flock.SetPermissions(0o600)),
		model: &classify.Step{Store: c.Store, Policy: c.Policy, Getenv: env.Get, Now: c.Now},
		due:   newSignal(), progressed: newSignal(), settled: newSignal(), tried: map[int64]bool{},
	}
	const modelRequestsAtOnce = 4
	o.labelling, o.starting = newTasks(modelRequestsAtOnce, o.progressed), newTasks(0, o.progressed)
	o.following, o.obeying, o.pruning = newTasks(0, o.settled), newTasks(0, o.settled), newTasks(1, newSignal())
	o.proving = newTasks(provingAtOnce, o.settled)
	o.lanes, o.counts.LastTick = o.newLanes(), c.Now()
	if err = o.claimHome(ctx); err == nil {
		err = c.Store.Check(ctx)
	}
	if err == nil {
		patience, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		_, err = c.GitHub.TokenWithin(patience)
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	if !c.DryRun {
		o.hostQuestions()
	}
	o.logWarnings()
	return o, nil
}

func (o *Operator) claimHome(ctx context.Context) error {
	// `status` holds the lock for an instant, to see whether anyone does.
	patience, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_, err := o.lock.TryLockContext(patience, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Errorf("%w in %s; stop it first, or give this one another REVIEWLOOP_HOME", ErrAlreadyRunning, o.core.Home.State)
	}
	return err
}

// Close releases the home. Agents that are at work go on, and the next operator settles them.
func (o *Operator) Close() (err error) {
	if o.questions != nil {
		err, o.questions = o.questions.Close(), nil
	}
	return errors.Join(err, o.lock.Close(), o.core.Close())
}

// Once runs one tick, waits for the model, the agents and the orders from GitHub, settles, and tries the
// outbox. It returns an error if the sync failed or a dispatch could not be settled.
func (o *Operator) Once(ctx context.Context) error { return o.whileHomeLasts(ctx, o.once) }

func (o *Operator) once(ctx context.Context) error {
	_, err := o.core.Store.ClearAlert(ctx, policyCause, nil)
	// One tick can take long, and the kill switch must work in it too.
	following, stopFollowing := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { o.followPolicy(following, newSignal()) })
	for _, lane := range o.lanes {
		if lane.alerts() { // An agent's question cannot wait for the end of the tick.
			follower.Go(func() { lane.serve(following, o.core.Log) })
		}
	}
	defer follower.Wait()
	defer stopFollowing()

	// No later tick would take up a run that settling frees, so this one waits for that.
	if settleErr := o.core.SettleFinished(ctx); settleErr != nil {
		o.core.Log.Debug("settling failed, and is tried again after the sync", "error", settleErr)
	}
	err = errors.Join(err, o.runTick(ctx, afterSettle))
	// A label can make a run ready, and a start that came to nothing frees its place for another.
	for ctx.Err() == nil && (o.labelling.busy() || o.starting.busy() || o.progressed.pending()) {
		if o.progressed.wait(ctx) {
			err = errors.Join(err, o.run(ctx, afterProgress))
		}
	}
	err = errors.Join(err, o.run(ctx, onlySettle))
	if o.following.busy() || o.obeying.busy() { // Alerts and reactions need not wait for the agents.
		err = errors.Join(err, o.flush(ctx))
	}
	err = errors.Join(err, o.starting.wait(), o.following.wait(), o.proving.wait(), o.run(ctx, onlyAlert), o.awaitOrders(ctx), o.prune(ctx), o.digest(ctx), o.flush(ctx))
	o.waitForTasks()
	if ctx.Err() != nil {
		o.core.Log.Info("stopped; agents that are at work go on")
		return nil
	}
	return err
}

// Run ticks at once and then on the policy's schedule, until ctx ends. It follows edits to the policy file.
// It returns an error if the home is deleted or replaced meanwhile.
func (o *Operator) Run(ctx context.Context) error { return o.whileHomeLasts(ctx, o.loop) }

func (o *Operator) loop(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { o.followPolicy(ctx, o.due) })
	background.Go(func() { o.followDigest(ctx) })
	for _, lane := range o.lanes {
		background.Go(func() { lane.serve(ctx, o.core.Log) })
	}
	p := o.core.Policy()
	o.core.Log.Info("watching for review feedback", "mode", p.GitPR.ReviewFeedback.Mode, "schedule", p.Operator.Schedule)

	o.Wake()
	var lastFailure string
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case <-o.due:
			err = errors.Join(o.runTick(ctx, tick), o.prune(ctx))
			o.counts.addTick(err, o.core.Now())
			repeated := messageOf(err) == lastFailure
			if lastFailure = messageOf(err); repeated {
				err = nil
			}
		case <-o.progressed:
			err = errors.Join(o.run(ctx, onlySettle), o.run(ctx, afterProgress))
		case <-o.settled:
			err = o.run(ctx, onlyAlert)
		}
		if err != nil && ctx.Err() == nil {
			o.core.Log.Error("the tick did not go through", "error", err)
		}
		for _, lane := range o.lanes {
			lane.due.raise()
		}
	}
	o.waitForTasks()
	o.core.Log.Info("stopped; agents that are at work go on")
	return nil
}

// Core returns the open home, for what reviewloop's own command serves beside the loop.
// Its type is internal, and no part of this package's promise to other programs.
func (o *Operator) Core() *core.Core { return o.core }

// Wake brings the next tick of Run forward. Any goroutine may call it.
func (o *Operator) Wake() { o.due.raise() }

func messageOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (o *Operator) allTasks() []*tasks {
	return []*tasks{o.labelling, o.starting, o.following, o.obeying, o.proving, o.pruning}
}

func (o *Operator) waitForTasks() {
	for _, work := range o.allTasks() {
		_ = work.wait() // Each task has logged its own failure.
	}
}
